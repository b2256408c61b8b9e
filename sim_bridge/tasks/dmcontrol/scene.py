"""What every DMControl task shares."""

import logging
from dataclasses import replace

import mujoco
import numpy as np
from dm_control import suite
from numpy.typing import NDArray

from movie_ros.core.environment import StepResult, Vector
from movie_ros.core.specs import ActionSpec, Axis, ObservationSpec
from sim_bridge.shifts.view import View
from sim_bridge.tasks.dmcontrol.rig import OrbitRig
from sim_bridge.tasks.scene import Scene

CONTROL_STEPS = 1000


def _is_news(record: logging.LogRecord) -> bool:
    return "'settotalmass' is deprecated" not in record.getMessage()  # in dm_control's own cheetah


class SuiteScene(Scene):
    observation_spec = ObservationSpec(height_px=84, width_px=84)
    sensor_noise_std = 0.0
    delay_range_steps = 0, 0
    reports_success = False
    name_in_suite: tuple[str, str]
    action_repeat: int
    marked: tuple[tuple[str, int | None], ...]  # a geom and its centre (0) or an end (1, -1); or a site and None

    def __init__(self) -> None:
        logging.getLogger("absl").addFilter(_is_news)
        self._env = suite.load(*self.name_in_suite, task_kwargs={"time_limit": float("inf")})
        self.physics = self._env.physics
        model = self.physics.model.ptr
        self._substeps = round(self._env.control_timestep() / self.physics.timestep())
        self.episode_steps = CONTROL_STEPS // self.action_repeat
        self.action_spec = ActionSpec(
            axes=tuple(Axis(name=model.actuator(index).name, unit="1", low=-1, high=1) for index in range(model.nu)),
            period_s=round(self.action_repeat * self._env.control_timestep(), 6),
            stop="zero",
        )
        quality = model.vis.quality
        quality.shadowsize = 0
        quality.numslices = 12
        quality.numstacks = 6
        quality.numquads = 2

        camera = model.camera(0)
        self._tracks = camera.mode[0] == mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM
        self._camera_m = np.array(camera.poscom0 if self._tracks else camera.pos)
        self._camera_backward = np.array(camera.mat0[2::3])
        self._fov_deg = float(camera.fovy[0])
        # A `View` places it from now on.
        camera.mode[:] = mujoco.mjtCamLight.mjCAMLIGHT_FIXED
        camera.bodyid[:] = 0
        super().__init__(model, self.physics.data.ptr, camera.name)

    def teacher_state(self) -> Vector:
        """What two frames show."""
        return np.concatenate([self._earlier_state, self.scene_state()])

    def snapshot(self) -> Vector:
        places = self.data.qpos, self.model.geom_pos.ravel(), self.model.site_pos.ravel()  # a reset moves targets
        return np.concatenate(places).astype(np.float32)

    def restore(self, snapshot: Vector) -> None:
        model = self.model
        ends = model.nq, model.nq + model.geom_pos.size
        self.data.qpos[:], model.geom_pos.flat, model.site_pos.flat = np.split(snapshot, ends)
        mujoco.mj_fwdPosition(model, self.data)
        self._aim()

    def quick_step(self, action: Vector) -> float:
        """One period of physics alone, for a trainer that needs no frames. Returns the reward at its end."""
        self.data.ctrl[:] = action
        mujoco.mj_step(self.model, self.data, self.action_repeat * self._substeps)
        mujoco.mj_kinematics(self.model, self.data)
        return self._judge()[0]

    def _start(self, rng: np.random.Generator) -> None:
        self._env.task.random.seed(rng.integers(2**32, size=4))
        self._env.reset()
        self._earlier_state = self.scene_state()

    def _advance(self, action: Vector | None) -> StepResult:
        applied = np.zeros(self.action_spec.size, np.float32)
        if action is not None and np.isfinite(action).all():
            applied[:] = action.clip(-1, 1)
        self._earlier_state = self.scene_state()
        reward = 0.0
        self.physics.set_control(applied)
        for _ in range(self.action_repeat):
            self.physics.step(self._substeps)
            reward += self._judge()[0]
        return StepResult(applied, reward, success=False)

    def _judge(self) -> tuple[float, bool]:
        return float(self._env.task.get_reward(self.physics)), False

    def _sensed(self) -> NDArray[np.float64]:
        return np.zeros(0)

    def _marks_m(self) -> NDArray[np.float64]:
        points_m = []
        for name, along in self.marked:
            if along is None:
                points_m.append(self.data.site(name).xpos)
            else:
                geom = self.data.geom(name)
                points_m.append(geom.xpos + along * self.model.geom(name).size[1] * geom.xmat[2::3])
        return np.array(points_m)

    def _robot_geoms(self) -> NDArray[np.bool_]:
        return np.asarray(self.model.geom_matid == self.model.material("self").id)

    def _aim(self) -> None:
        """MoVie's look-at point is on the camera's axis, as far away as the body's centre of mass."""
        centre_m = self.data.subtree_com[1]
        pivot_m = centre_m * self._tracks
        position_m = pivot_m + self._camera_m
        distance_m = float(np.linalg.norm(position_m - centre_m))
        view = View(
            look_at_m=tuple(position_m - distance_m * self._camera_backward),
            distance_m=distance_m,
            elevation_deg=float(np.degrees(np.arcsin(self._camera_backward[2]))),
            fov_deg=self._fov_deg,
            azimuth_deg=-90.0,
        )
        self.rig = OrbitRig.of(view, tuple(pivot_m), self.action_repeat)
        self.bystander_view = replace(view, distance_m=1.2 * distance_m)
        super()._aim()
