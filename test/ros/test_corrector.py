"""`corrector.launch.py`, with this process as the cameras' drivers."""

import itertools
import time
from contextlib import closing

import cv2
import numpy as np
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image

from harness import Cell
from movie_ros import graph
from movie_ros.core.reports import CorrectorReport, StatusReport
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from movie_ros.view.reference import save_reference
from scenes import middle_distance, reference, seen_after, takes, write_video
from serving import browsing

RAW, JPEG = messages.Topic("front/image_raw", Image), messages.Topic("side/image_raw/compressed", CompressedImage)
FRONT, SIDE, TOP, ELSEWHERE = (takes(1, scene=scene, seed=1)[0] for scene in range(4))
STAMPS_NS = itertools.count(10**9)


def bgr_message(picture):
    message = messages.image_message(picture[..., ::-1], messages.header(next(STAMPS_NS), "front_optical"))
    message.encoding = "bgr8"
    return message


def jpeg_message(picture):
    content = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
    return CompressedImage(format="rgb8; jpeg compressed bgr8", data=messages.octets(content))


def test_three_fixed_cameras_are_corrected_apart_and_each_says_whether_its_view_is_usable(tmp_path):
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

        shown["front"] = ELSEWHERE
        cell.until(lambda: said_usable() == [False, True, True] and np.array_equal(front_picture(), ELSEWHERE))
        cell.until(lambda: cell.get("/health").status_code == 503)
        diagnostics.clear()  # the search after the knock may have said "not found" too
        cell.until(lambda: "not found" in front_diagnosis().message)
        assert front_diagnosis().level == DiagnosticStatus.ERROR
        assert cell.get("/health").status_code == 503

        shown["front"] = FRONT
        cell.until(lambda: said_usable() == [True] * 3 and front_diagnosis().level == DiagnosticStatus.OK)
        del shown["front"]
        cell.until(lambda: said_usable() == [False, True, True])
    assert not runner.failures


def test_a_wrist_camera_passes_through_and_cameras_that_changed_places_are_named(tmp_path):
    topics = {name: messages.Topic(f"{name}/image_raw", Image) for name in ("front", "side", "wrist")}
    for scene, name in enumerate(("front", "side")):
        save_reference(reference(scene), tmp_path / name)
    cameras = {name: {"source": topic.name, "reference": name} for name, topic in topics.items()}
    cameras["wrist"] = {"source": topics["wrist"].name, "wrist": True}
    (tmp_path / "cameras.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
    built = graph.build(
        "corrector.launch.py", {"cameras": str(tmp_path / "cameras.yaml"), "port": 0, "domain": "private"}
    )

    with closing(Observer(built)) as observer, Runner(built) as runner, browsing() as page:
        cell = Cell(built, runner, observer)
        passed = cell.record(messages.corrected_image("wrist"))
        shown = {"front": SIDE, "side": FRONT, "wrist": ELSEWHERE}

        def film():
            for name, picture in shown.items():
                cell.send(topics[name], messages.image_message(picture, messages.header(next(STAMPS_NS))))

        def views():
            reports = observer.board.all_fresh(CorrectorReport, time.monotonic())
            return {one.camera: (one.usable, one.shows) for one in reports}

        def headings():
            return page.locator(".corrector h2").all_text_contents()

        film()
        observer.node.create_timer(0.1, film)
        page.goto(cell.report(StatusReport).url)
        cell.until(lambda: views() == {"front": (False, "side"), "side": (False, "front"), "wrist": (True, None)})
        swapped = ["front: shows the view of side", "side: shows the view of front", "wrist: wrist camera"]
        cell.until(lambda: headings() == swapped and "Cameras have changed places" in page.content())
        assert np.array_equal(messages.frame_of(cell.until(lambda: passed)[-1]), ELSEWHERE)

        shown |= {"front": ELSEWHERE, "side": SIDE, "wrist": FRONT}
        cell.until(lambda: views() == {"front": (False, None), "side": (True, None), "wrist": (False, "front")})
        shown |= {"front": FRONT, "wrist": ELSEWHERE}
        cell.until(lambda: cell.get("/health").status_code == 200)
    assert not runner.failures
