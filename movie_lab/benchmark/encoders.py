"""Whether a larger picture or a pretrained encoder would place the things better than the tabletop recipe's own.

All learn from the same episodes of `xarm-pick-place` on the lived-in bench. The true places serve only to judge them.
"""

import time
import urllib.request
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from movie_lab.operator.person import Person
from movie_ros.camera.resize import fitted
from movie_ros.core.environment import episode_seed
from movie_ros.model.config import ModelConfig
from movie_ros.model.encoder import ImageEncoder
from movie_ros.model.layers import to_images
from movie_ros.recording.episodes import Episode
from movie_ros.runtimes.threads import one_thread
from movie_ros.training.perception import StateReader
from movie_ros.training.recipe import EpisodesRecipe, model_config
from movie_ros.training.tabletop.keypoints import fit_keypoints
from movie_ros.training.tabletop.recipe import DEFAULTS, marked_footage, tabletop_config
from movie_ros.training.tabletop.things import find_things
from sim_bridge.shifts import NamedShift
from sim_bridge.tasks.xarm.lived_in import SUN_PERIOD_STEPS, LivedIn
from sim_bridge.tasks.xarm.pick_place import CUBE_HALF_SIDE_M, PickPlace

TASK = "xarm-pick-place"
RESNET_URL = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors"
IMAGENET_MEAN = 0.485, 0.456, 0.406
IMAGENET_STD = 0.229, 0.224, 0.225
RENDERED_PX = 256
EPISODES = 100
JUDGED_EPISODES = 20
FILMED_EVERY = 8  # steps
UPDATES = 1500
VARIANTS = {"ours, 84²": (84, False), "ours, 128²": (128, False), "ResNet-18, 84²": (84, True)}
Places = NDArray[np.float64]


class _OnResnet(ImageEncoder):
    """ResNet-18's stem and first stage, frozen, in the place of our two strided convolutions."""

    def __init__(self, config: ModelConfig, weights: dict[str, Tensor]) -> None:
        super().__init__(config.backbone, config.observation)
        self._weights = weights
        first = nn.Conv2d(64, self.config.convolutions[2].channels, 3, padding=1)
        self.convolutions = nn.ModuleList([first, *self.convolutions[3:]])

    def maps(self, stacks: Tensor, feature_stns: Sequence[nn.Module] = ()) -> Tensor:
        mean, std = (torch.tensor(numbers)[:, None, None] for numbers in (IMAGENET_MEAN, IMAGENET_STD))
        images = ((stacks[:, 0] - mean) / std).contiguous(memory_format=torch.channels_last)
        features = F.max_pool2d(self._layer(images, "conv1", "bn1", stride=2).relu(), 3, 2, 1)
        for block in ("layer1.0", "layer1.1"):
            inner = self._layer(features, f"{block}.conv1", f"{block}.bn1").relu()
            features = (features + self._layer(inner, f"{block}.conv2", f"{block}.bn2")).relu()
        for convolution in self.convolutions:
            features = convolution(features.relu())
        return features

    def _layer(self, features: Tensor, convolution: str, norm: str, stride: int = 1) -> Tensor:
        kernel = self._weights[f"{convolution}.weight"]
        mean, variance, gain, bias = (
            self._weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")
        )
        return F.batch_norm(F.conv2d(features, kernel, None, stride, kernel.shape[-1] // 2), mean, variance, gain, bias)


def _filmed(env: PickPlace, seed: int) -> tuple[Episode, Places]:
    """With the cube's place and the bowl's in each frame."""
    env.reset(seed)
    for _ in range(seed % SUN_PERIOD_STEPS):
        env.move_camera_on()
    person = Person(TASK, env.action_spec, env.episode_steps, seed)
    rows = []
    while not person.finished:
        rows.append((env.shot((RENDERED_PX, RENDERED_PX), with_depth=False).picture, env.robot_state(), env.cube_m))
        for _ in range(FILMED_EVERY):
            env.step(person.act(env.scene_state()))
    images, states, cubes_m = map(np.array, zip(*rows, strict=True))
    actions = np.zeros((len(images) - 1, env.action_spec.size), np.float32)
    episode = Episode(images, states, actions, None, np.full(len(actions), env.solved))
    return episode, np.hstack([cubes_m, np.tile(env.goal_m, (len(images), 1))])


def _errors_mm(pixels: Places, places_m: Places) -> dict[str, float]:
    """After the homography that suits them best."""
    homography, _ = cv2.findHomography(pixels, places_m, cv2.LMEDS)
    errors_mm = 1e3 * np.linalg.norm(cv2.perspectiveTransform(pixels[None], homography)[0] - places_m, axis=1)
    return {"p50": round(float(np.median(errors_mm)), 1), "p95": round(float(np.percentile(errors_mm, 95)), 1)}


def compare_encoders(seed: int) -> dict[str, object]:
    with urllib.request.urlopen(RESNET_URL) as answer:
        resnet = safetensors.torch.load(answer.read())
    with closing(PickPlace(lived_in=True)) as env:
        env.shift = NamedShift("none", (LivedIn(),))
        filmed = [_filmed(env, episode_seed(seed, number)) for number in range(EPISODES + JUDGED_EPISODES)]
    true_m = np.concatenate([places_m for _, places_m in filmed[EPISODES:]])
    on_table = true_m[:, 2] < 1.2 * CUBE_HALF_SIDE_M
    recipe = EpisodesRecipe.model_validate(DEFAULTS | {"encoder_updates": UPDATES})
    figures: dict[str, object] = {}
    for name, (side_px, pretrained) in VARIANTS.items():
        observation = env.observation_spec.model_copy(update={"height_px": side_px, "width_px": side_px})
        episodes = [replace(one, images=np.stack([fitted(x, observation) for x in one.images])) for one, _ in filmed]
        things = find_things(episodes[:EPISODES])
        config = tabletop_config(model_config(TASK, observation, env.action_spec), len(things))
        good = torch.tensor([one.marked_rewards()[-1] > 0 for one in episodes[:EPISODES]])
        marked = marked_footage(episodes[:EPISODES], good, things, recipe)
        torch.manual_seed(seed)
        reader = StateReader(config, marked.states.shape[1])
        if pretrained:
            reader.encoder = _OnResnet(config, resnet)
        with one_thread():
            started_s = time.process_time()
            fit_keypoints(reader, marked, recipe, lambda *_: None)
            trained_s = time.process_time()
            frames = torch.from_numpy(np.concatenate([one.images for one in episodes[EPISODES:]]))
            with torch.no_grad():
                pixels = np.array([reader.encoder(to_images(frame)[None, None])[0].numpy() for frame in frames], float)
        figures[name] = {
            "cube_mm": _errors_mm(pixels[on_table, :2], true_m[on_table, :2]),
            "bowl_mm": _errors_mm(pixels[:, 2:4].copy(), true_m[:, 3:].copy()),
            "training_s": round(trained_s - started_s),
            "frame_ms": round(1e3 * (time.process_time() - trained_s) / len(frames), 2),
        }
    return figures
