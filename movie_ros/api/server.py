"""uvicorn on a thread of its own."""

import threading

import uvicorn
from fastapi import FastAPI

from movie_ros.api.connections import BACKLOG, TimedConnection
from movie_ros.api.port import LOOPBACK, listen


class Server:
    def __init__(self, app: FastAPI, port: int, host: str = LOOPBACK) -> None:
        listener = listen(host, port)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            app, http=TimedConnection, ws="none", backlog=BACKLOG, log_level="warning", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)

    def start(self) -> None:
        """The thread takes the priority that its starter has now."""
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
