"""`live`'s state machine. After each transition the first rule that holds gives the next state.

    waiting -> steady -> recovering -> recovered
                             |
                             v
                       unrecoverable            any state <-> paused

The rules read only `Signs`, so any state can follow any other when the camera does something new.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from movie_ros.adaptation.guard import MIN_TRIALS
from movie_ros.core.reports import AdaptationState

IDLE = "The robot is idle, so learning is paused."
UNTRIED_VIEW = "The view has changed. The robot must move before anything shows whether it is understood."
NOT_THE_CAMERA = "The camera seems to be in its training place. Look for something in its way, or new objects or light."
UNFAMILIAR_SCENE = "The view is right, but the model predicts badly: the objects or the light may be new to it."


@dataclass(frozen=True)
class Signs:
    """What is known of the picture and of the published eyes."""

    pause_reason: str | None = None  # the picture is unfit to learn from
    mirror_advice: str | None = None  # the robot's motion is predicted well only in a flipped picture
    remount_advice: str | None = None  # several searches have failed
    corrected: bool = False  # a corrector has put the view back, and measured it to be so
    shifted: bool = False  # the camera is away from the training view
    at_home: bool = False  # it was measured not to be, so remounting it would not help
    view_untried: bool = False  # it has moved since the last trials
    trials: int = 0
    high_loss: bool = False
    idle: bool = False


@dataclass(frozen=True)
class Status:
    state: AdaptationState
    reason: str | None
    unfamiliar_scene: bool = False


@dataclass(frozen=True)
class Rule:
    state: AdaptationState
    holds: Callable[[Signs], bool]
    reason: str | None = None


BY_LOSS = (
    Rule("waiting", lambda signs: signs.trials == 0),
    Rule("recovering", lambda signs: signs.high_loss),
    Rule("steady", lambda signs: not signs.shifted),
    Rule("recovering", lambda signs: signs.view_untried, UNTRIED_VIEW),
    Rule("recovering", lambda signs: signs.trials < MIN_TRIALS),
    Rule("recovered", lambda signs: True),
)
# Behind a corrector the picture decides: a model from scant data errs as much for a new object as for a moved camera.
BY_PICTURE = (
    Rule("waiting", lambda signs: not signs.shifted and signs.trials == 0),
    Rule("steady", lambda signs: not signs.shifted),
    Rule("recovering", lambda signs: signs.trials < MIN_TRIALS),
    Rule("recovered", lambda signs: True),
)


def next_status(signs: Signs) -> Status:
    if signs.pause_reason:
        return Status("paused", signs.pause_reason)
    if signs.mirror_advice:
        return Status("unrecoverable", signs.mirror_advice)
    if signs.corrected and signs.high_loss:
        return Status(_first_status(BY_PICTURE, signs).state, UNFAMILIAR_SCENE, unfamiliar_scene=True)
    if signs.corrected:
        return _first_status(BY_PICTURE, signs)
    if signs.remount_advice:
        return Status("unrecoverable", NOT_THE_CAMERA if signs.at_home else signs.remount_advice)
    return _first_status(BY_LOSS, signs)


def _first_status(rules: Sequence[Rule], signs: Signs) -> Status:
    rule = next(rule for rule in rules if rule.holds(signs))
    return Status(rule.state, rule.reason or (IDLE if signs.idle else None))
