"""What every xArm task shares: the arm, its limits, the bench and the camera."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from movie_ros.core.environment import StepResult, Vector
from movie_ros.core.specs import ObservationSpec
from movie_ros.robots.arm_specs import arm_action, arm_state
from movie_ros.robots.limiter import Coordinates, Limits, VelocityLimiter
from sim_bridge.shifts.view import Rig, View
from sim_bridge.tasks.scene import Scene
from sim_bridge.tasks.xarm.lived_in import dress_bench
from sim_bridge.tasks.xarm.makes import Make, refit
from sim_bridge.tasks.xarm.servo import XARM7_REST_RAD, CartesianServo
from sim_bridge.urdf import urdf_of

PERIOD_S = 0.04
FINGERS = 2  # their joints follow the arm's
STROKE_M = 0.084  # between the open fingers
STROKE_S = 0.4
TOOL_HEIGHT_M = 0.015  # in the tasks that move in x and y only
LIMITS = Limits(speed_m_s=0.35, acceleration_m_s2=2.0, low_m=(0.185, -0.32), high_m=(0.66, 0.32), reach_m=0.7)
CEILING_M = 0.3
SUCCESS_RADIUS_M = 0.05
# Scene states are offsets from this point, in units of this length.
CENTRE_M = np.array([0.42, 0.0])
SPAN_M = 0.15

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


def limits_above(floor_m: float) -> Limits:
    """For a task that also moves up and down."""
    return replace(LIMITS, low_m=(*LIMITS.low_m, floor_m), high_m=(*LIMITS.high_m, CEILING_M))


def draw_goal_m(rng: np.random.Generator) -> Coordinates:
    return rng.uniform((0.415, -0.2), (0.615, 0.2))


def add_goal_disc(scene: mujoco.MjSpec) -> None:
    scene.body("goal").add_geom(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER, size=[0.0475, 0.001, 0], rgba=[0.9, 0.1, 0.1, 1], contype=0, conaffinity=0
    )


class XArmCell(Scene):
    rig = RIG
    bystander_view = View(look_at_m=(0.33, 0.0, 0.17), distance_m=1.25, elevation_deg=28, fov_deg=42, azimuth_deg=-55)
    sensor_noise_std = 0.0005
    delay_range_steps = 0, 2
    limits = LIMITS
    start_box_m: tuple[tuple[float, ...], ...] = ((0.2, -0.1), (0.3, 0.1))
    grips = False

    def __init__(self, make: Make | None = None, *, lived_in: bool = False) -> None:
        """The stand-in may have another `make` of arm, and a bench that is `lived_in`."""
        limits = self.limits
        self._axes = len(limits.low_m)
        axes = "xyz"[: self._axes]
        self.observation_spec = ObservationSpec(height_px=84, width_px=84, state=arm_state(axes, gripper=self.grips))
        self.action_spec = arm_action(axes, limits.speed_m_s, limits.acceleration_m_s2, PERIOD_S, gripper=self.grips)
        written = ElementTree.parse(Path(__file__).with_name("scene.xml")).getroot()
        if make:
            refit(written, make)
        scene = mujoco.MjSpec.from_string(ElementTree.tostring(written, "unicode"))
        if lived_in:
            dress_bench(scene)
        self._furnish(scene)
        model = scene.compile()
        data = mujoco.MjData(model)
        self._base = make.base if make else "link_base"
        rest_rad = np.array([link.rest_rad for link in make.links]) if make else XARM7_REST_RAD
        self._robot_joints = len(rest_rad) + FINGERS
        self.servo = CartesianServo(model, data, rest_rad)
        super().__init__(model, data, "camera")

    @abstractmethod
    def _furnish(self, scene: mujoco.MjSpec) -> None:
        """Add the task's objects."""

    @abstractmethod
    def _arrange(self, rng: np.random.Generator, tool_m: Coordinates) -> None:
        """Place the goal and the objects for a new episode."""

    @property
    def tool_m(self) -> Coordinates:
        return np.array(self.data.site("tcp").xpos[: self._axes])

    @property
    def opening(self) -> float:
        """Of the gripper, from 0 to 1."""
        return float(2 * self.data.joint("left_finger").qpos[0] / STROKE_M)

    @property
    def goal_m(self) -> Coordinates:
        return np.array(self.data.mocap_pos[0, :2])

    def urdf(self) -> str:
        return urdf_of(self.model, self._base)

    def joints(self) -> dict[str, float]:
        return {self.model.joint(index).name: float(self.data.qpos[index]) for index in range(self._robot_joints)}

    def snapshot(self) -> Vector:
        return np.concatenate([self.goal_m, self.data.qpos]).astype(np.float32)

    def restore(self, snapshot: Vector) -> None:
        self.data.mocap_pos[0, :2] = snapshot[:2]
        self.data.qpos[:] = snapshot[2:]
        mujoco.mj_kinematics(self.model, self.data)

    def drive(self, velocity_m_s: Coordinates, duration_s: float) -> None:
        """Move the tool in x, y and z, with no limits."""
        self.servo.glide(self.servo.target_m + velocity_m_s * duration_s, duration_s)

    def grip(self, opening: float, duration_s: float) -> None:
        """Move the fingers' set point towards `opening`, as far as they get in `duration_s`."""
        set_point_m = self.data.actuator("gripper").ctrl
        step_m = STROKE_M / 2 * duration_s / STROKE_S
        set_point_m += np.clip(opening * STROKE_M / 2 - set_point_m, -step_m, step_m)

    def rearrange(self, seed: int) -> None:
        """Lay out a new job, and leave the arm where it is."""
        objects = slice(self._robot_joints, None)
        self.data.qpos[objects] = self.model.qpos0[objects]
        self.data.qvel[objects] = 0
        self._seed = seed
        self._arrange(np.random.default_rng(seed), self.tool_m)
        mujoco.mj_forward(self.model, self.data)

    def _start(self, rng: np.random.Generator) -> None:
        mujoco.mj_resetData(self.model, self.data)
        tool_m = rng.uniform(*map(np.array, self.start_box_m))
        self.servo.place(np.append(tool_m, TOOL_HEIGHT_M)[:3])
        self._wanted_opening = 1.0 if self.grips else 0.0
        finger_m = self._wanted_opening * STROKE_M / 2
        self.data.qpos[self._robot_joints - FINGERS : self._robot_joints] = finger_m
        self.data.actuator("gripper").ctrl = finger_m
        self._arrange(rng, tool_m)
        mujoco.mj_forward(self.model, self.data)
        self._limiter = VelocityLimiter(self.limits, PERIOD_S)

    def _advance(self, action: Vector | None) -> StepResult:
        speed_m_s = self.limits.speed_m_s
        wanted_m_s = None if action is None else action[: self._axes].astype(np.float64) * speed_m_s
        velocity_m_s = self._limiter.limit(wanted_m_s, self.servo.target_m[: self._axes])
        applied = (velocity_m_s / speed_m_s).astype(np.float32)
        effort = float(applied @ applied)
        if self.grips:
            if action is not None and np.isfinite(action).all():
                self._wanted_opening = float(self.action_spec.in_units(action)[-1])
            self.grip(self._wanted_opening, PERIOD_S)
            applied = np.append(applied, np.float32(2 * self._wanted_opening - 1))
        self.drive(np.append(velocity_m_s, 0.0)[:3], PERIOD_S)
        reward, success = self._judge()
        return StepResult(applied, reward - 0.05 * effort, success)

    def _sensed(self) -> Coordinates:
        return np.append(self.tool_m, self.opening) if self.grips else self.tool_m
