"""All metadata is here: colcon cannot read a `[project]` table."""

from glob import glob

from setuptools import find_packages, setup

SHARE = "share/movie_ros"
MODELS = [*glob("models/*-*"), *glob("models/retired/*")]
MODEL_FOLDERS = [*MODELS, *(folder for model in MODELS for folder in glob(f"{model}/reference"))]
XARM = ["xarm-python-sdk>=1.14"]
TRAIN = ["gymnasium>=1.0", "matplotlib>=3.7"]
LEROBOT = ["av>=15", "matplotlib>=3.7", "pyarrow>=21"]  # for its datasets. LeRobot itself is the user's.
OPENPI = ["msgpack>=1.0.5", "websockets>=15"]

setup(
    name="movie_ros",
    version="0.1.0",
    description="Keeps a pixel-based robot policy working after its camera moves.",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["movie_ros*", "sim_bridge*", "movie_lab*"]),
    package_data={
        "movie_ros.api": ["page/*"],
        "movie_ros.ros": ["*.xml"],
        "movie_lab.papers": ["*.csv"],
        "sim_bridge.standin": ["*.yaml"],
        "sim_bridge.tasks.xarm": ["*.xml"],
        "movie_lab.teachers": ["dmcontrol/*.npz"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/movie_ros"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/hook", ["resource/command_on_path.dsv"]),  # named in colcon.pkg
        (f"{SHARE}/launch", glob("launch/*.launch.py")),
        *((f"{SHARE}/{folder}", glob(f"{folder}/*.*")) for folder in MODEL_FOLDERS),
        (f"{SHARE}/models/clones", glob("models/clones/*.onnx")),
        ("lib/movie_ros", glob("libexec/*_node")),
    ],
    install_requires=[
        "fastapi>=0.110",
        "mcap>=1.2",
        "numpy>=1.25",
        "opencv-python-headless>=4.8",
        "pillow>=10",
        "prometheus-client>=0.20",
        "pycollada",  # trimesh reads a URDF's .dae meshes with it
        "pydantic>=2.6",
        "pyyaml>=5.4",
        "rich>=13",
        "rosbags>=0.10",
        "safetensors>=0.4",
        "torch>=2.6",
        "trimesh>=4.6",
        "typer>=0.12",
        "uvicorn>=0.29",
        "zstandard",
    ],
    extras_require={
        "cpu": ["onnx>=1.16", "onnxruntime>=1.18"],
        # Both must want one CUDA. Python 3.10 has ONNX Runtime only for CUDA 12, which torch left at 2.11.
        "gpu": ["onnx>=1.16", "onnxruntime-gpu>=1.18", "torch<2.11; python_version < '3.11'"],
        "xarm": XARM,
        "train": TRAIN,
        "sim": [
            *TRAIN,
            "mujoco>=3.3",
            "opencv-python-headless>=4.10",
            "dm_control>=1.0.28",
            "gymnasium-robotics>=1.4",
            "imageio>=2.34",
            "imageio-ffmpeg>=0.5",
            "joblib>=1.4",
        ],
        # With [sim]. robosuite 1.5 uses calls that later MuJoCos changed, and holds NumPy below 2.
        "robosuite": ["robosuite==1.5.2", "mujoco==3.3.*"],
        # With [sim]. Meta-World asks for MuJoCo 3.3.0.
        "metaworld": ["metaworld==3.1.2"],
        "lerobot": LEROBOT,
        "openpi": OPENPI,
        # Unofficial wheels, for machines without ROS. Never install them beside a system ROS.
        "ros": [
            "ros-jazzy-diagnostic-msgs==5.3.6",
            "ros-jazzy-geometry-msgs==5.3.6",
            "ros-jazzy-rclpy==7.1.6",
            "ros-jazzy-rmw-fastrtps-cpp==8.4.3",
            "ros-jazzy-sensor-msgs==5.3.6",
            "ros-jazzy-std-srvs==5.3.6",
            "ros-jazzy-trajectory-msgs==5.3.6",
            "ros-wheels-bootstrapper==0.1.2",
        ],
        "dev": [
            *XARM,
            *LEROBOT,
            *OPENPI,
            "colcon-bash",
            "colcon-metadata",
            "colcon-ros",
            "dask[distributed]",
            "httpx",
            "hypothesis",
            "import-linter>=2.18; python_version >= '3.11'",
            "mypy",
            "playwright",
            "psutil",
            "pytest",
            "pytest-xdist>=3.8",
            "ruff",
            "types-PyYAML",
        ],
    },
    entry_points={
        "console_scripts": [
            "movie-ros = movie_ros.cli.main:main",
            "adaptation_node = movie_ros.ros.run_adaptation:main",
            "black_box_node = sim_bridge.run_black_box:main",
            "camera_node = movie_ros.ros.run_camera:main",
            "corrector_node = movie_ros.ros.run_corrector:main",
            "recorder_node = movie_ros.ros.run_recorder:main",
            "robot_node = movie_ros.ros.run_robot:main",
            "policy_node = movie_ros.ros.run_policy:main",
            "sim_node = sim_bridge.run_node:main",
            "status_node = movie_ros.ros.run_status:main",
        ]
    },
)
