"""Drops clients that stall, so that they cannot use up the server's sockets. uvicorn alone would keep them for good."""

import asyncio
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

CLIENT_PATIENCE_S = 10.0  # to take the last answer and send the whole of the next request
ANSWER_PATIENCE_S = 30.0  # from the same moment, if a route is at work; none takes that long unless nobody reads
# Together well under the 1,024 open files that a process is usually allowed. asyncio accepts a whole backlog at a
# time, and takes a few rounds to close what we drop.
MAX_CONNECTIONS = 256
BACKLOG = 128


class TimedConnection(H11Protocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_waiting()
        if len(self.connections) > MAX_CONNECTIONS:
            waiting = [one for one in self.connections if isinstance(one, TimedConnection) and not one._being_answered]
            min(waiting, key=lambda one: one._waiting_since_s)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._start_waiting()
        super().on_response_complete()

    @property
    def _being_answered(self) -> bool:
        asked = self.conn.their_state in (h11.DONE, h11.MUST_CLOSE)
        return asked and self.conn.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY) and not self.flow.write_paused

    def _start_waiting(self) -> None:
        self._waiting_since_s = self.loop.time()
        self._timer: asyncio.TimerHandle = self.loop.call_later(CLIENT_PATIENCE_S, self._drop_if_stalled)

    def _drop_if_stalled(self) -> None:
        if self._being_answered:
            self._timer = self.loop.call_at(self._waiting_since_s + ANSWER_PATIENCE_S, self._drop)
        else:
            self._drop()

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # closing would wait for the client to read
