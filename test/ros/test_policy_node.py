"""The test plays camera and learner to a real policy process."""

import time

import numpy as np
import pytest

from harness import messages, running
from movie_ros import Controller
from movie_ros.core.reports import PolicyReport
from movie_ros.model.folder import save_model
from movie_ros.model.weights import Packet
from support import PERIOD_NS, packet_of, random_frame, random_model, teacher_transitions


def answer(cell, actions, period, frame, **changes):
    """Repeats the frame, as the lockstep simulator does, until its action comes."""
    image = messages.image_message(frame, messages.header(period * PERIOD_NS, "camera"))
    for name, value in changes.items():
        setattr(image, name, value)
    sent_at_s = [0.0]

    def reply():
        if time.monotonic() > sent_at_s[0] + 0.5:
            sent_at_s[0] = time.monotonic()
            cell.send(messages.CAMERA_IMAGE, image)
        return next((action for action in actions if action.header == image.header), None)

    return list(cell.until(reply).axes)


def test_a_swap_changes_the_action_and_bad_input_does_not_stop_the_node(reach_model):
    frame = teacher_transitions("xarm-reach", "none", [0])[3].before.stack[0]
    unswapped, swapped = (Controller(reach_model, device="cpu", backend="torch") for _ in range(2))
    good = packet_of(reach_model, version=4, layout="homography")
    good.tensors["image_stn.start"][0, 0] = -1  # a mirror
    with running(["policy"], device="cpu") as cell:
        actions, latched = cell.record(messages.POLICY_ACTION), cell.record(messages.POLICY_WEIGHTS)

        def step(period):
            found = answer(cell, actions, period, frame)
            assert found == pytest.approx(swapped.act(period * PERIOD_NS, frame), abs=1e-5)
            return np.abs(found - unswapped.act(period * PERIOD_NS, frame)).max()

        assert step(1) < 1e-5
        bad = [b"junk", packet_of(reach_model, nudge=np.nan).to_bytes(), packet_of(random_model("tdmpc")).to_bytes()]
        for count, packet in enumerate(bad, 1):
            cell.send_weights(packet)
            report = cell.report(PolicyReport, lambda report, count=count: report.refused_weights == count)
            assert step(1 + count) < 1e-5
        assert (report.applied_version, latched) == (0, [])

        cell.send_weights(good.to_bytes())
        swapped.swap(good.to_bytes())
        cell.report(PolicyReport, lambda report: report.applied_version == 4)
        assert max(step(5), step(6), step(7)) > 0.1
        assert Packet.from_bytes(cell.until(lambda: latched)[0].data.tobytes()).header == good.header

        assert answer(cell, actions, 8, frame, encoding="16UC1") == []
        assert answer(cell, actions, 9, frame[:40]) == []
        assert answer(cell, actions, 10, frame, step=5) == []
        cell.send_weights(packet_of(reach_model, version=5, nudge=1e30).to_bytes())
        cell.report(PolicyReport, lambda report: report.applied_version == 5)
        assert answer(cell, actions, 11, frame) == []
        cell.report(PolicyReport, lambda report: "not finite" in (report.last_stop or ""))

        for period in range(15, 55, 4):  # as if it had been held up, and had missed three frames in four
            answer(cell, actions, period, frame)
        cell.report(PolicyReport, lambda report: (report.late_share or 0) > 0.5 and report.stop_share)
    assert not cell.runner.failures


def test_a_model_with_robot_state_waits_for_the_state_of_its_frame(tmp_path):
    model = random_model("modem")
    save_model(model, tmp_path)
    frame, state, names = random_frame(model), np.linspace(-1, 1, 30, dtype="f"), model.config.observation.state_names
    stamped = messages.header(PERIOD_NS)
    with running(["policy"], model=str(tmp_path), device="cpu") as cell:
        actions = cell.record(messages.POLICY_ACTION)

        def resend():
            cell.send(messages.CAMERA_IMAGE, messages.image_message(frame, stamped))
            cell.send(messages.ROBOT_STATE, messages.state_message(names[::-1], state[::-1], stamped))
            time.sleep(0.05)
            return actions

        found = cell.until(resend)[0].axes
    expected = Controller(model, device="cpu", backend="torch").act(PERIOD_NS, frame, state)
    assert list(found) == pytest.approx(expected, abs=1e-5)


def test_a_job_is_over_only_once_the_robot_has_been_told_to_stop(reach_model):
    """Or `robot/home`, called at once, would find the last action still standing."""
    frame = random_frame(reach_model)
    with running(["policy"], {"step_limit": 1}, device="cpu") as cell:
        actions = cell.record(messages.POLICY_ACTION)
        assert answer(cell, actions, 1, frame) == []

        def start_job(period):
            cell.observer.call("policy/start")
            header = messages.header(period * PERIOD_NS)
            cell.send(messages.CAMERA_IMAGE, messages.image_message(frame, header))
            cell.until(lambda: actions[-1].header == header and len(actions[-1].axes))
            return header

        start_job(2)
        assert cell.report(PolicyReport, lambda report: report.actions == 1).running
        assert answer(cell, actions, 3, frame) == []
        cell.report(PolicyReport, lambda report: not report.running)

        header = start_job(4)
        cell.observer.call("policy/stop")
        cell.until(lambda: not actions[-1].axes)  # with no further frame
        assert actions[-1].header == header
