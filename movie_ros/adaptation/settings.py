"""The methods by name, and their settings. Launch files read this without torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from movie_ros.core.errors import ConfigError, explained, look_up, require_known
from movie_ros.core.names import MAX_STEPS
from movie_ros.core.plugins import is_plugin, load_plugin
from movie_ros.core.settings import overridden
from movie_ros.core.specs import Spec
from movie_ros.model.config import PlannerConfig

PLANNER_PREFIX = "planner."
UpdatesPerStep = Annotated[int, Field(ge=0, le=10_000)]
BufferSize = Annotated[int, Field(ge=1, le=1_000_000)]
Factor = Annotated[float, Field(ge=0, le=1e6)]  # a learning rate, or the weight of a loss


class MovieSettings(Spec):
    """The defaults are those published for xArm."""

    updates_per_step: UpdatesPerStep = 32
    ramp_steps: int = Field(default=200, ge=0, le=MAX_STEPS)
    stn_count: int = Field(default=2, ge=0, le=4)
    stn_rate: Factor = 1e-5
    encoder_rate: Factor = 1e-6
    objective: Literal["dynamics", "inverse"] = "dynamics"
    inverse_rate: Factor = 1e-5
    dynamics_rate: Factor = 0.0  # the paper's ablation; only `eval` can hand dynamics to the planner
    buffer: BufferSize = 256
    batch: int = Field(default=32, ge=1, le=4096)


class LiveSettings(Spec):
    updates_per_step: UpdatesPerStep = 1
    warp_rate: Factor = 3e-3
    encoder_rate: Factor = 5e-5
    dynamics_weight: Factor = 1.0
    state_weight: Factor = 1.0
    search: bool = True  # try far-away starts when the localiser is lost
    buffer: BufferSize = 256
    batch: int = Field(default=8, ge=1, le=4096)


@dataclass(frozen=True)
class MethodEntry:
    defaults: Spec
    implementation: str  # module:Class


METHODS = {
    "none": MethodEntry(Spec(), "movie_ros.adaptation.method:Method"),
    "dm": MethodEntry(MovieSettings(stn_count=0), "movie_ros.adaptation.movie:Movie"),
    "idm": MethodEntry(MovieSettings(objective="inverse"), "movie_ros.adaptation.movie:Movie"),
    "movie": MethodEntry(MovieSettings(), "movie_ros.adaptation.movie:Movie"),
    "warm": MethodEntry(Spec(), "movie_ros.adaptation.warm:Warm"),
    "live": MethodEntry(LiveSettings(), "movie_ros.adaptation.live:Live"),
}


def method_entry(name: str) -> MethodEntry:
    if not is_plugin(name):
        return look_up("method", name, METHODS, also="or module:Class")
    settings_type = getattr(load_plugin("method", name), "Settings", None)
    if not (isinstance(settings_type, type) and issubclass(settings_type, Spec)):
        raise ConfigError(f"The method {name!r} must be a movie_ros.Method, and its Settings a movie_ros.Spec.")
    with explained(f"Each setting of {name!r} needs a default"):
        return MethodEntry(settings_type(), name)


@dataclass(frozen=True)
class RunSettings:
    method: Spec
    planner: PlannerConfig

    @property
    def tunes_dynamics(self) -> bool:
        return isinstance(self.method, MovieSettings) and self.method.dynamics_rate > 0

    def flattened(self) -> dict[str, JsonValue]:
        """With the keys that `resolve_settings` takes."""
        planner = {PLANNER_PREFIX + key: value for key, value in self.planner}
        return {**self.method.model_dump(), **planner}


def resolve_settings(method: str, planner: PlannerConfig, overrides: Mapping[str, object]) -> RunSettings:
    """Plain keys set the method, and `planner.` keys override the model's planner."""
    defaults = RunSettings(method_entry(method).defaults, planner)
    for key in overrides:
        require_known("setting", key, defaults.flattened())
    for_method = {key: value for key, value in overrides.items() if not key.startswith(PLANNER_PREFIX)}
    for_planner = {key.removeprefix(PLANNER_PREFIX): overrides[key] for key in overrides if key not in for_method}
    return RunSettings(
        overridden(defaults.method, for_method, "setting"), overridden(planner, for_planner, "planner setting")
    )
