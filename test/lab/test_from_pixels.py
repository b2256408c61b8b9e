"""The experiments that tell why MoVie helps one model that learned from pixels and not the other."""

import numpy as np
import torch

from movie_lab.experiments import refit
from movie_lab.experiments.zoom_loss import SHARES_SHOWN, losses_by_zoom
from movie_lab.figures.runs import ROOT
from movie_ros import load_model

PLAIN = ROOT / "models/plain"


def test_the_fingers_loss_is_lowest_at_the_zoom_that_undoes_the_wide_view():
    losses = losses_by_zoom(PLAIN / "finger-spin", episodes=1, steps=60)
    assert SHARES_SHOWN[np.argmin(losses)] == round(np.tan(np.radians(45 / 2)) / np.tan(np.radians(53 / 2)), 2)


def test_refitting_lowers_the_error_and_changes_the_dynamics_alone(tmp_path, monkeypatch):
    for name, value in {"EPISODES": 8, "HELD_OUT_EPISODES": 1, "EPISODE_STEPS": 40, "UPDATES": 100}.items():
        monkeypatch.setattr(refit, name, value)
    errors = refit.save_refitted(PLAIN / "pendulum-swingup", tmp_path / "refitted")
    before, after = (load_model(one).world.state_dict() for one in (PLAIN / "pendulum-swingup", tmp_path / "refitted"))
    assert errors["after"] < errors["before"]
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"dynamics"}
