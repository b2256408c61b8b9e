"""MoVie's loss under `fov`, through zooms that undo more or less of it. Descent can only end where this is low."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from movie_lab.experiments.refit import latents_of
from movie_ros.core.environment import episode_seed
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import load_model
from movie_ros.model.stn import FixedStn
from movie_ros.recording.episodes import record
from movie_ros.training.acting import planning_policy
from sim_bridge.tasks import make_env

# Of the wide picture's width. DMControl's 45° fill 0.83 of its 53°.
SHARES_SHOWN = (1.1, 1.0, 0.91, 0.83, 0.76, 0.7)
SEED = 1000


@torch.no_grad()
def losses_by_zoom(folder: Path, episodes: int, steps: int) -> list[float]:
    """One for each of `SHARES_SHOWN`, on what the model does without adapting."""
    model = load_model(folder)
    with closing(make_env(model.config.task, "fov")) as env:
        env.episode_steps = steps
        played = [record(env, planning_policy(model), episode_seed(SEED, number)) for number in range(episodes)]
    actions = torch.from_numpy(np.stack([episode.actions for episode in played]))
    eyes = Eyes(model)
    eyes.image_stn = zoom = FixedStn()
    losses = []
    for share in SHARES_SHOWN:
        zoom.aim(torch.tensor([share, share, 1.0]).diag(), follows=False)
        latents = latents_of(eyes, played, model.config.observation.frame_stack)
        losses.append((model.world.next(latents[:, :-1], actions) - latents[:, 1:]).square().mean().item())
    return losses
