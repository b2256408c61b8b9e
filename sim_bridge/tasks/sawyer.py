"""Five of Meta-World's tasks as scenes. Meta-World places the objects, steps the physics and judges."""

from dataclasses import replace
from pathlib import Path

import metaworld
import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from numpy.typing import NDArray

from movie_ros.core.environment import StepResult, Vector
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec
from sim_bridge.shifts.view import Rig, View
from sim_bridge.tasks.scene import Scene
from sim_bridge.tasks.xarm.cell import RIG as XARM_RIG
from sim_bridge.urdf import urdf_of

CONTROL_RATE_HZ = 80
ACTION_REPEAT = 4
STEP_M = 0.01 * ACTION_REPEAT
CAMERA = "corner4"  # where LeRobot puts its camera too
HAND_START_M = np.array([0.0, 0.6, 0.2])
JOINTS = 9  # the arm's seven and the two fingers
ARM_MESHES = Path(metaworld.__file__).parent / "assets" / "objects" / "meshes" / "xyz_base"


class SawyerScene(Scene):
    """An episode ends at its first success, which is how Meta-World counts."""

    metaworld_name: str
    observation_spec = ObservationSpec(
        height_px=224,
        width_px=224,
        state=tuple(Channel(name=name, unit="m") for name in ("tcp_x", "tcp_y", "tcp_z", "finger_gap")),
    )
    action_spec = ActionSpec(
        axes=(
            *(Axis(name=f"tcp_d{axis}", unit="m", low=-STEP_M, high=STEP_M) for axis in "xyz"),
            Axis(name="closing", unit="1", low=-1, high=1),
        ),
        period_s=ACTION_REPEAT / CONTROL_RATE_HZ,
        stop="zero",
    )
    episode_steps = 50
    delay_range_steps = (0, 0)
    sensor_noise_std = 0.0005
    bystander_view = View(look_at_m=(0.0, 0.55, 0.15), distance_m=1.6, elevation_deg=30, fov_deg=42, azimuth_deg=20)

    def __init__(self) -> None:
        env = ALL_V3_ENVIRONMENTS[self.metaworld_name]()
        # As Meta-World's own goal-observable environments do: each reset then draws from the environment's generator.
        env._set_task_called = True
        env._freeze_rand_vec = False
        env.seeded_rand_vec = True
        env._partially_observable = False
        del env.sawyer_observation_space
        self._env = env
        env.model.vis.quality.shadowsize = 0
        env.model.vis.quality.offsamples = 0
        self.rig = _rig(env.model.camera(CAMERA))
        super().__init__(env.model, env.data, CAMERA)

    def scene_state(self) -> Vector:
        """Meta-World's own observation, which its experts read."""
        return np.asarray(self._observation, np.float32)

    def urdf(self) -> str:
        return urdf_of(self.model, "right_arm_base_link", ARM_MESHES)

    def joints(self) -> dict[str, float]:
        return {self.model.joint(index).name: float(self.data.qpos[index]) for index in range(JOINTS)}

    def _start(self, rng: np.random.Generator) -> None:
        self._env.np_random = rng
        self._observation, _ = self._env.reset()
        mujoco.mj_forward(self.model, self.data)  # a reset moves the goal's mark without drawing it there
        self._outcome = 0.0, False

    def _advance(self, action: Vector | None) -> StepResult:
        applied = np.zeros(self.action_spec.size, np.float32)
        if action is not None and np.isfinite(action).all():
            applied[:] = action.clip(-1, 1)
        self._env.curr_path_length = 0  # our own loops end the episode
        total_reward = 0.0
        solved = False
        for _ in range(ACTION_REPEAT):
            self._observation, reward, _, _, info = self._env.step(applied)
            total_reward += float(reward)
            solved |= bool(info["success"])
        self._outcome = total_reward, solved
        return StepResult(applied, total_reward, solved, last=solved, terminal=solved)

    def _judge(self) -> tuple[float, bool]:
        return self._outcome

    def _sensed(self) -> NDArray[np.float64]:
        gap_m = np.linalg.norm(self.data.body("rightclaw").xpos - self.data.body("leftclaw").xpos)
        return np.append(self._env.get_endeff_pos(), gap_m)


class ButtonPress(SawyerScene):
    metaworld_name = "button-press-v3"


class DrawerOpen(SawyerScene):
    metaworld_name = "drawer-open-v3"


class WindowOpen(SawyerScene):
    metaworld_name = "window-open-v3"


class PickPlace(SawyerScene):
    metaworld_name = "pick-place-v3"


class Assembly(SawyerScene):
    metaworld_name = "assembly-v3"


def _rig(camera: "mujoco._structs._MjModelCameraViews") -> Rig:
    """Meta-World's camera, turned upright. The shifts have the xArm's sizes, and orbit the hand's start."""
    right, up, backward = camera.mat0.reshape(3, 3).T * [[-1], [-1], [1]]
    distance_m = float((camera.pos - HAND_START_M) @ backward)
    level = View(tuple(camera.pos - distance_m * backward), distance_m, 0.0, float(camera.fovy[0])).placed(camera.pos)
    view = replace(level, roll_deg=float(np.degrees(np.arctan2(right[2], up[2]))))
    widening = XARM_RIG.wide_fov_deg / XARM_RIG.training_view.fov_deg
    return replace(
        XARM_RIG,
        training_view=view,
        wide_fov_deg=widening * view.fov_deg,
        clutter_areas_m=(((-0.45, 0.35), (-0.35, 0.9)), ((0.35, 0.55), (0.45, 0.9))),
    )
