"""Splits what differs from the backdrop into objects, by their colours."""

import cv2
import numpy as np

from movie_ros.view.geometry import Picture
from movie_ros.view.spatial.masks import grown, with_holes_filled
from movie_ros.view.spatial.pinhole import Mask

SMALLEST_PX = 24
MOST_OBJECTS = 8
COLOUR_EDGE = 0.2  # between the chromaticities of neighbouring pixels, which then are of two objects


def separated(picture: Picture, foreign: Mask) -> list[tuple[Mask, Mask]]:
    """For each object, from the largest: its pixels that are clear of other colours, and all of them."""
    left, top, width, height = cv2.boundingRect(grown(foreign, 2).view(np.uint8))
    box = slice(top, top + height), slice(left, left + width)
    margins = (top, len(foreign) - top - height), (left, foreign.shape[1] - left - width)
    objects = _separated_within(picture[box], foreign[box]) if width else []
    return [(np.pad(core, margins), np.pad(whole, margins)) for core, whole in objects]


def _separated_within(picture: Picture, foreign: Mask) -> list[tuple[Mask, Mask]]:
    colours = picture.astype(np.float32) + 1
    chromaticity = colours / cv2.transform(colours, np.ones((1, 3)))[..., None]
    steps = cv2.morphologyEx(chromaticity, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    clear = foreign & (cv2.transform(steps, np.ones((1, 3))) < COLOUR_EDGE)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(clear.astype(np.uint8), connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = [number + 1 for number in np.argsort(-areas)[:MOST_OBJECTS] if areas[number] >= SMALLEST_PX]
    cores = [labels == number for number in largest]
    taken = np.zeros_like(foreign)
    for core in cores:
        taken |= grown(core, 1)
    objects = []
    for core in cores:
        # What is too small to be an object, such as a knob, belongs to the one that it touches.
        _, pieces = cv2.connectedComponents(((grown(core, 1) | ~taken) & foreign).astype(np.uint8))
        objects.append((core, with_holes_filled(pieces == pieces[core][0])))
    return objects
