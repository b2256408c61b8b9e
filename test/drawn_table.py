"""A drawn table, where a slow, dithering hand brings its tool to a mark."""

import cv2
import numpy as np

from movie_ros.core.specs import ObservationSpec
from movie_ros.recording.episodes import Episode
from movie_ros.robots.arm_specs import arm_action, arm_state

SIDE_PX = 48
OBSERVATION = ObservationSpec(height_px=SIDE_PX, width_px=SIDE_PX, state=arm_state("xy"))
ACTION = arm_action("xy", 0.5, 50.0, 0.04).model_copy(update={"delay_steps": 0})
STEP_M = 0.02
HAND_SPEEDS = 0, 0.4, 0.9
CAMERA = np.array([[0.1, 3.2, 0.0], [3.0, 0.0, 0.1], [-0.5, 0.0, 1.0]])  # from the table to the picture
RED, BLUE, YELLOW = (230, 30, 30), (40, 60, 220), (220, 220, 30)


def pixel(place_m):
    x, y, w = CAMERA @ [*place_m, 1]
    return np.float32([x / w, y / w])


def picture(tool_m, mark_m, litter=(), light=1.0, mark_rgb=RED):
    large = np.full((4 * SIDE_PX, 4 * SIDE_PX, 3), (150, 135, 110), np.uint8)
    for place_m, rgb, radius_px in (*litter, ((-0.22, 0.22), YELLOW, 9), (mark_m, mark_rgb, 14), (tool_m, BLUE, 8)):
        cv2.circle(large, np.round(2 * SIDE_PX * (pixel(place_m) + 1) - 0.5).astype(int).tolist(), radius_px, rgb, -1)
    return (light * cv2.resize(large, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)).astype(np.uint8)


def demonstration(seed, mark_rgb=RED):
    """Returns the episode, and where its mark is. One in five goes to the wrong place."""
    rng = np.random.default_rng(seed)
    tool_m, mark_m = rng.uniform(-0.16, 0.16, (2, 2))
    aim_m = mark_m + (seed % 5 == 2) * np.array([0.0, 0.1])
    litter = [((0.21, rng.uniform(-0.2, 0.2)), rng.integers(30, 230, 3).tolist(), 9)]
    places_m, actions = [tool_m], []
    for _ in range(45):
        wanted = (aim_m - places_m[-1]) / 0.05
        actions.append(rng.choice(HAND_SPEEDS) * wanted / max(np.linalg.norm(wanted), 1) + rng.normal(0, 0.03, 2))
        places_m.append(places_m[-1] + STEP_M * actions[-1])
    light = rng.uniform(0.6, 1.05)
    images = np.stack([picture(at_m, mark_m, litter, light, mark_rgb) for at_m in places_m])
    marks = (np.arange(45) == 44) & (seed % 5 != 2)
    return Episode(images, np.float32(places_m), np.float32(actions).clip(-1, 1), None, marks), mark_m
