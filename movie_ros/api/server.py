"""uvicorn on a thread of its own."""

import threading

import uvicorn
from fastapi import FastAPI

from movie_ros.api.port import HOST, listen


class Server:
    def __init__(self, app: FastAPI, port: int) -> None:
        listener = listen(port)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
