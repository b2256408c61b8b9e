"""What every xArm task shares: the arm, its limits, the bench and the camera."""

from abc import ABC, abstractmethod
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame, Outcome, Vector
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from movie_ros.robots.limiter import Coordinates, Limits, VelocityLimiter
from sim_bridge.camera import SceneCamera, with_sensor_noise
from sim_bridge.shifts import parse_shift
from sim_bridge.shifts.base import Moment
from sim_bridge.shifts.view import Rig, View
from sim_bridge.tasks.xarm.servo import CartesianServo

PERIOD_S = 0.04
TOOL_HEIGHT_M = 0.015
LIMITS = Limits(speed_m_s=0.35, acceleration_m_s2=2.0, low_m=(0.185, -0.32), high_m=(0.66, 0.32), reach_m=0.7)
SUCCESS_RADIUS_M = 0.05
ENCODER_NOISE_M = 0.0005
# Scene states are offsets from this point, in units of this length.
CENTRE_M, SPAN_M = np.array([0.42, 0.0]), 0.15

# MoVie's camera and shift sizes. The rig stands 8 cm further from the arm's base than the
# paper's, which keeps every goal in the picture under all four shifts.
RIG = Rig(
    training_view=View(look_at_m=(0.5137, 0.0, 0.2929), distance_m=0.781, elevation_deg=42.4, fov_deg=50.0),
    novel_azimuth_deg=24.0,
    sweep_azimuth_deg=36.0,
    sweep_rise_m=0.3,
    sweep_period_steps=100,
    shake_std_m=0.4,
    shake_limit_m=0.07,
    wide_fov_deg=60.0,
    clutter_areas_m=(((0.0, -0.41), (0.6, -0.35)), ((0.0, 0.35), (0.6, 0.41))),
)
BYSTANDER_VIEW = View(look_at_m=(0.33, 0.0, 0.17), distance_m=1.25, elevation_deg=28, fov_deg=42, azimuth_deg=-55)


class XArmCell(ABC):
    observation_spec = ObservationSpec(
        height_px=84, width_px=84, state=(Channel(name="tcp_x", unit="m"), Channel(name="tcp_y", unit="m"))
    )
    action_spec = ActionSpec(
        axes=tuple(
            Axis(name=name, unit="m/s", low=-LIMITS.speed_m_s, high=LIMITS.speed_m_s) for name in ("tcp_vx", "tcp_vy")
        ),
        period_s=PERIOD_S,
        stop="zero",
        delay_steps=1,
        max_norm=1.0,
        max_change_per_step=round(LIMITS.acceleration_m_s2 * PERIOD_S / LIMITS.speed_m_s, 4),
    )
    fov_deg = RIG.training_view.fov_deg
    episode_steps: int

    def __init__(self) -> None:
        scene = mujoco.MjSpec.from_file(str(Path(__file__).with_name("scene.xml")))
        self._furnish(scene)
        self.model = scene.compile()
        self.data = mujoco.MjData(self.model)
        self.shift = parse_shift("none")
        self._servo = CartesianServo(self.model, self.data)
        self._camera = SceneCamera(self.model, self.data, self.observation_spec)
        self.reset(0)

    @abstractmethod
    def _furnish(self, scene: mujoco.MjSpec) -> None:
        """Add the task's objects."""

    @abstractmethod
    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        """Place the goal and the objects for a new episode."""

    @abstractmethod
    def _judge(self) -> tuple[float, bool]:
        """The reward, before the cost of effort, and whether the task is solved now."""

    @abstractmethod
    def scene_state(self) -> Vector: ...

    @property
    def tool_m(self) -> Coordinates:
        return np.array(self.data.site("tcp").xpos[:2])

    @property
    def goal_m(self) -> Coordinates:
        return np.array(self.data.mocap_pos[0, :2])

    def reset(self, seed: int) -> None:
        start_rng, self._view_rng, self._pixel_rng, self._state_rng = np.random.default_rng(seed).spawn(4)
        mujoco.mj_resetData(self.model, self.data)
        tool_m = start_rng.uniform((0.2, -0.1), (0.3, 0.1))
        self._servo.place(np.append(tool_m, TOOL_HEIGHT_M))
        self._arrange(start_rng, tool_m)
        mujoco.mj_forward(self.model, self.data)
        self._limiter = VelocityLimiter(LIMITS, PERIOD_S)
        self._seed, self._steps = seed, 0
        self._aim()

    def step(self, action: Vector | None) -> Outcome:
        wanted_m_s = None if action is None else action.astype(np.float64) * LIMITS.speed_m_s
        velocity_m_s = self._limiter.limit(wanted_m_s, self._servo.target_m[:2])
        self._servo.glide(self._servo.target_m + np.append(velocity_m_s, 0.0) * PERIOD_S, PERIOD_S)
        self._steps += 1
        self._aim()
        applied = (velocity_m_s / LIMITS.speed_m_s).astype(np.float32)
        reward, success = self._judge()
        return Outcome(applied, reward - 0.05 * float(applied @ applied), success)

    def frame(self) -> Frame:
        clean = self._camera.capture(self.view, self.shift.props(self._moment))
        return with_sensor_noise(self.shift.paint(clean, self._moment), self._pixel_rng)

    def portrait(self, side_px: int) -> Frame:
        """The cell as a bystander sees it, whatever the camera does."""
        return self._camera.portrait(BYSTANDER_VIEW, side_px)

    def depth_m(self) -> NDArray[np.float32]:
        return self._camera.depth_m(self.view)

    def robot_state(self) -> Vector:
        return (self.tool_m + self._state_rng.normal(0, ENCODER_NOISE_M, 2)).astype(np.float32)

    def snapshot(self) -> Vector:
        return np.concatenate([self.goal_m, self.data.qpos]).astype(np.float32)

    def restore(self, snapshot: Vector) -> None:
        self.data.mocap_pos[0, :2], self.data.qpos[:] = snapshot[:2], snapshot[2:]
        mujoco.mj_kinematics(self.model, self.data)

    def close(self) -> None:
        self._camera.close()

    def _aim(self) -> None:
        self._moment = Moment(RIG, self._steps, self._view_rng, self._seed)
        self.view = self.shift.move(RIG.training_view, self._moment)

    def _place_goal(self, rng: np.random.Generator) -> None:
        self.data.mocap_pos[0, :2] = rng.uniform((0.415, -0.2), (0.615, 0.2))
