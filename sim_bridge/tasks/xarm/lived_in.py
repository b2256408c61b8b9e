"""A bench that has been worked at: grain and stains, shadows, light that drifts, and things lying about."""

from dataclasses import replace

import cv2
import mujoco
import numpy as np

from movie_ros.core.environment import Frame
from sim_bridge.shifts.base import Moment, Prop
from sim_bridge.shifts.distractions import Clutter, Daylight
from sim_bridge.shifts.look import Look

TEXTURE_PX = 256
WOOD_RGB = 196, 170, 134
STAINS = 14
SHADOW_MAP_PX = 512
SUN_PERIOD_STEPS = 2700
SUN_SWING = 0.35
BEYOND_THE_WORK_M = (((0.72, -0.25), (0.76, 0.25)), ((0.0, -0.32), (0.1, -0.16)), ((0.0, 0.16), (0.1, 0.32)))


def dress_bench(scene: mujoco.MjSpec) -> None:
    texture = scene.add_texture(name="wood", type=mujoco.mjtTexture.mjTEXTURE_2D, width=TEXTURE_PX, height=TEXTURE_PX)
    texture.nchannel = 3
    texture.data = _worn_wood().tobytes()
    scene.add_material(name="wood", specular=0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "wood"
    bench = scene.geom("bench")
    bench.material = "wood"
    bench.rgba = 1, 1, 1, 1
    scene.lights[0].castshadow = True
    scene.visual.quality.shadowsize = SHADOW_MAP_PX


def _worn_wood() -> Frame:
    rng = np.random.default_rng(0)

    def smooth_noise(rows: int, columns: int) -> Frame:
        coarse = rng.standard_normal((rows, columns))
        return np.asarray(cv2.resize(coarse, (TEXTURE_PX, TEXTURE_PX), interpolation=cv2.INTER_CUBIC))

    shade = 1 + 0.05 * smooth_noise(5, 5) + 0.06 * smooth_noise(6, 70) + 0.025 * smooth_noise(40, 120)
    for _ in range(STAINS):
        stain = np.zeros_like(shade)
        centre = rng.integers(TEXTURE_PX, size=2).tolist()
        cv2.ellipse(stain, centre, rng.integers(2, 12, 2).tolist(), rng.uniform(0, 180), 0, 360, [1.0], cv2.FILLED)
        shade *= 1 - rng.uniform(0.1, 0.35) * cv2.GaussianBlur(stain, (0, 0), 1.0)
    return np.asarray((shade[..., None] * WOOD_RGB).clip(0, 255), np.uint8)


class LivedIn(Daylight):
    """The sun wanders, and the shadows with it. Boxes of any colour lie round the work, and move between jobs."""

    def dress(self, look: Look, moment: Moment) -> Look:
        sun_rad = 2 * np.pi * moment.step / SUN_PERIOD_STEPS
        direction = np.array([0.3 + SUN_SWING * np.cos(sun_rad), -0.2 + SUN_SWING * np.sin(sun_rad), 1.0])
        x, y, z = direction / np.linalg.norm(direction)
        return replace(look, light_direction=(x, y, z), shadows=True)

    def paint(self, frame: Frame, moment: Moment) -> Frame:
        """One day goes on through all jobs."""
        return super().paint(frame, replace(moment, episode_seed=0))

    def props(self, moment: Moment) -> list[Prop]:
        areas_m = (*moment.rig.clutter_areas_m, *BEYOND_THE_WORK_M)
        boxes = Clutter().props(replace(moment, rig=replace(moment.rig, clutter_areas_m=areas_m)))
        return boxes[: len(areas_m)]
