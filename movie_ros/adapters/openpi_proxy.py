"""A websocket proxy between openpi's client and its policy server."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, InvalidURI, WebSocketException
from websockets.frames import EXTERNAL_CLOSE_CODES, CloseCode
from websockets.http11 import Request, Response
from websockets.sync.client import ClientConnection, connect
from websockets.sync.connection import Connection
from websockets.sync.server import Server, ServerConnection, serve
from websockets.uri import parse_uri

from movie_ros.adapters.hosted import log
from movie_ros.adapters.openpi_messages import RequestCorrector
from movie_ros.core.errors import ConfigError, MovieRosError, headline

LOOPBACK = "127.0.0.1"
HEALTH_PATH = "/healthz"
FIRST_APPLICATION_CODE = 3000
# No pings, since a policy's first answer may take minutes to compile.
LINK: dict[str, Any] = {"compression": None, "ping_interval": None}


class Proxy:
    """Each client gets a connection of its own to the server, and correctors of its own."""

    def __init__(
        self, server_url: str, port: int, max_bytes: int, new_corrector: Callable[[], RequestCorrector]
    ) -> None:
        try:
            server = parse_uri(server_url)
        except (InvalidURI, ValueError):
            raise ConfigError(
                f"{server_url!r} is no websocket address. Give one such as ws://localhost:8000."
            ) from None
        if server.host in (LOOPBACK, "localhost") and server.port == port:
            raise ConfigError(f"The policy server and the proxy cannot both have port {port}. Choose another --port.")
        self._server_url = server_url
        self._max_bytes = max_bytes
        self._new_corrector = new_corrector
        self._upstreams: dict[ServerConnection, tuple[ClientConnection, ExitStack]] = {}
        try:
            self.server: Server = serve(
                self._relay,
                LOOPBACK,
                port,
                origins=[None],  # a web page in the operator's browser can reach loopback too
                max_size=max_bytes,
                process_response=self._answer_handshake,
                **LINK,
            )
        except OSError as error:
            raise ConfigError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None
        self.url = f"ws://{LOOPBACK}:{self.server.socket.getsockname()[1]}"

    def _answer_handshake(self, client: ServerConnection, request: Request, response: Response) -> Response | None:
        """A client is let in only once the server has let us in, so that it hears of a refusal as it would have."""
        health_check = request.path == HEALTH_PATH
        if response.status_code != HTTPStatus.SWITCHING_PROTOCOLS and not health_check:
            return None
        credentials = [("Authorization", value) for value in request.headers.get_all("Authorization")]
        closing = ExitStack()
        try:
            upstream = closing.enter_context(
                connect(self._server_url, additional_headers=credentials, max_size=self._max_bytes, **LINK)
            )
        except (OSError, WebSocketException) as error:
            log.warning("The policy server cannot be reached: %s.", headline(error))
            status = error.response.status_code if isinstance(error, InvalidStatus) else HTTPStatus.BAD_GATEWAY
            return client.respond(status, "The policy server did not accept the connection.\n")
        if health_check:
            closing.close()
            return client.respond(HTTPStatus.OK, "OK\n")
        self._upstreams[client] = upstream, closing
        return None

    def _relay(self, client: ServerConnection) -> None:
        upstream, closing = self._upstreams.pop(client)
        with closing:
            corrector = self._new_corrector()
            answering = threading.Thread(target=_pump, args=(upstream, client, lambda answer: answer), daemon=True)
            answering.start()
            try:
                _pump(client, upstream, corrector.corrected)
                answering.join()  # or the client could be closed before it hears the server's last words and code
            except MovieRosError as error:
                log.warning("%s", error)
                with suppress(ConnectionClosed):
                    client.send(f"movie_ros: {error}")  # as openpi's server tells of an error: in text, then it closes
                client.close(CloseCode.INTERNAL_ERROR)


def _pump(source: Connection, sink: Connection, rewritten: Callable[[bytes], bytes]) -> None:
    """Until either end closes. The other is then closed for the same reason."""
    try:
        while True:
            message = source.recv()
            sink.send(rewritten(message) if isinstance(message, bytes) else message)
    except ConnectionClosed as closed:
        why = closed.rcvd or closed.sent
        if why and (why.code in EXTERNAL_CLOSE_CODES or why.code >= FIRST_APPLICATION_CODE):
            sink.close(why.code, why.reason)
        else:
            sink.close(CloseCode.INTERNAL_ERROR, "The other end's connection broke.")
