"""An environment of your own with all that is optional: arguments, an expert, a camera that shifts move, and depth.

PYTHONPATH=examples movie-ros collect --task table_top:TableTop:steps=30 --teacher table_top:expert --out out/table
"""

from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict

SIDE_PX = 168
PERIOD_S = 0.1
SCENE = """
<mujoco>
  <visual><quality offsamples="0" shadowsize="0" numslices="12" numstacks="4"/><headlight ambient=".5 .5 .5"/></visual>
  <worldbody>
    <camera name="camera"/>
    <geom type="box" pos="0 0 -.02" size=".5 .5 .02" rgba=".6 .6 .55 1"/>
    <geom type="box" pos="-.42 .3 .06" size=".05 .12 .06" rgba=".3 .3 .3 1"/>
    <geom type="cylinder" pos="-.4 -.35 .09" size=".06 .09" rgba=".9 .9 .9 1"/>
    <geom type="box" pos=".1 .44 .03" size=".2 .03 .03" rgba=".15 .15 .15 1"/>
    <body name="puck" mocap="true"><geom type="cylinder" size=".045 .02" rgba=".2 .5 1 1"/></body>
    <body name="mark" mocap="true"><geom type="cylinder" size=".06 .002" rgba=".9 .1 .1 1"/></body>
  </worldbody>
</mujoco>
"""


class TableTop(gymnasium.Env):
    """Slide the blue puck onto the red mark."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1 / PERIOD_S}  # noqa: RUF012
    action_space = Box(-0.5, 0.5, (2,))  # velocity, in m/s
    observation_space = Dict(robot_state=Box(-0.5, 0.5, (2,)), mark=Box(-0.5, 0.5, (2,)))
    training_view = {"look_at_m": (0, 0, 0), "distance_m": 1.3, "elevation_deg": 55, "fov_deg": 45}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, steps: int = 25) -> None:
        self.render_mode = render_mode
        self.steps = steps
        self.model = mujoco.MjModel.from_xml_string(SCENE)
        self.data = mujoco.MjData(self.model)
        self.renderer = mujoco.Renderer(self.model, SIDE_PX, SIDE_PX)
        self.places_m = self.data.mocap_pos[:, :2]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.places_m[:] = self.np_random.uniform(-0.28, 0.28, (2, 2))
        self.steps_left = self.steps
        return self.observe(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.places_m[0] = np.clip(self.places_m[0] + PERIOD_S * action, -0.33, 0.33)
        self.steps_left -= 1
        distance_m = float(np.linalg.norm(self.places_m[1] - self.places_m[0]))
        return self.observe(), -distance_m, False, not self.steps_left, {"success": distance_m < 0.05}

    def observe(self) -> dict:
        """Only the expert is told where the mark is. A model has to see it."""
        puck_m, mark_m = self.places_m.astype(np.float32)
        return {"robot_state": puck_m, "mark": mark_m}

    def place_camera(self, pose: np.ndarray, fov_deg: float) -> None:
        camera = self.model.camera("camera")
        camera.pos = pose[:3, 3]
        camera.fovy = fov_deg
        mujoco.mju_mat2Quat(camera.quat, (pose[:3, :3] * (1, -1, -1)).ravel())  # MuJoCo's y is up, and its z back

    def render(self) -> np.ndarray:
        mujoco.mj_forward(self.model, self.data)
        self.renderer.update_scene(self.data, "camera")
        return self.renderer.render()

    def render_depth(self) -> np.ndarray:
        self.renderer.enable_depth_rendering()
        depth_m = self.render()
        self.renderer.disable_depth_rendering()
        return np.where(depth_m < 3, depth_m, 0)

    def close(self) -> None:
        self.renderer.close()


def expert(observation: dict) -> np.ndarray:
    return 4.0 * (observation["mark"] - observation["robot_state"])
