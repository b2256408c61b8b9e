"""Depth and joints through the real nodes, with this process as the drivers."""

import time
from contextlib import closing

import numpy as np
import pytest
import yaml
from sensor_msgs.msg import Image, JointState

from cells import SHIPPED_REFERENCE, filmed, unlike_share
from harness import Cell
from movie_ros import ConfigError, graph
from movie_ros.camera.resize import fitted
from movie_ros.core.reports import CorrectorReport
from movie_ros.core.specs import ObservationSpec
from movie_ros.ros import messages
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from movie_ros.view.reference import save_reference
from movie_ros.view.spatial.pinhole import pose_of, rotation_of, separation
from scenes import reference
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.standin.rehearsal import rehearsing, standin_cell

COLOUR, DEPTH = (messages.Topic(f"realsense/{name}/image_raw", Image) for name in ("color", "aligned_depth_to_color"))
JOINTS = messages.Topic("joint_states", JointState)


class Drivers:
    def __init__(self, cell):
        self.shot = filmed("none")[0]
        self.has_depth = True
        self._cell = cell
        self._noise = np.random.default_rng(0)
        self._film()  # which waits for the node to listen
        cell.observer.node.create_timer(0.08, self._film)

    def _film(self):
        shot = self.shot
        stamped = messages.header(time.time_ns())
        self._cell.send(JOINTS, JointState(header=stamped, name=list(shot.joints), position=list(shot.joints.values())))
        picture = shot.picture ^ self._noise.integers(2, size=shot.picture.shape, dtype=np.uint8)  # or it is frozen
        self._cell.send(COLOUR, messages.image_message(picture, stamped))
        if self.has_depth:
            data = messages.octets((1000 * shot.depth_m).round().astype("<u2").tobytes())
            self._cell.send(DEPTH, Image(header=stamped, width=168, height=168, encoding="16UC1", step=336, data=data))


def pose_in(message):
    place, turn = message.pose.position, message.pose.orientation
    axis = np.array([turn.x, turn.y, turn.z])
    angle_rad = 2 * np.arctan2(np.linalg.norm(axis), turn.w)
    return pose_of(rotation_of(angle_rad * axis / (np.linalg.norm(axis) + 1e-12)), (place.x, place.y, place.z))


def test_the_corrector_publishes_the_pose_names_missing_depth_and_holds_the_robot_when_the_work_is_out_of_sight():
    topics = {"image": COLOUR.name, "depth": DEPTH.name, "joints": JOINTS.name}
    arguments = {**topics, "reference": str(SHIPPED_REFERENCE), "port": 0, "domain": "private"}
    built = graph.build("corrector.launch.py", arguments)
    with closing(Observer(built)) as observer, Runner(built) as runner:
        cell = Cell(built, runner, observer)
        poses, pictures, usable = (
            cell.record(topic("camera"))
            for topic in (messages.camera_pose, messages.corrected_image, messages.view_usable)
        )
        drivers = Drivers(cell)

        def view(condition):
            return cell.until(
                lambda: next(filter(condition, observer.board.all_fresh(CorrectorReport, time.monotonic())), None)
            )

        view(lambda report: report.state == "home" and report.usable and not report.warning)
        drivers.shot, truth, at_home = filmed(DEMO_KNOCK)
        cell.until(lambda: poses and np.less(separation(pose_in(poses[-1]), truth), (1, 0.015)).all())
        cell.until(lambda: unlike_share(messages.frame_of(pictures[-1]), at_home) < 0.04)
        assert poses[-1].header.frame_id == "camera_home"
        told = cell.until(lambda: [one for one in cell.get("/nodes").json()["correctors"] if one["right_cm"]])
        assert (told[0]["right_cm"], told[0]["up_cm"]) == pytest.approx(100 * truth[:2, 3] * (1, -1), abs=2)

        drivers.has_depth = False
        report = view(lambda report: "is silent" in (report.warning or ""))
        assert (report.state, report.usable) == ("corrected", True)
        assert "depth is missing" in report.warning

        drivers.has_depth = True
        drivers.shot = filmed("pose:pan_deg=-22")[0]
        view(lambda report: (report.out_of_sight_share or 0) > 0.3 and not report.usable)
        cell.until(lambda: not usable[-1].data and "out of the camera's sight" in cell.get("/health").text)
    assert not runner.failures


def robot_graph(tmp_path, **camera):
    fields = yaml.safe_load(standin_cell("xarm").read_text())
    fields["camera"] = {"source": COLOUR.name, **camera}
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(fields))
    return graph.build("robot.launch.py", {"cell": str(tmp_path / "cell.yaml"), "port": 0, "domain": "private"})


def test_the_camera_node_corrects_in_3d_before_it_shrinks_the_picture(tmp_path):
    built = robot_graph(tmp_path, depth_topic=DEPTH.name, joints_topic=JOINTS.name)
    built.nodes[:] = [node for node in built.nodes if node.name == "camera"]
    with closing(Observer(built)) as observer, Runner(built) as runner:
        cell = Cell(built, runner, observer)
        pictures = cell.record(messages.CAMERA_IMAGE)
        drivers = Drivers(cell)
        drivers.shot, _, at_home = filmed(DEMO_KNOCK)
        wanted = fitted(at_home, ObservationSpec(height_px=84, width_px=84))
        cell.until(lambda: pictures and unlike_share(messages.frame_of(pictures[-1]), wanted) < 0.04)
    assert not runner.failures


@pytest.mark.slow
def test_the_stand_in_gives_depth_that_fits_the_shipped_reference_before_and_after_a_knock(tmp_path):
    fields = yaml.safe_load(standin_cell("xarm-pick-place").read_text())
    fields["camera"] |= {"depth_topic": "/depth/image_raw", "joints_topic": "/xarm/joint_states"}
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump(fields))
    arguments = {"task": "xarm-pick-place", "cell": str(tmp_path / "cell.yaml"), "port": 0, "backend": "torch"}
    with rehearsing(arguments, shift=DEMO_KNOCK) as operator:

        def with_depth(state):
            view = operator.observer.board.latest(CorrectorReport, "camera")
            return view and view.in_3d and view.state == state and not view.warning

        operator.wait(lambda: with_depth("home"), "the view at home")
        operator.call("standin/knock")
        operator.wait(lambda: with_depth("corrected"), "the corrected view")


def test_a_cell_without_depth_or_joints_runs_a_shipped_model_as_before_and_an_unused_topic_is_refused(tmp_path):
    camera = next(node for node in robot_graph(tmp_path).nodes if node.name == "camera")
    assert "reference" not in camera.parameters
    flat = tmp_path / "flat"
    save_reference(reference(), flat)
    with pytest.raises(ConfigError, match="--sensor rgbd"):
        graph.build("corrector.launch.py", {"image": COLOUR.name, "depth": DEPTH.name, "reference": str(flat)})
