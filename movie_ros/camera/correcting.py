"""The corrector in front of one of our models, whose reference may show only the part of the picture that it sees."""

from movie_ros.camera.resize import centred_window
from movie_ros.camera.settings import Crop
from movie_ros.view.corrector import Corrector
from movie_ros.view.geometry import Matrix, Size, resizing, same_proportions, translation
from movie_ros.view.reference import Reference


class CropCorrector(Corrector):
    """Takes and gives whole pictures, so what a move has pushed out of the crop is fetched back from the margin."""

    def __init__(self, reference: Reference, crop: Crop | None = None, *, wait: bool = True) -> None:
        super().__init__(reference, wait=wait)
        self._crop = crop

    def placement(self, size: Size) -> Matrix:
        if self.reference.workcell and same_proportions(size, self.reference.size):
            return super().placement(size)  # one in 3D is made from the camera's whole pictures
        crop = self._crop or Crop(left_px=0, top_px=0, width_px=size[0], height_px=size[1])
        left, top, width, height = centred_window((crop.width_px, crop.height_px), self.reference.size)
        return resizing((width, height), self.reference.size) @ translation(-crop.left_px - left, -crop.top_px - top)
