"""The status node's socket, without FastAPI, so that a launch can check the port first."""

import errno
import os
import socket

from movie_ros.core.errors import ConfigError

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is busy" if error.errno == errno.EADDRINUSE else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise ConfigError(f"Port {port} on {HOST} {cause}. Choose another port, or 0 for any free one.") from None
