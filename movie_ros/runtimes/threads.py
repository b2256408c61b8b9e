"""Keeps results the same on any number of cores."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums split over threads round differently, so a result would depend on the core count."""
    threads = torch.get_num_threads()
    opencv_threads = cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)  # its threads only slow small pictures
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        cv2.setNumThreads(opencv_threads)
