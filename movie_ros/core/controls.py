"""The operator's controls, and the queue in which they run in order or expire. It is handed its clock."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from movie_ros.core.errors import MovieRosError
from movie_ros.core.reports import KEPT_CONTROLS, ControlRecord

BEGIN_WITHIN_S = 8.0  # with the policy's two seconds to confirm, that is the ten for which a caller waits
EXPIRED = "The request expired before the adaptation node could begin it, so nothing was done. Ask again."
Reply = Callable[[bool, str], None]  # with whether it was done, and what happened


@dataclass(frozen=True)
class _Request:
    name: str
    deadline_s: float
    reply: Reply


class ControlQueue:
    """One thread may add and expire requests while another works."""

    def __init__(self, acts: Mapping[str, Callable[[], str]], clock_s: Callable[[], float]) -> None:
        self._acts = acts
        self._clock_s = clock_s
        self._lock = threading.Lock()
        self._waiting: deque[_Request] = deque()
        self.records: tuple[ControlRecord, ...] = ()  # replaced whole, as other threads read it

    def add(self, name: str, deadline_s: float, reply: Reply) -> None:
        """It is begun by `deadline_s`, or never."""
        with self._lock:
            self._waiting.append(_Request(name, deadline_s, reply))

    def expire(self) -> None:
        now_s = self._clock_s()
        with self._lock:
            overdue = [request for request in self._waiting if now_s > request.deadline_s]
            self._waiting = deque(request for request in self._waiting if now_s <= request.deadline_s)
        for request in overdue:
            self._finish(request, False, EXPIRED)

    def work(self) -> None:
        while request := self._next():
            try:
                success = True
                message = self._acts[request.name]()
            except MovieRosError as error:
                success = False
                message = str(error)
            self._finish(request, success, message)

    def _next(self) -> _Request | None:
        self.expire()
        with self._lock:
            return self._waiting.popleft() if self._waiting else None

    def _finish(self, request: _Request, success: bool, message: str) -> None:
        with self._lock:
            number = self.records[-1].number + 1 if self.records else 1
            record = ControlRecord(
                number=number, success=success, clock_s=self._clock_s(), message=f"{request.name}: {message}"
            )
            self.records = (*self.records, record)[-KEPT_CONTROLS:]
        request.reply(success, message)
