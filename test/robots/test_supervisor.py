"""The safety layer, on a clock that the test turns and a robot that does as it is told, a little late."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.core.errors import RobotError
from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.robots.arm import ArmMotion
from movie_ros.robots.driver import Reading
from movie_ros.robots.joints import JointMotion
from movie_ros.robots.settings import ArmSettings, JointSettings, SafetySettings
from movie_ros.robots.supervisor import Supervisor

TICK_S = 0.02
ARM = ArmSettings(driver="servo", low_m=(0.2, -0.2, 0.05), high_m=(0.6, 0.2, 0.3), home_m=(0.3, 0, 0.1), lag_s=0.04)
ARM_ACTION, HAND_ACTION = (read_config(shipped_models()[task]).action for task in ("xarm-reach", "adroit-door"))
HAND_ACTION = HAND_ACTION.model_copy(update={"axes": HAND_ACTION.axes[4:]})


class Rig:
    """Robot, camera and policy. Any of `state`, `frames` and `actions` can be cut."""

    def __init__(self, hand=False, arm=ARM, dry_run=False, **safety):
        self.hand, self.sent, self.cut, self.action, self.stuck, self.trouble = hand, [], set(), None, False, None
        self.names = [axis.name for axis in HAND_ACTION.axes] if hand else ["tcp_x", "tcp_y", "tcp_z"]
        self.place = np.zeros(24) + 0.05 * (np.arange(24) == 3) if hand else np.array([0.4, 0.0, 0.1])
        self.motion = (
            JointMotion(JointSettings(preset="shadow_right"), HAND_ACTION, TICK_S)
            if hand
            else ArmMotion(arm, ARM_ACTION, TICK_S)
        )
        self.supervisor = Supervisor(self, self.motion, SafetySettings(**safety), dry_run=dry_run)
        self.ticks, self.reading, self.starts, self.in_flight = 0, None, 0, deque([np.zeros(3)] * 2)
        self.run(0.1)

    def start(self):
        self.starts += 1

    def send(self, command):
        self.sent.append(command)

    def fault(self):
        return self.trouble

    def clear(self):
        self.trouble = None

    def enable(self, action=None):
        self.action = None if action is None else np.float32(action)
        self.supervisor.enable(self.ticks * TICK_S)
        return self

    def run(self, duration_s):
        for _ in range(round(duration_s / TICK_S)):
            self.ticks += 1
            now_s, count = self.ticks * TICK_S, len(self.sent)
            if "state" not in self.cut:
                self.reading = Reading(now_s, dict(zip(self.names, self.place, strict=True)))
            if self.ticks % 2 and "frames" not in self.cut:
                self.stamp = self.ticks
                self.supervisor.note_frame(self.stamp, now_s)
            if "actions" not in self.cut:
                self.supervisor.note_action(self.stamp - 10 * ("late" in self.cut), self.action, now_s)
            self.applied = self.supervisor.tick(now_s)
            if self.hand:
                self.place = self.sent[-1] if self.sent and not self.stuck else self.place
            else:
                self.in_flight.append(self.sent[-1][:3] if len(self.sent) > count else np.zeros(3))
                self.place = self.place + TICK_S * self.in_flight.popleft() * (not self.stuck)
        return self


@pytest.mark.parametrize("dry_run", [False, True])
def test_nothing_is_sent_until_enabled_and_never_in_a_dry_run(dry_run):
    rig = Rig(dry_run=dry_run)
    rig.action, rig.trouble = np.float32([1, 0]), "stopped" if dry_run else None
    assert (rig.run(1).sent, rig.starts) == ([], 0)
    rig.enable([1, 0]).run(0.5)
    assert rig.supervisor.command[0] == pytest.approx(0.1)
    assert (bool(rig.sent), bool(rig.starts)) == (not dry_run,) * 2
    assert rig.applied == pytest.approx([0 if dry_run else 0.1 / 0.35, 0], abs=1e-5)


@pytest.mark.parametrize(
    ("cut", "word"), [("frames", "camera"), ("actions", "policy"), ("late", "policy"), ("state", "state")]
)
@pytest.mark.parametrize("hand", [False, True])
def test_a_stale_input_stops_the_robot_within_200_ms_and_latches(cut, word, hand):
    rig = Rig(hand).enable(np.ones(24) if hand else [1, 0]).run(0.3)
    rig.cut = {cut}
    rig.run(0.2)
    assert word in rig.supervisor.fault
    if hand:
        assert (rig.sent[-1] == rig.sent[-2]).all()
        assert rig.sent[-1].max() > 0.2
    else:
        assert rig.sent[-1][:3].tolist() == [0, 0, 0]
    rig.cut, stop = set(), rig.sent[-1]
    count = len(rig.run(0.5).sent)
    with pytest.raises(RobotError, match="clear_fault"):
        rig.enable([1, 0])
    rig.supervisor.disable()
    assert rig.supervisor.mode == "fault"
    rig.supervisor.clear_fault()
    assert len(rig.run(0.5).sent) == count
    np.testing.assert_array_equal(rig.sent[-1], stop)
    assert rig.enable().run(0.1).supervisor.mode == "enabled"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rig: setattr(rig.supervisor, "conflict", "A simulation"), "A simulation"),
        (lambda rig: setattr(rig, "place", np.array([0.4, 0.25, 0.1])), "0.050 m outside"),
        (lambda rig: rig.cut.add("frames"), "camera"),
    ],
)
def test_what_refuses_enabling_also_stops_a_running_robot(spoil, words):
    still, running = Rig(), Rig().enable([0, 0]).run(0.1)
    for rig in (still, running):
        spoil(rig)
        rig.run(0.3)
    with pytest.raises(RobotError, match=words):
        still.enable()
    assert (still.starts, words in running.supervisor.fault) == (0, True)


def test_the_controllers_own_fault_latches_even_if_it_passes():
    rig = Rig().enable([1, 0]).run(0.2)
    rig.trouble = "error 31"
    rig.run(TICK_S).trouble = None
    assert rig.run(1).supervisor.fault == "error 31"


def test_a_slow_start_is_not_taken_for_stale_inputs_and_old_actions_do_not_move_it():
    rig = Rig().enable([1, 0])
    rig.ticks, rig.cut = rig.ticks + 100, {"frames", "actions", "state"}
    assert not rig.run(0.06).sent[-1][:3].any()
    rig.cut = set()
    assert rig.run(0.3).sent[-1][0] > 0


ACTIONS = st.none() | st.tuples(st.floats(-3, 3), st.floats(-3, 3))


@given(st.lists(st.tuples(ACTIONS, st.sampled_from([0.04, 0.3, 1.5])), min_size=1, max_size=4))
def test_no_actions_break_the_arms_caps(script):
    arm = ARM.model_copy(update={"speed_m_s": 0.3})
    rig = Rig(arm=arm).enable()
    for action, duration_s in script:
        rig.action = None if action is None else np.float32(action)
        place = rig.run(duration_s).place
        assert max(*(arm.low_m - place), *(place - arm.high_m)) < 0.003
    velocities = np.array([np.zeros(3), *(command[:3] for command in rig.sent)])
    assert np.linalg.norm(velocities, axis=1).max() <= 0.3 + 1e-9
    assert np.linalg.norm(np.diff(velocities, axis=0), axis=1).max() <= 1.01 * arm.acceleration_m_s2 * TICK_S
    assert rig.supervisor.fault is None


def test_no_actions_break_the_hands_caps_and_a_stop_holds():
    rig, rng = Rig(hand=True).enable(), np.random.default_rng(0)
    start = rig.place
    assert (rig.run(0.2).sent[-1] == start).all()
    for duration_s in (2, 0.1, 0.3, 2):
        rig.action = np.float32(rng.choice([-1, 1], 24))
        rig.run(duration_s)
    targets = np.array(rig.sent)
    assert np.abs(np.diff(targets, axis=0)).max() <= 1.0 * TICK_S + 1e-9
    assert np.abs(np.diff(targets, 2, axis=0)).max() <= 20 * TICK_S**2 + 1e-6
    assert np.abs(targets[:, rig.names.index("FFJ3")]).max() == pytest.approx(0.349)  # Adroit's goes to 0.44
    assert HAND_ACTION.in_units(rig.applied) == pytest.approx(targets[-1], abs=1e-5)
    rig.action = None
    assert (rig.run(0.5).sent[-1] == targets[-1]).all()


@pytest.mark.parametrize("hand", [False, True])
def test_a_robot_that_does_not_move_faults_and_teaches_nothing(hand):
    rig = Rig(hand)
    rig.stuck = True
    rig.enable(np.ones(24) if hand else [1, 0]).run(0.5)
    assert (rig.applied, "commanded but not moving" in rig.supervisor.fault) == (None, True)
    rig.stuck = False
    rig.run(0.2).supervisor.clear_fault()
    assert (rig.enable(rig.action).run(0.6).applied is not None, rig.supervisor.fault) == (True, None)


@pytest.mark.parametrize("hand", [False, True])
def test_home_needs_a_stopped_policy_and_ends_at_home(hand):
    rig = Rig(hand).enable(np.ones(24) if hand else [1, 1]).run(0.5)
    with pytest.raises(RobotError, match="policy/stop"):
        rig.supervisor.home()
    rig.action = None
    rig.run(0.1).supervisor.home()
    assert rig.run(0.1).supervisor.mode == "homing"
    assert rig.run(4).supervisor.mode == "enabled"
    assert rig.place == pytest.approx(np.zeros(24) if hand else ARM.home_m, abs=0.004)


@pytest.mark.parametrize("opens", [False, True])
def test_home_opens_the_gripper_only_if_told_to_and_then_waits_for_it(opens):
    motion = ArmMotion(ARM.model_copy(update={"gripper": True, "home_opens_gripper": opens}), ARM_ACTION, TICK_S)
    at_home = dict(zip(("tcp_x", "tcp_y", "tcp_z"), ARM.home_m, strict=True))
    on_the_way = motion.homeward(at_home | {"tcp_x": 0.4, "gripper": 0.0})
    assert on_the_way[3] == pytest.approx(1.0 if opens else np.nan, nan_ok=True)
    assert (motion.homeward(at_home | {"gripper": 0.0}) is not None) == opens
    assert motion.homeward(at_home | {"gripper": 1.0}) is None


def test_an_axis_that_the_model_lacks_does_not_drift():
    rig = Rig().enable([0.1, 0]).run(0.1)
    rig.place[2] -= 0.01
    assert rig.run(1.5).place[2] == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    ("choice", "speed_m_s", "goes_far"), [("continue", 0.1, True), ("slow", 0.08, True), ("hold", 0.08, False)]
)
def test_while_the_view_is_shifted_it_slows_or_circles_and_still_shows_motion(choice, speed_m_s, goes_far):
    rig = Rig(when_view_shifted=choice)
    rig.supervisor.view_unsure = True
    rig.enable([1, 0]).run(1.5)
    assert 0.35 * np.linalg.norm(rig.applied) == pytest.approx(speed_m_s, rel=0.1)
    assert (np.linalg.norm(rig.place - [0.4, 0, 0.1]) > 0.05) == goes_far


def test_a_stall_of_its_own_latches_although_the_queued_inputs_look_fresh():
    rig = Rig().enable([1, 0]).run(0.2)
    rig.ticks += 20
    assert "held up" in rig.run(0.02).supervisor.fault
    assert not rig.sent[-1][:3].any()
