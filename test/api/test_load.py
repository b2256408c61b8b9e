"""More presses and more clients than the service can keep up with."""

import socket
from contextlib import ExitStack

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.api import connections, turns
from movie_ros.core.controls import EXPIRED, ControlQueue
from serving import LEARNER, serving, until

STALLS = [b"", b"GET /health HT", b"POST /sim/shift HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"]


@pytest.fixture
def service():
    with serving() as service:
        service.hear(LEARNER)
        yield service
        service.answering.set()


def connect(service, sent):
    client = socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=60)
    client.sendall(sent)
    return client


def press(service, name):
    client = connect(service, f"POST /adaptation/{name} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    service.http.get("/health")  # by its answer the server has read the press
    return client


def status_code(client):
    return int(client.recv(12).split()[1])


def dropped(client):
    try:
        return client.recv(1) == b""
    except ConnectionResetError:
        return True


def test_forty_presses_reach_a_busy_node_in_order(service, monkeypatch):
    monkeypatch.setattr(turns, "TURN_WITHIN_S", 120)
    names = ["freeze", "save", "resume", "reset", "undo"] * 8
    service.answering.clear()
    with ExitStack() as stack:
        clients = [stack.enter_context(press(service, name)) for name in names]
        service.answering.set()
        assert [status_code(client) for client in clients] == [200] * 40
    assert service.asked == names


def test_a_press_that_expired_or_was_abandoned_is_never_sent_and_is_logged(service, monkeypatch):
    monkeypatch.setattr(turns, "TURN_WITHIN_S", 120)
    service.answering.clear()
    with press(service, "save") as first:
        until(lambda: service.asked)
        press(service, "rollback").close()
        monkeypatch.setattr(turns, "TURN_WITHIN_S", 0.05)
        assert service.http.post("/adaptation/reset").status_code == 504
        monkeypatch.setattr(turns, "TURN_WITHIN_S", 120)
        service.answering.set()
        assert (status_code(first), service.http.post("/adaptation/freeze").status_code) == (200, 200)
    service.hear(LEARNER)
    assert service.asked == ["save", "freeze"]
    failed = [event.message for event in service.events() if event.level == "error"]
    assert [message.partition(":")[0] for message in failed] == ["reset", "rollback"]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 30)), max_size=40))
def test_the_node_begins_each_control_in_order_by_its_deadline_or_never(requests):
    now_s, begun, answers = [0], [], {}

    def act(number):
        begun.append((number, now_s[0]))
        now_s[0] += requests[number][0]
        return "Done."

    queue = ControlQueue({number: lambda number=number: act(number) for number in range(40)}, lambda: now_s[0])
    for number, (_, deadline_s) in enumerate(requests):
        queue.add(number, deadline_s, lambda *answer, number=number: answers.update({number: answer}))
    queue.work()
    assert begun == sorted(begun)
    assert all(at_s <= requests[number][1] for number, at_s in begun)
    for number, (_, deadline_s) in enumerate(requests):
        assert answers[number] == ((True, "Done.") if number in dict(begun) else (False, EXPIRED))
        assert number in dict(begun) or deadline_s < now_s[0]


def test_stalled_clients_are_dropped_but_not_one_whose_answer_is_being_worked_on(service, monkeypatch):
    monkeypatch.setattr(connections, "CLIENT_PATIENCE_S", 1.0)
    service.answering.clear()
    with ExitStack() as stack:
        waiting = stack.enter_context(connect(service, b"POST /adaptation/save HTTP/1.1\r\nHost: localhost\r\n\r\n"))
        until(lambda: service.asked)
        assert all(map(dropped, [stack.enter_context(connect(service, sent)) for sent in STALLS]))
        service.answering.set()
        assert status_code(waiting) == 200


def test_a_crowd_of_stalled_clients_makes_way_for_a_new_one(service, monkeypatch):
    monkeypatch.setattr(connections, "CLIENT_PATIENCE_S", 600)
    with ExitStack() as stack:
        crowd = [stack.enter_context(connect(service, STALLS[n % 3])) for n in range(connections.MAX_CONNECTIONS + 50)]
        assert service.http.get("/nodes").status_code == 200
        assert all(map(dropped, crowd[:50]))
