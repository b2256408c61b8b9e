"""Renders a staged MuJoCo scene with a `Look`. The model and its physics stay as they are."""

from fnmatch import fnmatchcase

import cv2
import mujoco
import numpy as np
from numpy.typing import NDArray

from movie_ros.core.environment import Frame
from sim_bridge.shifts.look import Look, Rgb
from sim_bridge.shifts.view import View

MIN_GROUND_HALF_SIZE_M = 0.15
MIN_LAMP_DISTANCE_M = 1.0
ROOM_WALLS = "wall_*_visual"  # robosuite's, which stand for the sky. The rim of the reacher's arena does not.
GEOM = mujoco.mjtObj.mjOBJ_GEOM.value


class LookRenderer:
    def __init__(self, model: mujoco.MjModel, robot_geoms: NDArray[np.bool_]) -> None:
        self._robot_geoms = robot_geoms
        flat = np.isin(model.geom_type, [mujoco.mjtGeom.mjGEOM_PLANE.value, mujoco.mjtGeom.mjGEOM_BOX.value])
        wide = model.geom_size[:, :2].min(1) >= MIN_GROUND_HALF_SIZE_M
        # Floors and table tops.
        self._ground_geoms = np.flatnonzero(flat & wide & (model.body_weldid[model.geom_bodyid] == 0))
        self._wall_geoms = [geom for geom in range(model.ngeom) if fnmatchcase(model.geom(geom).name, ROOM_WALLS)]

    def render(self, renderer: "mujoco.Renderer", look: Look, view: View) -> Frame:
        scene = renderer.scene
        scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW.value] = look.shadows
        if any(look.robot_tint):
            self._tint_robot(scene, look.robot_tint)
        if any(look.light_tint) or look.light_direction:
            _relight(scene, look, np.array(view.look_at_m))
        frame = np.asarray(renderer.render())
        return self._with_background(frame, renderer, look) if look.changes_background else frame

    def _tint_robot(self, scene: mujoco.MjvScene, tint: Rgb) -> None:
        for geom in scene.geoms[: scene.ngeom]:
            if geom.objtype == GEOM and self._robot_geoms[geom.objid]:
                geom.rgba[:3] = (geom.rgba[:3] + tint).clip(0, 1)

    def _with_background(self, frame: Frame, renderer: "mujoco.Renderer", look: Look) -> Frame:
        renderer.enable_segmentation_rendering()
        ids, kinds = np.moveaxis(renderer.render(), -1, 0)[..., None]
        renderer.disable_segmentation_rendering()
        walls, ground = ((kinds == GEOM) & np.isin(ids, geoms) for geoms in (self._wall_geoms, self._ground_geoms))
        sky = walls | (kinds < 0)
        if look.backdrop is not None:
            backdrop = cv2.resize(look.backdrop, frame.shape[1::-1])
            frame = np.where(sky | (ground & look.backdrop_hides_ground), backdrop, frame)
        tints = sky * np.array(look.sky_tint) + ground * np.array(look.ground_tint)
        return np.asarray((frame + 255 * tints).round().clip(0, 255), np.uint8)


def _relight(scene: mujoco.MjvScene, look: Look, look_at_m: NDArray[np.float64]) -> None:
    """Every light takes the tint. The headlight stays on the camera."""
    for light in scene.lights[: scene.nlight]:
        light.diffuse[:] = (light.diffuse + look.light_tint).clip(0)
        if look.light_direction and not light.headlight:
            distance_m = max(float(np.linalg.norm(light.pos - look_at_m)), MIN_LAMP_DISTANCE_M)
            light.pos[:] = look_at_m + distance_m * np.array(look.light_direction)
            light.dir[:] = np.negative(look.light_direction)
