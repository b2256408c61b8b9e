"""The `camera` section of a cell file."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from movie_ros.core.settings import Section

SourceKind = Literal["device", "stream", "file", "topic"]


class Crop(Section):
    left_px: NonNegativeInt
    top_px: NonNegativeInt
    width_px: PositiveInt
    height_px: PositiveInt


class CameraSettings(Section):
    source: str = Field(min_length=1)
    crop: Crop | None = None  # then the model's proportions are cut from its centre
    info_topic: str = ""  # undistorts by this CameraInfo
    skip_frames: NonNegativeInt = 15  # while the exposure settles
    delay_s: float = Field(default=0.05, ge=0, le=0.4)  # from capture to arrival, for frames without a sound stamp

    # For a topic.
    reliable: bool = False  # best effort hears any publisher, but may lose large frames
    encoding: str = ""  # instead of a label that is wrong
    unlabelled_order: Literal["bgr", "rgb"] = "bgr"  # of 8UC3 and 8UC4

    # For a device. Left out, the device chooses.
    width_px: PositiveInt | None = None
    height_px: PositiveInt | None = None
    rate_hz: PositiveFloat | None = None
    exposure_s: PositiveFloat | None = None
    white_balance_k: PositiveInt | None = None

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
