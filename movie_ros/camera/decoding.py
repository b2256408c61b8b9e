"""The bytes of `sensor_msgs` images to RGB, without `cv_bridge`."""

import io
import warnings
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from movie_ros.camera.settings import SourceSettings
from movie_ros.core.environment import Frame
from movie_ros.core.errors import FrameError

MAX_PIXELS = 4096 * 3072  # a 12-megapixel sensor's
MAX_COMPRESSED_BYTES = 64 << 20  # more than such a picture has uncompressed, in 8 bits
# ROS names a mosaic by its first two rows, and OpenCV by two pixels of its second row.
_MOSAICS = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{name}": (1, code) for name, code in _MOSAICS.items()},
}
# By name: samples per pixel, bytes per sample, and OpenCV's conversion.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (samples, size, code) for name, (samples, code) in _LAYOUTS.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": (1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, 1, cv2.COLOR_YUV2RGB_NV21),
}
PLANAR = ("nv12", "nv21")  # half as many rows of colour follow the brightness


def labelled(encoding: str, order: str) -> str:
    """`cv_bridge` passes arrays through under names that do not say the order of their channels."""
    return {"8UC1": "mono8", "8UC3": f"{order}8", "8UC4": f"{order}a8"}.get(encoding, encoding)


def labelled_grey(label: str) -> bool:
    """For a compressed picture it is the payload that counts."""
    return label.startswith(("mono", "8UC1")) or "compressed mono" in label


def mended(picture: Frame, settings: SourceSettings) -> Frame:
    """The same array, unless the settings undo a mirror or swapped colours."""
    if settings.mirror != "none":
        picture = np.asarray(cv2.flip(picture, int(settings.mirror == "left_right")), np.uint8)
    return _converted(picture, cv2.COLOR_BGR2RGB, "") if settings.swap_red_blue else picture


def require_size(width_px: int, height_px: int) -> None:
    if not 0 < width_px * height_px <= MAX_PIXELS:
        raise FrameError(f"The picture is {width_px}x{height_px}; it must have from 1 to {MAX_PIXELS:,} pixels.")


def decode_raw(content: Any, width_px: int, height_px: int, step: int, encoding: str, big_endian: bool) -> Frame:
    """`content` is any buffer, and `step` the bytes from one row to the next."""
    if encoding not in ENCODINGS:
        raise FrameError(
            f"Encoding {encoding[:40]!r} is not a colour or grey picture that we read. "
            f"Use one of {', '.join(ENCODINGS)}, or set camera.encoding if the label is wrong."
        )
    require_size(width_px, height_px)
    samples, size, conversion = ENCODINGS[encoding]
    rows = height_px * 3 // 2 if encoding in PLANAR else height_px
    row_bytes = width_px * samples * size
    octets = np.frombuffer(content, np.uint8)
    if step < row_bytes or len(octets) < rows * step:
        raise FrameError(
            f"A {width_px}x{height_px} {encoding} picture needs a step of at least {row_bytes} and {rows} such rows, "
            f"and this has step {step} and {len(octets)} bytes. If its label is wrong, set camera.encoding."
        )
    pixels = octets[: rows * step].reshape(rows, step)[:, :row_bytes]
    if size == 2:  # the high bytes are the picture in 8 bits
        pixels = pixels[:, 0 if big_endian else 1 :: 2]
    return _converted(pixels.reshape(rows, width_px, samples), conversion, encoding)


def decode_compressed(content: Any, label: str) -> Frame:
    """`label` is `ORIGINAL; CODEC compressed PAYLOAD`, or less. The codec is taken from the bytes."""
    from PIL import Image  # here, to spare a node with raw pictures its memory

    original, _, tail = label.partition(";")
    if "compressedDepth" in tail or original.strip() in ("16UC1", "32FC1"):
        raise FrameError(f"Format {label[:60]!r} is a depth picture. Use the camera's colour topic.")
    if len(content) > MAX_COMPRESSED_BYTES:
        raise FrameError(f"The compressed picture is over the limit of {MAX_COMPRESSED_BYTES >> 20} MiB.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            picture = Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "TIFF"])
            require_size(*picture.size)  # from the header, before any decoding
            deep = picture.mode.startswith("I")
            pixels = (np.asarray(picture) >> 8).astype(np.uint8) if deep else np.asarray(picture.convert("RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FrameError(
            f"The compressed picture is not a whole JPEG, PNG or TIFF of a sound size ({error})."
        ) from None
    # Newer transports turn a mosaic grey before they compress it, and say so.
    is_mosaic = original.startswith("bayer_") and "compressed mono" not in tail
    if is_mosaic and original in ENCODINGS and picture.mode != "RGB":
        return _converted(pixels if deep else pixels[..., 0], ENCODINGS[original][2], original)
    # OpenCV writes its first channel as blue, so a file made from RGB has its colours swapped.
    return _converted(
        pixels, cv2.COLOR_GRAY2RGB if deep else cv2.COLOR_BGR2RGB if "compressed rgb" in tail else None, label
    )


def _converted(pixels: NDArray[Any], conversion: int | None, encoding: str) -> Frame:
    try:
        return np.asarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion), np.uint8)
    except cv2.error:
        raise FrameError(f"Encoding {encoding} needs an even width and height.") from None
