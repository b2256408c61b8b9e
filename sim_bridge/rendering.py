"""Chooses MuJoCo's headless OpenGL back end. It must run before `mujoco` is imported."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec

from movie_ros.core.errors import ConfigError

_PROBE = "import mujoco; r = mujoco.Renderer(mujoco.MjModel.from_xml_string('<mujoco/>'), 8, 8); r.render(); r.close()"


def select_gl() -> str:
    """The user's `MUJOCO_GL`, or else EGL or OSMesa, whichever first renders."""
    if not find_spec("mujoco"):
        raise ConfigError("Simulation needs MuJoCo: install the [sim] extra.")
    # Torch's CUDA builds load Triton with their first optimiser, and its LLVM crashes if Mesa's was loaded before it.
    if find_spec("triton"):
        import_module("triton")
    # Mesa's software renderer would start a thread per core, which only slows small pictures.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    if not os.environ.get("MUJOCO_GL"):
        os.environ["MUJOCO_GL"] = _first_that_renders()
    return os.environ["MUJOCO_GL"]


def _first_that_renders() -> str:
    for backend in ("egl", "osmesa"):
        # In a child, because a broken driver can abort the process.
        environment = {**os.environ, "MUJOCO_GL": backend}
        if subprocess.run([sys.executable, "-c", _PROBE], env=environment, capture_output=True).returncode == 0:
            return backend
    raise ConfigError("Neither EGL nor OSMesa can render here. Install OSMesa: sudo apt-get install libosmesa6")
