"""What the learner asks of an adaptation method."""

import numpy as np

from movie_ros.core.pairing import Transition
from movie_ros.core.reports import AdaptationState
from movie_ros.core.specs import Spec
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model


class Method:
    """By default a method learns nothing."""

    state: AdaptationState = "off"
    loss: float | None = None

    def __init__(self, model: Model, settings: Spec, rng: np.random.Generator, device: str) -> None:
        self._proposal: Eyes | None = None

    def observe(self, transition: Transition) -> int:
        """Take in a transition, and return how many updates it is worth."""
        return 0

    def update(self) -> None:
        """Do one piece of learning."""

    def resume_from(self, eyes: Eyes) -> None:
        """Carry on from the eyes that the policy is already using."""

    def take_proposal(self) -> Eyes | None:
        """Eyes that the policy should now use, once."""
        proposal, self._proposal = self._proposal, None
        return proposal


class NoAdaptation(Method):
    """The policy keeps the eyes it has."""
