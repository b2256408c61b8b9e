"""The two tasks as scenes. robosuite steps the physics and judges; the camera is ours."""

import logging

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import StepResult, Vector
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from sim_bridge.shifts.view import Rig, View
from sim_bridge.tasks.robosuite.meshes import thin_visual_meshes
from sim_bridge.tasks.scene import Scene

CONTROL_RATE_HZ = 20
ACTION_REPEAT = 2
# How far ahead a full action sets the controller's target.
STEP_M = 0.05
STEP_RAD = 0.5
TABLE_M = np.array([0.0, 0.0, 0.8])
SPAN_M = 0.1
COLLISION_GROUP = 0
HIDDEN_GROUP = 3
TOOL = "gripper0_right_grip_site"
WIDEST_GAP_M = 0.08
# The tool's axes as columns: the fingers part along the first and point along the last.
POINTING_DOWN = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
FACING_LEVER = np.array([[0.0, -1, 0], [0, 0, 1], [-1, 0, 0]])  # in the lever's frame, as is the grip
GRIP_ON_LEVER_M = np.array([0.09, -0.095, 0.0])


class PandaScene(Scene):
    observation_spec = ObservationSpec(
        height_px=84, width_px=84, state=tuple(Channel(name=f"tcp_{axis}", unit="m") for axis in "xyz")
    )
    action_spec = ActionSpec(
        axes=(
            *(Axis(name=f"tcp_d{axis}", unit="m", low=-STEP_M, high=STEP_M) for axis in "xyz"),
            *(Axis(name=f"tcp_r{axis}", unit="rad", low=-STEP_RAD, high=STEP_RAD) for axis in "xyz"),
            Axis(name="closing", unit="1", low=-1, high=1),
        ),
        period_s=ACTION_REPEAT / CONTROL_RATE_HZ,
        stop="zero",
    )
    episode_steps = 250
    delay_range_steps = (0, 0)
    sensor_noise_std = 0.0005
    bystander_view = View(look_at_m=(-0.1, 0.0, 0.95), distance_m=1.6, elevation_deg=25, fov_deg=42, azimuth_deg=40)

    def __init__(self) -> None:
        logging.getLogger("robosuite_logs").disabled = True  # its import warns of extras that we do not use
        import robosuite

        self._env = robosuite.make(
            type(self).__name__,
            robots="Panda",
            has_offscreen_renderer=False,
            use_camera_obs=False,
            reward_shaping=True,
            control_freq=CONTROL_RATE_HZ,
            ignore_done=True,
            hard_reset=False,
            seed=0,
        )
        for name in self._env.observation_names:  # updating them would double a step's cost
            self._env.modify_observable(name, "enabled", False)
        self._env.step(np.zeros(self.action_spec.size))  # the first step compiles the controller, for seconds
        model = self._env.sim.model._model
        model.geom_group[model.geom_group == COLLISION_GROUP] = HIDDEN_GROUP
        model.site_group[:] = HIDDEN_GROUP
        model.vis.quality.shadowsize = 0
        thin_visual_meshes(model)
        self.rig = _rig(model.camera("agentview"))
        super().__init__(model, self._env.sim.data._data, "agentview")

    def snapshot(self) -> Vector:
        return np.concatenate([self.data.qpos, self.model.body_pos, self.model.body_quat], axis=None, dtype=np.float32)

    def restore(self, snapshot: Vector) -> None:
        model = self.model
        ends = model.nq, model.nq + model.body_pos.size
        self.data.qpos[:], model.body_pos.flat, model.body_quat.flat = np.split(snapshot, ends)
        mujoco.mj_kinematics(model, self.data)

    def _start(self, rng: np.random.Generator) -> None:
        self._env.rng.bit_generator.state = rng.bit_generator.state  # its samplers hold the same generator
        self._env.reset()

    def _advance(self, action: Vector | None) -> StepResult:
        applied = np.zeros(self.action_spec.size, np.float32)
        if action is not None and np.isfinite(action).all():
            applied[:] = action.clip(-1, 1)
        reward = sum(self._env.step(applied)[1] for _ in range(ACTION_REPEAT))
        return StepResult(applied, float(reward), self.solved)

    def _judge(self) -> tuple[float, bool]:
        return float(self._env.reward()), bool(self._env._check_success())

    def _sensed(self) -> NDArray[np.float64]:
        return np.array(self.data.site(TOOL).xpos)

    def _hand(self, wanted_axes: NDArray[np.float64]) -> NDArray[np.float64]:
        """The tool's place, the rotation vector that turns it to `wanted_axes`, and the fingers' gap in [0, 1]."""
        turn = np.empty(4)
        turn_rad = np.empty(3)
        mujoco.mju_mat2Quat(turn, (wanted_axes @ self.data.site(TOOL).xmat.reshape(3, 3).T).ravel())
        mujoco.mju_quat2Vel(turn_rad, turn, 1.0)
        gap_m = sum(abs(self.data.joint(f"gripper0_right_finger_joint{side}").qpos) for side in (1, 2))
        return np.concatenate([(self._sensed() - TABLE_M) / SPAN_M, turn_rad, gap_m / WIDEST_GAP_M])

    def _finger_marks_m(self) -> list[NDArray[np.float64]]:
        return [self.data.body(f"gripper0_right_finger_joint{side}_tip").xpos for side in (1, 2)]


class Lift(PandaScene):
    def scene_state(self) -> Vector:
        to_cube_m = self.data.body("cube_main").xpos - self._sensed()
        return np.concatenate([self._hand(POINTING_DOWN), 2 * to_cube_m / SPAN_M], dtype=np.float32)

    def _marks_m(self) -> NDArray[np.float64]:
        return np.array([*self._finger_marks_m(), self.data.body("cube_main").xpos])


class Door(PandaScene):
    def scene_state(self) -> Vector:
        """The hand, the way to the lever's grip, and the angles of the door's panel, hinge and latch."""
        lever = self.data.body("Door_latch")
        axes = lever.xmat.reshape(3, 3)
        to_grip_m = lever.xpos + axes @ GRIP_ON_LEVER_M - self._sensed()
        panel_rad = np.arcsin(-self.data.body("Door_door").xmat[3])
        hinge_rad, latch_rad = (self.data.joint(name).qpos[0] for name in ("Door_hinge", "Door_latch_joint"))
        angles = 2 * panel_rad, 4 * hinge_rad, latch_rad
        return np.concatenate([self._hand(axes @ FACING_LEVER), 2 * to_grip_m / SPAN_M, angles], dtype=np.float32)

    def _marks_m(self) -> NDArray[np.float64]:
        return np.array([*self._finger_marks_m(), self.data.site("Door_handle").xpos])


def _rig(camera: "mujoco._structs._MjModelCameraViews") -> Rig:
    """Neither paper moves this camera. Its shifts have Adroit's sizes."""
    backward = camera.mat0[2::3]
    distance_m = (camera.pos[2] - TABLE_M[2]) / backward[2]
    view = View(tuple(camera.pos - distance_m * backward), distance_m, 0.0, float(camera.fovy[0])).placed(camera.pos)
    return Rig(
        training_view=view,
        novel_azimuth_deg=12.0,
        sweep_azimuth_deg=15.0,
        sweep_rise_m=0.0,
        sweep_period_steps=50,
        shake_std_m=0.04,
        shake_limit_m=0.07,
        wide_fov_deg=50.0,
        clutter_areas_m=(),
    )
