"""The safety layer against Servo's and the trajectory controller's own laws, on simulated time."""

from unittest.mock import patch

import numpy as np
import pytest

from movie_ros.core.pairing import Pairing
from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.robots.arm import ArmMotion
from movie_ros.robots.driver import Reading
from movie_ros.robots.feed import Feed
from movie_ros.robots.joints import JointMotion
from movie_ros.robots.kinematics import JOINT_NAMES
from movie_ros.robots.ramp import Ramp
from movie_ros.robots.settings import ArmSettings, JointSettings, SafetySettings
from movie_ros.robots.supervisor import Supervisor
from sim_bridge.standin.moveit_servo import ArmUnderServo
from sim_bridge.standin.trajectory_controller import TrajectoryController

REACH, DOOR = (read_config(shipped_models()[task]) for task in ("xarm-reach", "adroit-door"))
LOW_M, HIGH_M, START_M = np.array([0.1, -0.3, 0.05]), np.array([0.6, 0.3, 0.3]), np.array([0.15, 0.0, 0.1])
SET_UPS = [("humble", False), ("humble", True), ("jazzy", False)]


class Loop:
    """A driver, with a camera and a policy that are always on time."""

    tick_s, now_s, action, reading = 0.02, 0.0, None, None
    safety = SafetySettings()

    def start(self):
        pass

    def fault(self):
        return None

    def enable(self):
        self.supervisor = Supervisor(self, self.motion, self.safety)
        self.run(0.2).supervisor.enable(self.now_s)
        return self.run(0.2)

    def run(self, duration_s, action=None):
        for _ in range(round(duration_s / self.tick_s)):
            self.now_s += self.tick_s
            self.sense()
            self.supervisor.note_frame(round(1e9 * self.now_s), self.now_s)
            self.supervisor.note_action(round(1e9 * self.now_s), action and np.float32(action), self.now_s)
            self.learn(self.supervisor.tick(self.now_s))
        return self

    def until_fault(self, action):
        since_s = self.now_s
        while not self.supervisor.fault and self.now_s < since_s + 3:
            self.run(self.tick_s, action)
        return self.now_s - since_s

    def learn(self, applied):
        pass


class Arm(Loop):
    """`seen` spoils the place that the joint states tell of."""

    def __init__(self, release="humble", relayed=False, speed_m_s=0.35, state_ticks=1, safety=Loop.safety):
        limits = {"low_m": LOW_M, "high_m": HIGH_M, "speed_m_s": speed_m_s, "acceleration_m_s2": 2}
        settings = ArmSettings(driver="servo", home_m=START_M, **limits)
        self.safety, self.motion = safety, ArmMotion(settings, REACH.action, self.tick_s, safety.timeout_s)
        self.arm = ArmUnderServo(release, START_M, 0.0, relayed=relayed)
        self.arm.started, self.seen, self.state_ticks = True, lambda place_m: place_m, state_ticks
        self.places_m, self.twists_m_s, self.transitions = [], [], []
        self.feed, self.pairing = Feed(["tcp_x", "tcp_y"], 2, self.tick_s), Pairing(REACH.observation, REACH.action)
        self.enable()

    def send(self, command):
        self.twists_m_s.append(np.linalg.norm(command[:3]))
        self.arm.twist(command[:3], self.now_s)

    def sense(self):
        self.arm.advance(self.now_s)
        if len(self.places_m) % self.state_ticks == 0:
            channels = dict(zip(("tcp_x", "tcp_y", "tcp_z"), self.seen(self.arm.reported_m), strict=True))
            self.reading = Reading(self.now_s, channels, slowed=self.arm.scale < 1)
        self.places_m.append(self.arm.place_m)

    def learn(self, applied):
        for time_s, state in self.feed.states(self.reading):
            self.pairing.states.add(round(1e9 * time_s), state)
        for time_s, action in self.feed.actions(applied, *self.motion.applied_during_s):
            self.pairing.applied_actions.add(round(1e9 * time_s), action)
        if len(self.places_m) % 2:
            self.pairing.add_frame(round(1e9 * self.now_s), np.zeros((1, 1, 3), np.uint8))
        self.transitions += self.pairing.transitions()

    def speeds_m_s(self):
        """Over 0.2 s."""
        places_m = np.array(self.places_m)
        return np.linalg.norm(places_m[10:] - places_m[:-10], axis=1) / 0.2


@pytest.mark.parametrize(("set_up", "share"), list(zip(SET_UPS, (0.33, 0.22, 4 / 7), strict=True)))
def test_servo_alone_gives_a_part_of_the_speed(set_up, share):
    """Jazzy's share follows from its filter alone. Humble's also falls with every lag in its loop."""
    arm = ArmUnderServo(set_up[0], np.zeros(3), 0.0, relayed=set_up[1])
    arm.started = True
    for tick in range(500):
        arm.twist(np.array([0.1, 0, 0]), tick / 50)
        arm.advance(tick / 50)
    assert arm.place_m[0] == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("speed_m_s", [0.1, 0.35])
@pytest.mark.parametrize("set_up", SET_UPS)
def test_the_arm_reaches_its_speed_and_stops_at_the_boundary(set_up, speed_m_s):
    loop = Arm(*set_up, speed_m_s).run(0.45 / speed_m_s + 2, [1, 0])
    assert (loop.supervisor.fault, loop.motion.warning) == (None, None)
    assert 0.85 * speed_m_s < loop.speeds_m_s().max() < 1.15 * speed_m_s
    assert np.max(loop.places_m, 0)[0] == pytest.approx(HIGH_M[0], abs=0.005)


@pytest.mark.parametrize("state_ticks", [1, 5])
@pytest.mark.parametrize("set_up", SET_UPS)
def test_random_actions_cause_no_fault_and_teach_the_motion_that_really_happened(set_up, state_ticks):
    loop, rng = Arm(*set_up, state_ticks=state_ticks), np.random.default_rng(0)
    for _ in range(25):
        loop.run(rng.choice([0.04, 0.2, 0.8]), None if rng.random() < 0.2 else rng.uniform(-1, 1, 2).tolist())
    assert loop.supervisor.fault is None
    assert loop.speeds_m_s().max() < 1.2 * 0.35
    assert max((LOW_M - loop.places_m).max(), (loop.places_m - HIGH_M).max()) < 0.01
    assert len(loop.transitions) > 0.95 * len(loop.places_m) / 2
    for one in loop.transitions:
        assert one.after.state - one.before.state == pytest.approx(0.35 * 0.04 * one.action, abs=1e-4)


@pytest.mark.parametrize("set_up", SET_UPS)
def test_joint_values_that_freeze_under_fresh_stamps_stop_the_arm_within_200_ms(set_up):
    loop = Arm(*set_up).run(0.8, [1, 0])
    frozen_m, twist_m_s = loop.arm.reported_m, max(loop.twists_m_s)
    loop.seen = lambda _: frozen_m
    assert loop.until_fault([1, 0]) < 0.2
    assert "commanded but not moving" in loop.supervisor.fault
    assert (loop.twists_m_s[-1], max(loop.twists_m_s) < 1.1 * twist_m_s) == (0, True)


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (lambda place_m, rng: START_M, "not moving"),
        (lambda place_m, rng: START_M + rng.normal(0, 0.0003, 3), "not moving"),
        (lambda place_m, rng: START_M + (START_M - place_m)[[1, 0, 2]], "does not move as commanded"),
        (lambda place_m, rng: START_M + 4 * (place_m - START_M) / 0.33, "does not move as commanded"),
    ],
    ids=["frozen", "frozen with noise", "in another frame", "too fast"],
)
def test_an_arm_that_never_answers_rightly_faults_early_and_gets_no_boost(seen, words):
    loop, rng = Arm(), np.random.default_rng(0)
    loop.seen = lambda place_m: seen(place_m, rng)
    assert loop.until_fault([1, 0]) < 0.5
    assert words in loop.supervisor.fault
    assert max(loop.twists_m_s) < 0.351


@pytest.mark.parametrize("set_up", SET_UPS)
def test_an_arm_that_goes_out_and_back_within_a_slack_watchdogs_window_is_no_fault(set_up):
    loop = Arm(*set_up, safety=SafetySettings(timeout_s=1.5))
    for target_m, steps in (([0.27, -0.12], 58), (START_M[:2], 40)):
        for _ in range(steps):
            loop.run(0.04, (10 * (target_m - loop.arm.place_m[:2])).clip(-1, 1).tolist())
    assert loop.supervisor.fault is None
    assert loop.arm.place_m == pytest.approx(START_M, abs=0.005)


def test_an_arm_that_comes_back_while_it_is_sent_on_faults_as_it_nears_its_start():
    loop = Arm(speed_m_s=0.1, safety=SafetySettings(timeout_s=1.5)).run(1, [1, 0])
    turn_m = loop.arm.reported_m
    loop.seen = lambda place_m: 2 * turn_m - place_m
    assert loop.until_fault([1, 0]) < 0.8
    assert loop.reading.channels["tcp_x"] == pytest.approx(START_M[0], abs=0.015)


def test_an_arm_that_something_else_moves_faults():
    loop = Arm()
    loop.seen = lambda place_m: place_m + np.array([0, 0.1 * (loop.now_s - 0.4), 0])
    assert loop.until_fault(None) < 0.2
    assert "nothing else drives it" in loop.supervisor.fault


def test_servos_own_slowing_down_is_not_fought():
    loop = Arm(speed_m_s=0.1).run(1.5, [1, 0])
    boost, loop.arm.scale = loop.motion.tracking.response.boost, 0.4
    assert loop.run(1.5, [1, 0]).motion.tracking.response.boost == boost
    assert (loop.speeds_m_s()[-1], loop.supervisor.fault) == (pytest.approx(0.04, rel=0.2), None)


def stutter(loop, held_s, free_s, times):
    """Servo misses its cycles, while the controller and the joint states go on."""
    for _ in range(times):
        with patch.object(loop.arm._servo, "cycle"):
            loop.run(held_s, [1, 0])
        loop.run(free_s, [1, 0])


@pytest.mark.parametrize(
    ("release", "held_s", "free_s", "times"),
    [("humble", 0.1, 0.1, 3), ("humble", 0.14, 0.1, 6), ("humble", 0.06, 0.04, 50), ("jazzy", 0.1, 0.1, 3)],
)
def test_a_servo_that_was_held_up_does_not_pass_the_cap_when_it_is_freed(release, held_s, free_s, times):
    loop = Arm(release, speed_m_s=0.03).run(1.5, [1, 0])
    stutter(loop, held_s, free_s, times)
    loop.run(1, [1, 0])
    assert loop.speeds_m_s().max() < 1.15 * 0.03
    assert (loop.speeds_m_s()[-1], loop.supervisor.fault) == (pytest.approx(0.03, rel=0.1), None)


def test_a_servo_that_is_held_up_is_warned_of_until_it_is_freed():
    loop = Arm(speed_m_s=0.05).run(1.5, [1, 0])
    stutter(loop, 0.12, 0.04, 20)
    assert "enough CPU time" in loop.motion.warning
    assert loop.run(2, [1, 0]).motion.warning is None


def test_another_makes_pose_is_refused():
    panda_ready_rad = dict(zip(JOINT_NAMES, (0, -0.785, 0, -2.356, 0, 1.571, 0.785), strict=True))
    loop = Arm()
    assert "no xArm7's can be" in loop.motion.hazard({**loop.reading.channels, **panda_ready_rad})


class Hand(Loop):
    """Joints that follow their controllers a little late, at 100 Hz, until they meet `stops`."""

    tick_s = 0.01

    def __init__(self, release="humble", noise=1e-4):
        self.spec = DOOR.action.model_copy(update={"axes": DOOR.action.axes[4:]})
        settings = JointSettings(preset="shadow_right")
        self.motion, self.ramp = JointMotion(settings, self.spec, self.tick_s), Ramp(settings.lag_s)
        self.names = np.array([axis.name for axis in self.spec.axes])
        self.members = slice(0, 2), slice(2, 24)
        self.controllers = [TrajectoryController(self.names[one], self.tick_s, release) for one in self.members]
        self.positions, self.stops, self.frozen = np.zeros(24), np.inf, False
        self.noise, self.rng = noise, np.random.default_rng(0)
        self.enable()

    def send(self, command):
        points = self.ramp.points(command, self.now_s)
        for controller, members in zip(self.controllers, self.members, strict=True):
            controller.receive(self.names[members], [(time_s, targets[members]) for time_s, targets in points])

    def sense(self):
        for controller, members in zip(self.controllers, self.members, strict=True):
            error = controller.update(self.now_s, self.positions[members]) - self.positions[members]
            self.positions[members] = np.minimum(self.positions[members] + 0.4 * error, self.stops)
        sensed = self.positions + self.rng.normal(0, self.noise, 24)
        channels = self.reading.channels if self.frozen else dict(zip(self.names, sensed, strict=True))
        self.reading = Reading(self.now_s, channels)


def test_lone_points_at_humbles_own_rate_move_nothing():
    controller, position = TrajectoryController(["joint"], 0.01), np.zeros(1)
    for tick in range(100):
        controller.receive(["joint"], [(0.02, np.array([tick / 100]))])
        position = controller.update(tick / 100, position)
    assert position == 0


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_a_ramp_of_one_radian_is_followed(release):
    loop = Hand(release).run(1.05, [1] * 24)
    assert (loop.positions[3], loop.supervisor.fault) == (pytest.approx(1, abs=0.06), None)


def test_a_grasp_is_no_fault():
    loop = Hand()
    loop.stops = 0.1
    assert loop.run(2, [1] * 24).run(2, [-1] * 24).supervisor.fault is None


@pytest.mark.parametrize(
    "spoil", [lambda wrist: setattr(wrist, "active", False), lambda wrist: wrist.joints.append("WRJ3")]
)
def test_one_controller_that_is_inactive_or_wants_more_joints_is_named(spoil):
    loop = Hand().run(0.5, [1] * 24).run(0.1)
    spoil(loop.controllers[0])
    assert loop.until_fault([-1] * 24) < 1
    assert "/rh_wr_trajectory_controller/joint_trajectory are commanded but not moving" in loop.supervisor.fault


def test_a_hands_frozen_values_stop_it_within_200_ms():
    loop = Hand().run(0.3, [1] * 24)
    loop.frozen = True
    assert loop.until_fault([1] * 24) < 0.2
    assert "states are live" in loop.supervisor.fault


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_a_target_with_no_lag_is_commanded_in_the_cycle_that_takes_it(release):
    controller = TrajectoryController(["finger"], 0.01, release)
    ramp = Ramp(0.0)
    for tick, target in enumerate([0.1, 0.2, 0.15]):
        controller.receive(["finger"], ramp.points(np.array([target]), 0.01 * tick))
        assert controller.update(0.01 * tick, np.zeros(1)) == [target]
