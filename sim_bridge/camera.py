"""Renders a MuJoCo scene from a `View`. Create, use and close it on one thread."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame
from sim_bridge.look_renderer import LookRenderer
from sim_bridge.shifts.base import Prop
from sim_bridge.shifts.look import Look
from sim_bridge.shifts.view import View

PIXEL_NOISE_LEVELS = 3.0  # standard deviation, out of 255


def with_sensor_noise(frame: Frame, rng: np.random.Generator) -> Frame:
    noise = PIXEL_NOISE_LEVELS * rng.standard_normal(frame.shape, dtype=np.float32)
    return np.asarray((frame + noise).round().clip(0, 255), dtype=np.uint8)


class SceneCamera:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, name: str, robot_geoms: NDArray[np.bool_]) -> None:
        self._model = model
        self._data = data
        self._name = name
        self._look_renderer = LookRenderer(model, robot_geoms)
        self._renderers: dict[tuple[int, int], mujoco.Renderer] = {}

    def capture(self, view: View, size_px: tuple[int, int], props: list[Prop], look: Look) -> Frame:
        return self._look_renderer.render(self._staged(view, size_px, props), look, view)

    def depth_m(self, view: View, size_px: tuple[int, int], props: list[Prop]) -> NDArray[np.float32]:
        """(height, width), along the optical axis."""
        renderer = self._staged(view, size_px, props)
        renderer.enable_depth_rendering()
        depth_m = renderer.render()
        renderer.disable_depth_rendering()
        return np.asarray(depth_m)

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _staged(self, view: View, size_px: tuple[int, int], props: list[Prop]) -> "mujoco.Renderer":
        if size_px not in self._renderers:
            self._model.vis.global_.offheight, self._model.vis.global_.offwidth = size_px
            self._renderers[size_px] = mujoco.Renderer(self._model, *size_px, max_geom=200)
        camera = self._model.camera(self._name)
        camera.pos[:] = view.position_m
        camera.fovy[:] = view.fov_deg
        mujoco.mju_mat2Quat(camera.quat, view.rotation.ravel())
        mujoco.mj_camlight(self._model, self._data)
        renderer = self._renderers[size_px]
        renderer.update_scene(self._data, camera.id)
        scene = renderer.scene
        scene.flags[[mujoco.mjtRndFlag.mjRND_SHADOW.value, mujoco.mjtRndFlag.mjRND_REFLECTION.value]] = 0
        for prop in props[: scene.maxgeom - scene.ngeom]:
            size = np.array(prop.half_size_m)
            position = np.array(prop.position_m)
            rgba = np.array([*prop.rgb, 1], "f")
            mujoco.mjv_initGeom(
                scene.geoms[scene.ngeom], mujoco.mjtGeom.mjGEOM_BOX, size, position, np.eye(3).ravel(), rgba
            )
            scene.ngeom += 1
        return renderer
