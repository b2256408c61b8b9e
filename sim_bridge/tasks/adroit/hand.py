"""What every Adroit task shares: the hand's position targets, its sensors and the camera."""

from contextlib import redirect_stderr
from io import StringIO

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import StepResult, Vector
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.robots.limiter import Coordinates
from sim_bridge.shifts.view import Rig, View
from sim_bridge.tasks.scene import Scene

with redirect_stderr(StringIO()):  # its import prints a notice about rewards that we do not use
    from gymnasium_robotics.envs import adroit_hand

ACTION_REPEAT = 2
# MoVie's camera and shift sizes.
RIG = Rig(
    training_view=View(
        look_at_m=(0.1994, -0.1497, 0.1066), distance_m=1.379, elevation_deg=30.2, fov_deg=45.0, azimuth_deg=-146.9
    ),
    novel_azimuth_deg=12.0,
    sweep_azimuth_deg=15.0,
    sweep_rise_m=0.0,
    sweep_period_steps=50,
    shake_std_m=0.04,
    shake_limit_m=0.07,
    wide_fov_deg=50.0,
    clutter_areas_m=(((0.3, -0.42), (0.42, -0.1)), ((-0.42, -0.42), (-0.34, -0.1))),
)


def xyz(name: str, unit: str) -> tuple[Channel, ...]:
    return tuple(Channel(name=f"{name}_{axis}", unit=unit) for axis in "xyz")


class AdroitHand(Scene):
    rig = RIG
    bystander_view = View(look_at_m=(0.0, -0.1, 0.2), distance_m=1.2, elevation_deg=30, fov_deg=42, azimuth_deg=-120)
    sensor_noise_std = 0.001
    delay_range_steps = 1, 1  # what the real-time clock gives
    environment: str  # a class in gymnasium-robotics
    random_body: str  # the one that a reset moves
    extra_channels = xyz("palm", "m")

    def __init__(self) -> None:
        self._env = getattr(adroit_hand, self.environment)(reward_type="sparse")
        model = self._env.model
        # Few facets and no multisampling keep a software render near 5 ms.
        quality = model.vis.quality
        quality.offsamples = 0
        quality.shadowsize = 0
        quality.numslices = 12
        quality.numstacks = 4
        quality.numquads = 1
        self._joints = [model.joint(index) for index in sorted(model.actuator_trnid[:, 0])]
        channels = tuple(map(_channel, self._joints)) + self.extra_channels
        self.observation_spec = ObservationSpec(height_px=84, width_px=84, state=channels, state_is_input=True)
        driven = (_channel(model.joint(index)) for index in model.actuator_trnid[:, 0])
        # The forearm's servos settle at 2.5 times their control value, and an axis names where its joint will go.
        targets = model.actuator_ctrlrange * -model.actuator_gainprm[:, :1] / model.actuator_biasprm[:, 1:2]
        self.action_spec = ActionSpec(
            axes=tuple(
                Axis(name=joint.name, unit=joint.unit, low=low, high=high)
                for joint, (low, high) in zip(driven, targets, strict=True)
            ),
            period_s=round(ACTION_REPEAT * self._env.dt, 6),
            stop="hold",
            delay_steps=1,
        )
        super().__init__(model, self._env.data, "fixed")

    def _extras(self) -> Coordinates:
        return self._site_m("S_grasp")

    def teacher_state(self) -> Vector:
        """gymnasium-robotics' observation."""
        return np.asarray(self._observation, np.float32)

    def snapshot(self) -> Vector:
        body = self.model.body(self.random_body)
        return np.concatenate([body.pos, body.quat, self.data.qpos]).astype(np.float32)

    def restore(self, snapshot: Vector) -> None:
        body = self.model.body(self.random_body)
        body.pos[:], body.quat[:], self.data.qpos[:] = np.split(snapshot, [3, 7])
        mujoco.mj_kinematics(self.model, self.data)

    def drive(self, action: Vector) -> None:
        """Half a control period."""
        self._observation, *_ = self._env.step(action)

    def _start(self, rng: np.random.Generator) -> None:
        self._observation, _ = self._env.reset(seed=int(rng.integers(2**63)))
        # Every joint starts at zero, which is not the middle of its range.
        self._held = (-self._env.act_mean / self._env.act_rng).astype(np.float32)

    def _advance(self, action: Vector | None) -> StepResult:
        if action is not None and np.isfinite(action).all():
            self._held = action.clip(-1, 1).astype(np.float32)
        for _ in range(ACTION_REPEAT):
            self.drive(self._held)
        return StepResult(self._held, *self._judge())

    def _sensed(self) -> NDArray[np.float64]:
        return np.concatenate([self.data.qpos[: len(self._joints)], self._extras()])

    def _site_m(self, name: str) -> Coordinates:
        return np.array(self.data.site(name).xpos)

    def _angle_rad(self, joint: str) -> float:
        return float(self.data.joint(joint).qpos[0])


def _channel(joint: "mujoco._structs._MjModelJointViews") -> Channel:
    return Channel(name=joint.name, unit="m" if joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE else "rad")
