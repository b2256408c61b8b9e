"""What every MuJoCo task shares: a camera that a shift moves, and seeded sensor noise."""

from abc import ABC, abstractmethod

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame, Sensed, StepResult, Vector
from movie_ros.core.specs import ActionSpec, ObservationSpec
from movie_ros.view.geometry import Size
from sim_bridge.camera import SceneCamera, with_sensor_noise
from sim_bridge.depth_sensor import sensed_depth_m
from sim_bridge.shifts import parse_shift
from sim_bridge.shifts.base import Moment
from sim_bridge.shifts.look import Look
from sim_bridge.shifts.view import Rig, View


class Scene(ABC):
    observation_spec: ObservationSpec
    action_spec: ActionSpec
    episode_steps: int
    delay_range_steps: tuple[int, int]
    rig: Rig
    bystander_view: View
    sensor_noise_std: float  # of the robot's state, in its channels' units
    reports_success = True

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, camera_name: str) -> None:
        self.model = model
        self.data = data
        self.shift = parse_shift("none")
        self._camera = SceneCamera(model, data, camera_name, self._robot_geoms())
        self._sensed_names = self.observation_spec.state_names
        self.reset(0)

    @abstractmethod
    def _start(self, rng: np.random.Generator) -> None:
        """Place the robot and the objects for a new episode."""

    @abstractmethod
    def _advance(self, action: Vector | None) -> StepResult: ...

    @abstractmethod
    def _judge(self) -> tuple[float, bool]:
        """The reward, and whether the task is solved now."""

    @abstractmethod
    def _sensed(self) -> NDArray[np.float64]:
        """The robot's whole state, without noise."""

    @abstractmethod
    def scene_state(self) -> Vector: ...

    def teacher_state(self) -> Vector:
        return self.scene_state()

    def marks(self) -> NDArray[np.float32]:
        right, up, backward = ((self._marks_m() - self.view.position_m) @ self.view.rotation).T
        height_px, width_px = self._size_px
        half_height_m = -backward * np.tan(np.radians(self.view.fov_deg) / 2)
        return np.asarray(np.stack([right * height_px / width_px, -up], 1) / half_height_m[:, None], np.float32)

    def _marks_m(self) -> NDArray[np.float64]:
        return np.zeros((0, 3))

    @property
    def fov_deg(self) -> float:
        return self.rig.training_view.fov_deg

    def reset(self, seed: int) -> None:
        streams = np.random.default_rng(seed).spawn(5)
        start_rng, self._view_rng, self._pixel_rng, self._state_rng, self._depth_rng = streams
        self._start(start_rng)
        self._seed = seed
        self._steps = 0
        self._aim()

    def step(self, action: Vector | None) -> StepResult:
        outcome = self._advance(action)
        self.move_camera_on()
        return outcome

    def move_camera_on(self) -> None:
        self._steps += 1
        self._aim()

    @property
    def solved(self) -> bool:
        return self._judge()[1]

    def frame(self) -> Frame:
        return self._picture(self._size_px)

    def shot(self, size: Size, *, with_depth: bool) -> Sensed:
        """What a camera of this width and height films, and the joints at that moment."""
        size_px = size[1], size[0]
        depth_m = None
        if with_depth:
            true_m = self._camera.depth_m(self.view, size_px, self.shift.props(self._moment))
            depth_m = sensed_depth_m(self.shift.block(true_m, self._moment), self._depth_rng)
        return Sensed(self._picture(size_px), depth_m, self.joints())

    def urdf(self) -> str | None:
        """Of the robot, with its tool. None for one that has none."""
        return None

    def joints(self) -> dict[str, float] | None:
        """Those of `urdf`, as a driver reports them."""
        return None

    def portrait(self, side_px: int) -> Frame:
        """The cell as a bystander sees it, whatever the camera does."""
        return self._camera.capture(self.bystander_view, (side_px, side_px), [], Look())

    def depth_m(self) -> NDArray[np.float32]:
        return self._camera.depth_m(self.view, self._size_px, [])

    def robot_state(self) -> Vector:
        sensed = self._sensed() + self._state_rng.normal(0, self.sensor_noise_std, len(self._sensed_names))
        return sensed[list(map(self._sensed_names.index, self.observation_spec.state_names))].astype(np.float32)

    def close(self) -> None:
        self._camera.close()

    def _picture(self, size_px: tuple[int, int]) -> Frame:
        props = self.shift.props(self._moment)
        look = self.shift.dress(Look(), self._moment)
        clean = self._camera.capture(self.view, size_px, props, look)
        return with_sensor_noise(self.shift.paint(clean, self._moment), self._pixel_rng)

    def _robot_geoms(self) -> NDArray[np.bool_]:
        model = self.model
        first_driven_body = model.jnt_bodyid[model.actuator_trnid[0, 0]]
        return np.asarray(model.body_rootid[model.geom_bodyid] == model.body_rootid[first_driven_body])

    @property
    def _size_px(self) -> tuple[int, int]:
        return self.observation_spec.height_px, self.observation_spec.width_px

    def _aim(self) -> None:
        self._moment = Moment(self.rig, self._steps, self._view_rng, self._seed)
        self.view = self.shift.move(self.rig.training_view, self._moment)
