"""All that differs between `live` on a prepared model, which has a localiser, on a tabletop model, and on any other."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from movie_ros.adaptation.buffer import Batch, Span
from movie_ros.adaptation.candidate import Trainee, WarpMode
from movie_ros.adaptation.guard import LOST_ABOVE, WAKE_ABOVE
from movie_ros.adaptation.objective import (
    NO_TABLE_LOSS,
    Objective,
    PreparedObjective,
    TableObjective,
    UnpreparedObjective,
)
from movie_ros.adaptation.pictures import camera_moves
from movie_ros.adaptation.settings import LiveSettings
from movie_ros.adaptation.table_fit import TableFit, has_grain
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.model.bare_table import BareTable
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.homography import from_offsets
from movie_ros.model.layers import to_images
from movie_ros.model.preparation import Preparation
from movie_ros.model.tabletop import Tabletop

# What a search tries on a model that has no better guesses. Gradients bridge the gaps.
TURNS_DEG = (0.0, 20.0, -20.0, 45.0, -45.0, 90.0, -90.0, 180.0)
ZOOMS = (1.0, 0.8)
FITTED_FRAMES = 2
FIT_SHARE = 0.5  # of the way to each new fit, so that the warp is a mean of the last few


class Strategy(ABC):
    span_steps: int  # over which the dynamics predicts
    warp_modes: tuple[WarpMode, ...]  # one trainee for each; the first is published at the start
    recovering_above: float  # the loss above which the status withholds its all-clear
    initial_eyes: Eyes
    objective: Objective
    starts: Tensor  # (count, 3, 3): homographies of far-away views, for the search

    def improve(self, trainee: Trainee, batch: Batch) -> None:
        trainee.descend(self.objective.loss(trainee.eyes, batch))

    def taken_up(self, saved: Eyes) -> Eyes | None:
        """Eyes that see as `saved` do and that this strategy can train, if there are any."""
        return saved if saved.layout == self.initial_eyes.layout else None

    @abstractmethod
    def refined(self, start: Tensor, batch: Batch) -> Tensor:
        """A better (3, 3) homography than `start` for these frames, found with no gradient."""

    @abstractmethod
    def ends_search(self, loss: float) -> bool:
        """Whether a start with this loss is good enough to try no others."""

    @abstractmethod
    def cannot_follow(self, spans: Sequence[Span]) -> bool:
        """Whether the camera moved during these spans in a way that no warp of this strategy undoes."""

    @abstractmethod
    def view_shifted(self, *, measured: bool, adapted: bool) -> bool:
        """From whether a shift was `measured` in the picture, and whether `adapted` eyes have beaten the originals."""


class Prepared(Strategy):
    span_steps = 4  # one step moves the tool about as far as the encoder errs; over four the motion stands out
    warp_modes = ("following", "fixed")
    recovering_above = LOST_ABOVE

    def __init__(self, model: Model, preparation: Preparation, settings: LiveSettings, device: str) -> None:
        self._preparation = copy.deepcopy(preparation).requires_grad_(False).to(device)
        self.objective = PreparedObjective(model.world, self._preparation, settings, device)
        self.initial_eyes = warm_eyes(model).to(device)
        self.starts = self._preparation.starts

    def refined(self, start: Tensor, batch: Batch) -> Tensor:
        """Where the localiser goes from `start` on most of the frames."""
        images = to_images(batch.stacks[::2, -1])  # half of them are enough for a median
        return torch.median(self._preparation.localiser(images, start[None]), 0).values

    def ends_search(self, loss: float) -> bool:
        return loss < LOST_ABOVE

    def cannot_follow(self, spans: Sequence[Span]) -> bool:
        return False

    def view_shifted(self, *, measured: bool, adapted: bool) -> bool:
        return measured


class OnTable(Prepared):
    """The warp goes to where the table's grain fits. Gradients of the usual loss would follow the arm, which leans."""

    def __init__(self, model: Model, preparation: Preparation, settings: LiveSettings, device: str) -> None:
        super().__init__(model, preparation, settings, device)
        self._fit = TableFit(cast(BareTable, self._preparation.table), cast(Tabletop, model.world))
        self.objective = TableObjective(model.world, self._preparation, settings, device, self._fit)

    def refined(self, start: Tensor, batch: Batch) -> Tensor:
        rough = super().refined(start, batch)
        fitted = self._fitted(rough, batch)
        return rough if fitted is None else fitted

    def improve(self, trainee: Trainee, batch: Batch) -> None:
        if trainee.warp_mode == "following":
            return
        if (fitted := self._fitted(trainee.stn.start @ from_offsets(trainee.stn.offsets), batch)) is not None:
            trainee.move_warp(fitted, FIT_SHARE)

    def ends_search(self, loss: float) -> bool:
        return loss < NO_TABLE_LOSS

    def _fitted(self, guess: Tensor, batch: Batch) -> Tensor | None:
        return self._fit.fitted(to_images(batch.stacks[:FITTED_FRAMES, -1]), guess)


class Unprepared(Strategy):
    span_steps = 12  # a plainly trained encoder errs far more
    warp_modes = ("fixed",)
    recovering_above = WAKE_ABOVE
    layout = "fixed"
    usual_error_per_motion = 0.2  # good eyes are taken to mispredict by this part of the motion that they see

    def __init__(self, model: Model, settings: LiveSettings, device: str) -> None:
        self.objective = UnpreparedObjective(model.world, settings, device, self.usual_error_per_motion)
        self.initial_eyes = Eyes(model, self.layout).to(device)
        self.starts = _turns_and_zooms().to(device)

    def refined(self, start: Tensor, batch: Batch) -> Tensor:
        return start

    def ends_search(self, loss: float) -> bool:
        """With no localiser to come close first, a start that is merely not lost is not good enough."""
        return False

    def cannot_follow(self, spans: Sequence[Span]) -> bool:
        """A warp that is learned for a moving camera can lower the loss and still misplace a goal."""
        return camera_moves(spans)

    def view_shifted(self, *, measured: bool, adapted: bool) -> bool:
        """Only a corrector measures such a model's view."""
        return measured or adapted


class UnpreparedStack(Unprepared):
    """For a model that sees several frames, as TD-MPC does. Its latent holds speeds."""

    layout = "steadying"
    usual_error_per_motion = 0.15

    def __init__(self, model: Model, settings: LiveSettings, device: str) -> None:
        super().__init__(model, settings, device)
        self.span_steps = model.config.planner.horizon  # errors in speed add up, so beyond it good eyes look lost

    def taken_up(self, saved: Eyes) -> Eyes | None:
        """A fixed warp gets a steadier that has learned nothing yet."""
        if saved.layout != "fixed":
            return super().taken_up(saved)
        steadying = copy.deepcopy(self.initial_eyes)
        steadying.load_state_dict(steadying.state_dict() | saved.state_dict())
        return steadying

    def cannot_follow(self, spans: Sequence[Span]) -> bool:
        return False


def strategy_for(model: Model, settings: LiveSettings, device: str) -> Strategy:
    if model.preparation:
        table = model.preparation.table
        return (OnTable if table and has_grain(table) else Prepared)(model, model.preparation, settings, device)
    stacked = model.config.observation.frame_stack > 1
    return (UnpreparedStack if stacked else Unprepared)(model, settings, device)


def _turns_and_zooms() -> Tensor:
    turn_rad, zoom = torch.cartesian_prod(torch.tensor(TURNS_DEG).deg2rad(), torch.tensor(ZOOMS)).T
    cos = zoom * turn_rad.cos()
    sin = zoom * turn_rad.sin()
    zero = torch.zeros_like(zoom)
    one = torch.ones_like(zoom)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, one], -1).view(-1, 3, 3)
