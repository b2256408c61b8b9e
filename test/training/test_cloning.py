"""The policy head's cloning, through misread states."""

import pytest
import torch

from movie_ros.model.catalog import read_config, shipped_models
from movie_ros.training.world import StateModel, WorldData, fit_policy

GAIN = 5
MOVE_STD = 0.03


def damper(stacks):
    """It pushes against the speed of the first of three numbers."""
    return -GAIN * (stacks[..., 3:4] - stacks[..., :1])


@pytest.mark.parametrize(("teacher", "least", "most"), [(damper, 0.85, 1.15), (None, 0.0, 0.5)])
def test_only_a_pupil_whose_misread_states_are_relabelled_keeps_the_teachers_use_of_speed(teacher, least, most):
    config = read_config(shipped_models()["cartpole-swingup"])
    torch.manual_seed(0)
    states = (MOVE_STD * torch.randn(500, 4, 3)).cumsum(1)
    stacks = torch.cat([states[:, :-1], states[:, 1:]], -1)
    labels = torch.cat([torch.zeros(500, 1, 1), damper(stacks)], 1)
    data = {"states": states, "robot_states": torch.zeros(500, 4, 0), "labels": labels}
    model = StateModel(config, data)
    world_data = WorldData(data, torch.ones(500, 4), torch.ones(500), torch.full((3,), 2 * MOVE_STD))
    fit_policy(model, world_data, config, 300, lambda *_: None, teacher)

    latents = model(stacks.unflatten(-1, (2, 3)), torch.zeros(500, 3, 0))
    actions = model.world.policy(latents, torch.zeros(500, 3, 1), 0.0)
    share = (actions * damper(stacks)).sum() / damper(stacks).square().sum()
    assert least < share < most
