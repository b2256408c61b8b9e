"""The safety layer before an arm with a URDF, whose joints follow their targets a little late."""

from collections import deque

import arms
import numpy as np
import pytest

from movie_ros import ConfigError
from movie_ros.core.specs import ObservationSpec
from movie_ros.robots.arm import require_arm_model
from movie_ros.robots.arm_specs import arm_action, arm_state
from movie_ros.robots.described_arm import DescribedArmMotion
from movie_ros.robots.driver import Reading
from movie_ros.robots.gripper_goals import ABORTED, GripperGoals
from movie_ros.robots.joint_targets import JointTargets
from movie_ros.robots.keep_out import zones_of
from movie_ros.robots.settings import SafetySettings
from movie_ros.robots.supervisor import Supervisor

TICK_S = 0.02
MAKES = "ur5e", "fr3", "so101"


class Rig:
    def __init__(self, make, turns="xyz", clips=True, **changes):
        _, settings, rest = arms.arm(make)
        self.settings, self.chain = settings.model_copy(update=changes), arms.chain(make, **changes)
        self.spec = arm_action("xyz", settings.speed_m_s, 1.0, 0.04, turns=turns, turn_rad_s=settings.turn_rad_s)
        self.motion = DescribedArmMotion(self.settings, self.spec, TICK_S, self.chain)
        self.supervisor = Supervisor(self, self.motion, SafetySettings())
        # Servo knows no better than to follow, so the limits must not rest on our own driver's clipping.
        followed = arms.chain(make, **changes)
        if not clips:
            followed.low, followed.high = followed.low - 9, followed.high + 9
        self.targets, self.in_flight = JointTargets(followed, np.array(rest)), deque([np.array(rest)] * 3, maxlen=3)
        self.ticks, self.path, self.wrist_stuck = 0, [], False
        self.run(None, 0.1)
        self.supervisor.enable(self.ticks * TICK_S)

    def start(self):
        pass

    def fault(self):
        pass

    def send(self, command):
        twist = np.delete(command, 3) * [1, 1, 1, *[not self.wrist_stuck] * 3]
        self.in_flight.append(self.targets.step(twist, self.ticks * TICK_S))

    def run(self, action, duration_s):
        for _ in range(round(duration_s / TICK_S)):
            self.ticks += 1
            now_s = self.ticks * TICK_S
            self.reading = Reading(now_s, self.chain.channels(self.in_flight[0]))
            self.supervisor.note_frame(self.ticks, now_s)
            self.supervisor.note_action(self.ticks, None if action is None else np.float32(action), now_s)
            self.applied = self.supervisor.tick(now_s)
            self.path.append(list(self.reading.channels.values()))
        return self

    def parts(self):
        """The joints, the tool's place and its turn, at each tick."""
        return np.split(np.array(self.path), [-6, -3], axis=1)


@pytest.mark.parametrize("make", MAKES)
@pytest.mark.parametrize("seed", range(2))
def test_no_twist_takes_the_tool_out_of_its_box_or_a_joint_past_its_limit(make, seed):
    rig, rng = Rig(make, clips=False), np.random.default_rng(seed)
    for _ in range(5):
        rig.run(rng.choice([-1, 0, 1], 6), 2.5)
    joints, places_m, turns_rad = rig.parts()
    settings = rig.settings
    assert rig.supervisor.fault is None
    assert np.ptp(places_m, axis=0).max() > 0.05
    assert (places_m > np.array(settings.low_m) - 0.005).all()
    assert (places_m < np.array(settings.high_m) + 0.005).all()
    assert ((joints > rig.chain.low + 0.1) & (joints < rig.chain.high - 0.1)).all()
    assert np.abs(np.diff(joints, axis=0)).max() / TICK_S < 1.1 * settings.joint_speed_rad_s
    if settings.home_rpy_rad:
        assert np.linalg.norm(turns_rad, axis=1).max() < settings.max_turn_rad + 0.05


def test_a_joint_at_its_limit_is_named_and_can_be_left_again():
    rig = Rig("fr3", clips=False, low_m=(0.0, -0.3, 0.005)).run([-1, 0, 0, 0, 0, 0], 3)
    joints, places_m, _ = rig.parts()
    assert (rig.supervisor.fault, joints[-1, 3]) == (None, pytest.approx(rig.chain.low[3] + 0.12, abs=0.01))
    assert places_m[-1, 0] > 0.1
    assert "fr3_joint4 holds the arm back" in rig.motion.warning
    assert rig.run([1, 0, 0, 0, 0, 0], 0.6).parts()[1][-1, 0] > places_m[-1, 0] + 0.05


@pytest.mark.parametrize("make", ["ur5e", "fr3"])
def test_all_six_axes_are_applied_as_asked_and_home_undoes_them(make):
    action = [0.2, -0.2, 0.1, 0.6, -0.4, 0.5]
    rig = Rig(make).run(action, 0.8)
    assert rig.applied == pytest.approx(action, abs=0.03)
    assert np.linalg.norm(rig.parts()[2][-1]) > 0.25
    rig.run(None, 0.5).supervisor.home()
    _, places_m, turns_rad = rig.run(None, 6).parts()
    assert rig.supervisor.mode == "enabled"
    assert places_m[-1] == pytest.approx(rig.settings.home_m, abs=0.005)
    assert turns_rad[-1] == pytest.approx([0, 0, 0], abs=0.025)


def test_a_model_that_does_not_turn_keeps_the_tool_as_it_was():
    rig = Rig("fr3", turns="")
    for action in ([1, 1, 0], [-1, 0, 1], [0, -1, -1]):
        rig.run(action, 1.2)
    assert np.abs(rig.parts()[2]).max() < 0.02


def test_a_turn_that_is_commanded_and_not_seen_is_a_fault():
    rig = Rig("ur5e")
    rig.wrist_stuck = True
    assert "commanded but not moving" in rig.run([0, 0, 0, 0, 0, 1], 0.8).supervisor.fault


def test_a_model_that_turns_needs_a_home_orientation():
    observation = ObservationSpec(height_px=84, width_px=84, state=arm_state("xyz", turns="z"))
    action = arm_action("xyz", 0.1, 1.0, 0.04, turns="z")
    require_arm_model(arms.arm("ur5e")[1], observation, action)
    with pytest.raises(ConfigError, match=r"tcp_wz.*arm\.home_rpy_rad"):
        require_arm_model(arms.arm("so101")[1], observation, action)


@pytest.mark.parametrize("seed", range(4))
def test_the_tool_stays_out_of_a_zone_and_homing_goes_round_it(seed):
    rig, rng = Rig("ur5e", turns=""), np.random.default_rng(seed)
    rig.motion.keep_out(zones_of([0.35, 0.0, 0.04]))
    for _ in range(5):
        rig.run([*(np.array([0.35, 0]) - rig.parts()[1][-1, :2]) * 30 + rng.normal(0, 0.3, 2), 0], 0.5)
    distances_m = np.linalg.norm(rig.parts()[1][:, :2] - (0.35, 0), axis=1)
    assert 0.038 < distances_m.min() < 0.045
    rig.run(None, 0.3).supervisor.home()
    places_m = rig.run(None, 6).parts()[1]
    assert (rig.supervisor.mode, places_m[-1]) == ("enabled", pytest.approx(rig.settings.home_m, abs=0.005))
    assert np.linalg.norm(places_m[:, :2] - (0.35, 0), axis=1).min() > 0.038


@pytest.mark.parametrize("numbers", [[0.4, 0.1], [400, 0, 50], [0.4, 0, -0.1], [np.nan, 0, 0.1], [0.4, 0, 0.1] * 5])
def test_a_zone_that_cannot_be_meant_is_refused(numbers):
    with pytest.raises(ConfigError, match="zone"):
        zones_of(numbers)


@pytest.mark.parametrize(("wanted", "measured", "fine"), [(0, 0.5, True), (0, 1, False), (1, 0.5, False)])
def test_frankas_hand_aborts_a_grasp_which_is_no_fault(wanted, measured, fine):
    goals = GripperGoals(aborts_grasps=True)
    assert goals.due(wanted, 0)
    goals.answered(accepted=True)
    goals.note_opening(measured)
    goals.ended(ABORTED, stalled=False)
    assert (goals.fault(1, joint_heard_s=1) is None) == fine
