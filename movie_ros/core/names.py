"""Choices that launch files check before anything heavy is imported."""

import re
from typing import Literal

ViewState = Literal["home", "corrected", "approximate", "lost"]
Change = Literal["base_moved", "scene_changed", "occluded"]  # other than the camera's pose
CAMERA_NAME = re.compile(r"[A-Za-z](_?[A-Za-z0-9]){0,39}")  # fit to begin a topic, and to end a node's name
SENSORS = ("rgb", "urdf", "rgbd", "depth")  # what a corrector is given. `depth` leaves out a task's URDF.
DEPTH_SENSORS = ("rgbd", "depth")
DEVICES = ("auto", "cpu", "cuda")
BACKENDS = ("auto", "torch", "graph", "onnx")
CLOCKS = ("realtime", "lockstep")
MAX_THREADS = 256
MIN_DUTY = 0.01
MAX_GPU_MEMORY_MB = 1 << 20
MAX_STEPS = 10**9
MAX_QUOTA_MB = 10**9
MAX_SEED = 2**31 - 1
MAX_ZONES = 4  # that a tool keeps out of
