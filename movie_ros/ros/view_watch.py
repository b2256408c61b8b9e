"""Runs a corrector inside a node, and tells the other nodes what it sees."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from movie_ros.camera.correcting import CropCorrector
from movie_ros.camera.settings import Crop
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError
from movie_ros.core.reports import MODEL_CAMERA, REPORT_PERIOD_S
from movie_ros.ros.node import ReportingNode
from movie_ros.ros.pose_publisher import PosePublisher
from movie_ros.ros.stream_watch import StreamWatch
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.guide import guidance, panels
from movie_ros.view.reference import Reference, load_reference
from movie_ros.view.swaps import swap_sentence

NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


class ViewWatch(StreamWatch):
    def __init__(
        self,
        node: ReportingNode,
        corrector: Corrector,
        camera: str,
        *,
        accept_approximate: bool = False,
        others: Mapping[str, Reference] | None = None,
    ) -> None:
        self._corrector = corrector
        self._usable_states = {"home", "corrected", "approximate"} if accept_approximate else {"home", "corrected"}
        self.reference = corrector.reference
        self._poses = PosePublisher(node, camera) if self.reference.workcell else None
        self._newest = Correction(NO_PICTURE, "lost", None, None)  # without its picture, which may be large
        super().__init__(node, camera, others or {})

    def corrected(self, frame: Frame, depth_m: Any = None, joints: Any = None, stamp_ns: int | None = None) -> Frame:
        """Raises `FrameError` for a frame that does not suit the reference, unless it is another camera's."""
        started_s = time.monotonic()
        try:
            correction = self._corrector.correct(frame, depth_m, joints)
        except FrameError:
            if shows := self._swaps.shown(frame, None, None, started_s):
                raise FrameError(swap_sentence(shows)) from None
            raise
        self._shows = self._swaps.shown(frame, correction.shift_px, self.reference, started_s)
        if self._shows:
            correction = Correction(frame, "lost", None, None)
        if self._poses and correction.pose is not None:
            self._poses.publish(correction.pose, stamp_ns or self._node.get_clock().now().nanoseconds)
        self._newest = replace(correction, frame=NO_PICTURE)
        self._count(started_s, lambda: panels(frame, correction, self._corrector))
        return correction.frame

    def close(self) -> None:
        super().close()
        self._corrector.close()

    def _about_camera(self) -> dict[str, Any]:
        return {"width_px": self.reference.size[0], "in_3d": self.reference.workcell is not None}

    def _about_view(self, input_fault: str | None) -> dict[str, Any]:
        correction = self._newest
        fields = asdict(guidance(correction, self.reference))
        fields |= {name: getattr(correction, name) for name in ("state", "shift_px", "residual_px", "unseen_share")}
        fields["warning"] = correction.warning and " ".join(filter(None, (correction.warning, input_fault)))
        if outlook := correction.outlook:
            fields |= {**asdict(outlook), "concern": outlook.concern}
        return fields

    def _usable(self) -> bool:
        newest = self._newest
        if newest.outlook and not newest.outlook.usable:
            return False
        return newest.state in self._usable_states and super()._usable()


def watch_before_model(
    node: ReportingNode,
    crop: Crop | None,
    *,
    wait: bool,
    input_fault: Callable[[], str | None] = lambda: None,
    before_model: bool = True,  # of ours, whose adaptation node then says what the view does to the loop
) -> ViewWatch | None:
    """For a camera node, real or simulated, that was given a reference. It reports beside that node's own report."""
    folder = node.parameter("reference", "", "A reference folder, to correct each picture by before it is cropped.")
    if not folder:
        return None
    watch = ViewWatch(node, CropCorrector(load_reference(folder), crop, wait=wait), MODEL_CAMERA)

    def send_report() -> None:
        node.send(watch.report(None, input_fault()).model_copy(update={"before_model": before_model}))

    node.every(REPORT_PERIOD_S, send_report)
    return watch
