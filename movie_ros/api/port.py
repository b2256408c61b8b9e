"""The status node's socket and token, without FastAPI, so that a launch can check them first."""

import errno
import ipaddress
import re
import socket

from movie_ros.core.errors import ConfigError
from movie_ros.core.paths import user_path

LOOPBACK = "127.0.0.1"
TOKEN = re.compile(r"[!-~]{16,256}")
TOKEN_HINT = "Make one with `openssl rand -hex 24 > FILE`"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_token(host: str, token_file: str) -> str | None:
    if not token_file:
        if is_loopback(host):
            return None
        raise ConfigError(f"Serving on {host!r} needs a token. {TOKEN_HINT}, and add token_file:=FILE.")
    try:
        with user_path(token_file).open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(1024).strip()
    except OSError as error:
        raise ConfigError(f"Cannot read token_file {token_file}: {error.strerror}. {TOKEN_HINT}.") from None
    if not TOKEN.fullmatch(token):
        raise ConfigError(f"{token_file} must hold 16 to 256 ASCII characters, in UTF-8, with no space. {TOKEN_HINT}.")
    return token


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(f"Port {port} on {host} is busy. Choose another port, or 0 for any free one.") from None
        raise ConfigError(
            f"Port {port} on {host} cannot be used: {error.strerror}. Name one of this machine's addresses and a "
            "port above 1023."
        ) from None
