"""Clients of the status node."""

import http.client
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from urllib.parse import urlsplit

ANSWER_S = 1.0
POLL_PERIOD_S = 0.5
POLLED = ("/adaptation/status", "/nodes", "/health", "/metrics", "/pictures/corrected.png")


def fetch(url: str, route: str) -> bytes | None:
    """The body, whatever its status. Not through urllib, which would use the shell's proxy."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=ANSWER_S)
    try:
        connection.request("GET", route)
        return connection.getresponse().read()
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


@contextmanager
def polling(url: str, clients: int) -> Iterator[list[bool]]:
    """Gives a list that fills with whether each request was answered."""
    done = threading.Event()
    answered = list[bool]()

    def poll(number: int) -> None:
        done.wait(POLL_PERIOD_S * number / clients)
        for route in cycle(POLLED):
            if done.wait(POLL_PERIOD_S):
                return
            answered.append(fetch(url, route) is not None)

    for number in range(clients):
        threading.Thread(target=poll, args=(number,), daemon=True).start()
    try:
        yield answered
    finally:
        done.set()
