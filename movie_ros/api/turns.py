"""Passes requests to a node one at a time, in the order that they came. One that waits too long is never sent."""

import asyncio
from collections.abc import Callable

from fastapi import Request

from movie_ros.api.answers import Outcome

TURN_WITHIN_S = 5.0  # after that, whoever pressed the button may no longer mean it


class NotSent(Exception):
    """Its text says why."""


class Turns:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()  # which wakes its waiters in order

    async def take(self, request: Request, ask: Callable[[], Outcome | None]) -> Outcome | None:
        try:
            await asyncio.wait_for(self._turn.acquire(), TURN_WITHIN_S)
        except asyncio.TimeoutError:
            raise NotSent("The request expired behind earlier ones, so nothing was done. Ask again.") from None
        try:
            if await request.is_disconnected():
                raise NotSent("Its sender gave up before its turn came, so nothing was done.")
            # Not on the routes' own threads, which requests for pictures can keep busy.
            return await asyncio.to_thread(ask)
        finally:
            self._turn.release()
