"""Adapts offline, from a bag."""

from collections.abc import Mapping
from pathlib import Path

from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory
from movie_ros.adaptation.settings import resolve_settings
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import claimed
from movie_ros.core.reports import AdaptationReport
from movie_ros.model.catalog import model_files
from movie_ros.model.folder import load_model
from movie_ros.planning.backends import resolve_device
from movie_ros.recording.bags import bag_files
from movie_ros.recording.playback import read_transitions
from movie_ros.runtimes.threads import one_thread


def adapt_from_bag(
    bag: Path,
    memory_file: Path,
    model_folder: Path,
    method: str,
    overrides: Mapping[str, object],
    namespace: str | None,
    seed: int,
    device: str,
) -> AdaptationReport:
    """Carries on from `memory_file` if it exists, and saves the result there."""
    model = load_model(model_folder)
    config = model.config
    settings = resolve_settings(method, config.planner, overrides)
    if settings.tunes_dynamics:
        raise ConfigError("Only the eyes are saved, so dynamics_rate works in `movie-ros eval` alone.")
    learner = Learner(model, method, settings.method, seed, resolve_device(device, settings.planner.precision))
    with claimed([memory_file], [*bag_files(bag), *model_files(model_folder)]), one_thread():
        memory = Memory(memory_file, learner)
        for transition in read_transitions(bag, config.observation, config.action, namespace):
            learner.learn_from(transition)
        packet = learner.take_packet()
        if packet is None:
            raise ConfigError(f"Method {method!r} gave no weights to save. Choose one that learns.")
        memory.keep(packet)
        if not memory.save():
            raise ConfigError("Learning diverged, so nothing was saved. Lower the method's rates.")
    return learner.report()
