"""Corrects the pictures in one of openpi's requests: a msgpack map, in which an array is a map of its bytes."""

from collections.abc import Mapping
from typing import Any

import cv2
import msgpack
import numpy as np
from numpy.typing import NDArray

from movie_ros.adapters.hosted import log, waiting_correctors
from movie_ros.core.errors import FrameError
from movie_ros.view.geometry import Picture, Size, same_proportions, size_of
from movie_ros.view.reference import Reference


class RequestCorrector:
    """For one client's requests, in order."""

    def __init__(self, references: Mapping[str, Reference], joints_key: str | None, on_lost: str) -> None:
        self._correctors = waiting_correctors(references, on_lost)
        self._joints_key = joints_key
        self._raises = on_lost == "raise"
        self._missed: set[str] = set()

    def corrected(self, message: bytes) -> bytes:
        """The very bytes, if no picture changes. What is no request is left for the server to refuse."""
        try:
            request = msgpack.unpackb(message, strict_map_key=False)
        except (ValueError, TypeError):
            return message
        changes = [self._correct(request, key) for key in self._correctors]
        return bytes(msgpack.packb(request)) if any(changes) else message

    def _correct(self, request: Any, key: str) -> bool:
        packed = _found(request, key)
        if packed is None:
            self._miss(key)
            return False
        image = _array(packed, key)
        if image.dtype != np.uint8 or image.ndim != 3 or 3 not in image.shape[::2] or not image.size:
            raise FrameError(f"{key} is {image.dtype} {image.shape}. Send uint8 RGB, channels first or last.")
        if not cv2.hasNonZero(image.reshape(len(image), -1)):  # openpi's mark for a camera that is absent
            self._miss(key)
            return False
        channels_first = image.shape[2] != 3
        picture = np.asarray(cv2.merge(list(image)), np.uint8) if channels_first else image
        corrector = self._correctors[key]
        window = _unpadded(picture, corrector.reference.size, key)
        frame = np.ascontiguousarray(picture[window])
        corrected = corrector.corrected(frame, None, self._joints(request, corrector.reference))
        if corrected is frame:
            return False
        picture = picture.copy()
        picture[window] = corrected
        packed[b"data"] = (np.stack(cv2.split(picture)) if channels_first else picture).tobytes()
        return True

    def _joints(self, request: Any, reference: Reference) -> NDArray[Any] | None:
        arm = reference.workcell and reference.workcell.arm
        packed = _found(request, self._joints_key) if self._joints_key else None
        if not arm or packed is None:
            return None
        return _array(packed, self._joints_key or "").ravel()[: len(arm.order)]

    def _miss(self, key: str) -> None:
        fault = f"The request has no picture {key!r}, or a black one."
        if self._raises:
            raise FrameError(fault)
        if key not in self._missed:
            self._missed.add(key)
            log.warning("%s It goes on as it is.", fault)


def _found(fields: Any, key: str) -> Any:
    """A slash may be part of a name, as in DROID's requests, or lead into a map, as in ALOHA's."""
    if not isinstance(fields, dict):
        return None
    outer, slash, inner = key.partition("/")
    return fields.get(key) if key in fields or not slash else _found(fields.get(outer), inner)


def _array(packed: Any, key: str) -> NDArray[Any]:
    try:
        if isinstance(packed, list):
            return np.array(packed, float)
        return np.frombuffer(packed[b"data"], np.dtype(packed[b"dtype"])).reshape(packed[b"shape"])
    except (KeyError, TypeError, ValueError):
        raise FrameError(f"{key} is not a NumPy array as openpi's client packs one.") from None


def _unpadded(picture: Picture, camera_size: Size, key: str) -> tuple[slice, slice]:
    """Where `resize_with_pad` has put a picture of the camera's proportions."""
    width, height = size_of(picture)
    if same_proportions((width, height), camera_size):
        return slice(None), slice(None)
    ratio = max(camera_size[0] / width, camera_size[1] / height)
    kept_width, kept_height = (int(side / ratio) for side in camera_size)
    left = (width - kept_width) // 2
    top = (height - kept_height) // 2
    if picture[:top].any() or picture[:, :left].any():
        raise FrameError(
            f"{key} is {width}x{height} with no black bars, and its reference {camera_size[0]}x{camera_size[1]}. Send "
            "it as `resize_with_pad` gives it, or make the reference from pictures that were cut or stretched alike."
        )
    return slice(top, top + kept_height), slice(left, left + kept_width)
