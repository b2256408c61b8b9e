"""How soon the real nodes name two cameras that have changed places, with a wrist camera beside them."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import yaml
from sensor_msgs.msg import Image

from movie_lab.benchmark.drawn_scene import drawn_scene, filmed
from movie_lab.benchmark.view_cases import reference_of_frames
from movie_ros import graph
from movie_ros.core.errors import ConfigError
from movie_ros.core.reports import CorrectorReport
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.process import make_room_for_large_images
from movie_ros.ros.runner import Runner
from movie_ros.view.reference import save_reference

SIZE = 640, 480
NAMES = "front", "side", "wrist"
RATE_HZ = 30
PATIENCE_S = 60.0


def time_swap(seed: int) -> float:
    """Seconds from the drivers' first frames after a start to the reports that name both cameras."""
    rng = np.random.default_rng(seed)
    scenes = {name: drawn_scene(len(NAMES) * seed + number, SIZE) for number, name in enumerate(NAMES)}
    topics = {name: messages.Topic(f"{name}/image_raw", Image) for name in NAMES}
    with tempfile.TemporaryDirectory() as folder:
        cameras: dict[str, dict[str, object]] = {"wrist": {"source": topics["wrist"].name, "wrist": True}}
        for name in NAMES[:2]:
            save_reference(reference_of_frames([filmed(scenes[name], rng) for _ in range(4)]), Path(folder, name))
            cameras[name] = {"source": topics[name].name, "reference": name}
        Path(folder, "cameras.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
        arguments = {"cameras": f"{folder}/cameras.yaml", "port": 0, "data_dir": folder, "domain": "private"}
        built = graph.build("corrector.launch.py", arguments)
        shown = {"front": scenes["side"], "side": scenes["front"], "wrist": scenes["wrist"]}
        frames = {name: messages.image_message(filmed(one, rng), messages.header(0)) for name, one in shown.items()}
        make_room_for_large_images()
        with Runner(built), closing(Observer(built)) as observer:
            drivers = {name: observer.node.create_publisher(Image, one.name, one.qos()) for name, one in topics.items()}
            deadline_s = time.monotonic() + PATIENCE_S
            first_frame_s = None
            while (now_s := time.monotonic()) < deadline_s:
                reports = observer.board.all_fresh(CorrectorReport, now_s)
                if first_frame_s and {report.shows for report in reports} == {"front", "side", None}:
                    return round(now_s - first_frame_s, 2)
                if len(reports) == len(NAMES) and all(one.get_subscription_count() for one in drivers.values()):
                    first_frame_s = first_frame_s or now_s
                    for name, driver in drivers.items():
                        frames[name].header = messages.header(time.time_ns())
                        driver.publish(frames[name])
                observer.spin_until(now_s + 1 / RATE_HZ)
    raise ConfigError("The nodes never named the cameras that had changed places.")
