"""What stands before a frozen policy for comparison: the plain way, and the ceiling that a known pose gives."""

from dataclasses import replace

import cv2

from movie_lab.benchmark.view_peers import FeatureCorrector
from movie_ros.core.environment import Frame
from movie_ros.view.corrector import Correction, Corrector
from movie_ros.view.geometry import Lens
from movie_ros.view.reference import Reference
from movie_ros.view.spatial.fitting import Fit, Fitter
from movie_ros.view.spatial.locating import PoseTracker
from movie_ros.view.spatial.sight import Sight
from sim_bridge.filming import scene_of
from sim_bridge.tasks import Simulation


class SiftHomography:
    def __init__(self, reference: Reference, env: Simulation) -> None:
        self._corrector = FeatureCorrector(reference, cv2.SIFT.create(1000), cv2.NORM_L2)

    def correct(self, frame: Frame, depth: object, joints: object) -> Correction:
        return self._corrector.correct(frame)


class _ToldPose(PoseTracker):
    def __init__(self, fitter: Fitter, env: Simulation) -> None:
        super().__init__(fitter, wait=True)
        self._scene = scene_of(env)

    def locate(self, sight: Sight) -> Fit:
        home = self._fitter.cell.home
        view = self._scene.view
        self.camera = replace(home.at(view.pose), lens=Lens.of_fov(home.size, view.fov_deg))
        self.light = self._fitter.light(sight, self.camera)
        return self._fitter.judged(replace(sight, light=self.light), self.camera)


class TruePose(Corrector):
    """The corrector's re-projection, from the simulator's own camera pose. No user has this."""

    def __init__(self, reference: Reference, env: Simulation) -> None:
        super().__init__(reference)
        assert self._reprojector
        self._reprojector._tracker = _ToldPose(self._reprojector.fitter, env)


class Unrepaired(Corrector):
    """An ablation: the corrector without what it learns from footage of the robot at work."""

    def __init__(self, reference: Reference, env: Simulation) -> None:
        cell = reference.workcell and replace(reference.workcell, habits=None)
        super().__init__(replace(reference, stills=None, workcell=cell))
