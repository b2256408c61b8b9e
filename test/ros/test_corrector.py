"""`corrector.launch.py`, with this process as the cameras' drivers."""

import itertools
from contextlib import closing

import cv2
import numpy as np
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image

from harness import Cell
from movie_ros import graph
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from movie_ros.view.reference import save_reference
from scenes import middle_distance, reference, seen_after, takes, write_video

RAW, JPEG = messages.Topic("front/image_raw", Image), messages.Topic("side/image_raw/compressed", CompressedImage)
FRONT, SIDE, TOP = (takes(1, scene=scene, seed=1)[0] for scene in range(3))
STAMPS_NS = itertools.count(10**9)


def bgr_message(picture):
    message = messages.image_message(picture[..., ::-1], messages.header(next(STAMPS_NS), "front_optical"))
    message.encoding = "bgr8"
    return message


def jpeg_message(picture):
    content = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
    return CompressedImage(format="rgb8; jpeg compressed bgr8", data=messages.octets(content))


def test_three_cameras_are_corrected_apart_and_each_says_whether_its_view_is_usable(tmp_path):
    video = write_video(tmp_path / "top.avi", [seen_after(TOP, roll_deg=30)[0]] * 30, rate_hz=5)
    sources = {"front": RAW.name, "side": JPEG.name, "top": video.name}
    for scene, name in enumerate(sources):
        save_reference(reference(scene), tmp_path / name)
    cameras = {name: {"source": source, "reference": name} for name, source in sources.items()}
    (tmp_path / "cameras.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
    arguments = {"cameras": str(tmp_path / "cameras.yaml"), "port": 0, "domain": "private"}
    built = graph.build("corrector.launch.py", arguments)

    with closing(Observer(built)) as observer, Runner(built) as runner:
        cell = Cell(built, runner, observer)
        corrected = {name: cell.record(messages.corrected_image(name)) for name in sources}
        usable = {name: cell.record(messages.view_usable(name)) for name in sources}
        diagnostics = cell.record(messages.Topic("/diagnostics", DiagnosticArray))
        shown = {"front": FRONT, "side": SIDE}

        def film():
            if "front" in shown:
                cell.send(RAW, bgr_message(shown["front"]))
            cell.send(JPEG, jpeg_message(shown["side"]))

        def said_usable():
            return [bool(said) and said[-1].data for said in usable.values()]

        def front_picture():
            return np.frombuffer(corrected["front"][-1].data, np.uint8).reshape(FRONT.shape)[..., ::-1]

        def front_diagnosis():
            found = [one for array in diagnostics for one in array.status if one.name.endswith("corrector:front")]
            return found[-1] if found else DiagnosticStatus(level=DiagnosticStatus.STALE)

        film()  # which waits for the nodes to listen
        observer.node.create_timer(0.1, film)
        cell.until(lambda: said_usable() == [True] * 3 and all(corrected.values()))
        assert (corrected["front"][-1].encoding, corrected["front"][-1].header.frame_id) == ("bgr8", "front_optical")
        assert 10**9 <= messages.stamp_ns(corrected["front"][-1]) < next(STAMPS_NS)
        assert np.array_equal(front_picture(), FRONT)
        cell.until(lambda: middle_distance(messages.frame_of(corrected["top"][-1]), TOP) < 8)

        shown["front"] = seen_after(FRONT, 10, -5, 60)[0]
        cell.until(lambda: 0 < middle_distance(front_picture(), FRONT) < 8)
        cell.until(lambda: 'movie_ros_corrector_state{camera="front",state="corrected"} 1' in cell.get("/metrics").text)

        shown["front"] = SIDE
        cell.until(lambda: said_usable() == [False, True, True] and np.array_equal(front_picture(), SIDE))
        cell.until(lambda: "not found" in front_diagnosis().message)
        assert front_diagnosis().level == DiagnosticStatus.ERROR
        assert cell.get("/health").status_code == 503

        shown["front"] = FRONT
        cell.until(lambda: said_usable() == [True] * 3 and front_diagnosis().level == DiagnosticStatus.OK)
        del shown["front"]
        cell.until(lambda: said_usable() == [False, True, True])
    assert not runner.failures
