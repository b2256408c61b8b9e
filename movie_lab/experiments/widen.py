"""Copies the shipped push model into heads and a planner of TD-MPC's published size.

It gives trained weights for testing the planner's approximations at that size.
"""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from movie_lab.teachers.recipes import teacher_of, teaching
from movie_ros.core.environment import episode_seed
from movie_ros.core.noise import slow_noise
from movie_ros.model.backbones import TdMpc
from movie_ros.model.catalog import model_folder
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model, load_model, save_model
from movie_ros.recording.episodes import record
from movie_ros.training.optimise import minimise
from sim_bridge.tasks import make_env

TASK = "xarm-push"
EPISODES = 100
UPDATES = 9000
BATCH = 128
# No pull to the policy head, which solves the task alone and would hide a bad planner.
PLANNER = {"horizon": 5, "iterations": 6, "samples": 512, "policy_samples": 25, "elites": 64, "prior_weight": 0.0}


@torch.no_grad()
def visited_latents(model: Model) -> torch.Tensor:
    """Those seen in noisy episodes of the teacher, and those that a planner imagines from there."""
    with closing(make_env(TASK)) as env:
        cell = teaching(TASK, env)
        eyes = Eyes(model)
        seen = []
        teacher = teacher_of(TASK, cell)
        for number in range(EPISODES):
            seed = episode_seed(0, number, training=True)
            episode = record(env, lambda *_: teacher(cell.teacher_state()), seed, noises=slow_noise(seed, 2, 0.4))
            seen.append(eyes(torch.from_numpy(np.asarray(episode.images[:75]))[:, None]))
    latents = [torch.cat(seen).repeat(4, 1)]
    drift = torch.randn(len(latents[0]), 2)
    for _ in range(6):
        latents.append(model.world.next(latents[-1], (0.5 * drift + 0.3 * torch.randn_like(drift)).clamp(-1, 1)))
    return torch.cat(latents)


def widened(small: Model) -> Model:
    backbone = small.config.backbone.model_copy(update={"width": 512, "activation": "elu"})
    planner = small.config.planner.model_copy(update=PLANNER)
    changes = {"backbone": backbone, "planner": planner, "training": {"recipe": "widened"}, "score": {}}
    config = small.config.model_copy(update=changes)
    wide = TdMpc(config)
    latents = visited_latents(small)

    def loss() -> torch.Tensor:
        latent = latents[torch.randint(len(latents), (BATCH,))]
        no_noise = torch.zeros(2)
        likely = small.world.policy(latent, no_noise, 0.0)
        action = torch.where(
            torch.rand(BATCH, 1) < 0.5, likely + 0.2 * torch.randn(BATCH, 2), 2 * torch.rand(BATCH, 2) - 1
        )
        found, wanted = (
            (
                one.next(latent, action),
                one.reward(latent, action),
                one.values(latent, action),
                one.policy(latent, no_noise, 0.0),
            )
            for one in (wide, small.world)
        )
        return torch.stack([(ours - theirs).abs().mean() for ours, theirs in zip(found, wanted, strict=True)]).sum()

    minimise(loss, wide.parameters(), UPDATES, 1.5e-3, lambda *_: None)
    return Model(config, small.encoder, wide)


def save_widened(folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    save_model(widened(load_model(model_folder(TASK, None))), folder)
