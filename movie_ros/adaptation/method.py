"""What the learner asks of an adaptation method."""

from typing import Any, ClassVar

import numpy as np

from movie_ros.adaptation.monitor import CorrectorReading
from movie_ros.core.pairing import Transition
from movie_ros.core.reports import AdaptationState
from movie_ros.core.specs import Spec
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model


class Method:
    """The base of every method. By itself it learns nothing, which is method `none`."""

    Settings: ClassVar[type[Spec]] = Spec  # read from a method that is named as module:Class

    # For the status.
    state: AdaptationState = "off"
    reason: str | None = None
    warning: str | None = None
    loss: float | None = None
    rollbacks = 0
    unfamiliar_scene = False

    # The learner keeps these up to date.
    correction: CorrectorReading | None = None  # of the corrector that the frames have been through, if there is one
    view_shifted: bool | None = None
    view_shift_px: float | None = None

    def __init__(self, model: Model, settings: Any, rng: np.random.Generator, device: str) -> None:
        self._proposal: Eyes | None = None

    def observe(self, transition: Transition) -> int:
        """Take in a transition, and return how many updates it is worth."""
        return 0

    def update(self) -> None:
        """Do one piece of learning."""

    def resume_from(self, eyes: Eyes) -> bool:
        """Carry on from a copy of saved or already applied eyes, and propose them. False if they do not suit."""
        return False

    def propose(self, eyes: Eyes) -> None:
        """Have the learner publish `eyes` as they are when it next looks."""
        self._proposal = eyes

    def take_proposal(self) -> Eyes | None:
        proposal = self._proposal
        self._proposal = None
        return proposal
