"""A camera's settings: the `camera` section of a cell file, or one camera of `corrector.launch.py`."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from movie_ros.core.settings import Section

SourceKind = Literal["device", "stream", "file", "topic"]


class Crop(Section):
    left_px: NonNegativeInt
    top_px: NonNegativeInt
    width_px: PositiveInt
    height_px: PositiveInt


class SourceSettings(Section):
    source: str = Field(min_length=1)
    mirror: Literal["none", "left_right", "top_bottom"] = "none"  # undoes a driver's
    swap_red_blue: bool = False

    # For a reference in 3D.
    depth_topic: str = ""  # an Image of 16UC1 or 32FC1, aligned to the picture
    joints_topic: str = ""  # a JointState

    # For a topic.
    reliable: bool = False  # best effort hears any publisher, but may lose large frames
    encoding: str = ""  # instead of a label that is wrong
    unlabelled_order: Literal["bgr", "rgb"] = "bgr"  # of 8UC3 and 8UC4

    # For a device. Left out, the device chooses.
    width_px: int | None = Field(default=None, gt=0, le=16_384)
    height_px: int | None = Field(default=None, gt=0, le=16_384)
    rate_hz: float | None = Field(default=None, gt=0, le=2000)
    exposure_s: float | None = Field(default=None, gt=0, le=1)  # more is milliseconds, or a driver's own unit
    white_balance_k: int | None = Field(default=None, ge=1000, le=20_000)
    pixel_format: str = Field(default="", pattern=r"^(\w{4})?$")  # V4L2's four letters. With a size or a rate, MJPG.

    @property
    def kind(self) -> SourceKind:
        if self.source.isdecimal() or self.source.startswith("/dev/"):
            return "device"
        if "://" in self.source:
            return "stream"
        return "file" if "." in self.source else "topic"  # no topic's name has a dot

    @property
    def compressed(self) -> bool:
        return self.source.rpartition("/")[2].startswith("compressed")


class CameraSettings(SourceSettings):
    crop: Crop | None = None  # then the model's proportions are cut from its centre
    info_topic: str = ""  # undistorts by this CameraInfo
    repeats: bool = False  # a topic or a device may repeat a still scene exactly, as any stream or video may
    skip_frames: NonNegativeInt = 15  # while the exposure settles
    delay_s: float = Field(default=0.05, ge=0, le=0.4)  # from capture to arrival, for frames without a sound stamp


class CorrectedCamera(SourceSettings):
    reference: str = ""
    wrist: bool = False  # it moves with the robot, so it has no reference and passes through
    accept_approximate: bool = False  # whether the view of a camera that has travelled counts as usable

    @model_validator(mode="after")
    def _fixed_or_wrist(self) -> "CorrectedCamera":
        if self.wrist == bool(self.reference):
            raise ValueError("give a fixed camera a `reference`, and one on the robot `wrist: true` in its place")
        return self
