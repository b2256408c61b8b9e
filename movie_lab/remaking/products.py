"""The kinds of thing that we ship, and the commands that make each. Paths are from the repository's root."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from movie_lab.teachers.recipes import DAPG, LEARNED, RECIPES
from movie_ros.model.catalog import BACKBONE_FILE, PREPARATION_FILE, REFERENCE_FOLDER
from sim_bridge.tasks import TASKS

MODELS = Path("models")
TEACHERS = Path("movie_lab/teachers/dmcontrol")
DAPG_POLICIES = Path("out/dapg")
ROBOSUITE_PYTHON = Path(".venv/robosuite/bin/python")
BOLDER_MISREADING_SCALE = 0.6

Command = tuple[object, ...]  # a module to run, and its arguments


def _teacher_file(task: str) -> Path:
    return TEACHERS / f"{task}.npz"


@dataclass(frozen=True)
class Product(ABC):
    task: str
    with_reference: bool = field(default=True, kw_only=True)  # if training has made one

    @property
    @abstractmethod
    def shipped(self) -> Path: ...

    @property
    def name(self) -> str:
        return self.shipped.relative_to(MODELS).with_suffix("").as_posix()

    @property
    def python(self) -> Path:
        """The one that runs its commands."""
        in_robosuite = self.task in TASKS and TASKS[self.task].package == "robosuite"
        return ROBOSUITE_PYTHON if in_robosuite else Path(sys.executable)

    def inputs(self) -> list[Path]:
        """The shipped files that it is made from."""
        return []

    def supplied(self) -> list[Path]:
        """The files that it is made from and that are not ours to ship."""
        return []

    def leftovers(self, out: Path) -> list[Path]:
        """The folders that its first command cannot resume from."""
        return []

    @abstractmethod
    def commands(self, out: Path) -> list[Command]:
        """They make `out`, and may keep files beside it. One that was killed can be run again."""


@dataclass(frozen=True)
class Teacher(Product):
    ddpg_updates: int
    ppo_rounds: int = 0
    parent: str = ""  # the task whose teacher it starts from
    bolder_rounds: int = 0  # of more PPO, with its states less misread

    @property
    def shipped(self) -> Path:
        return _teacher_file(self.task)

    @property
    def name(self) -> str:
        return f"teachers/{self.task}"

    def inputs(self) -> list[Path]:
        return [_teacher_file(self.parent)] if self.parent else []

    def commands(self, out: Path) -> list[Command]:
        start = ("--start-from", self.parent) if self.parent else ()
        ddpg = ("movie_lab.teachers.train", self.task, self.ddpg_updates, *start)
        if not self.ppo_rounds:
            return [(*ddpg, "--out", out)]
        rough = out.with_name("unpolished.npz")
        ppo = ("movie_lab.teachers.polish", self.task)
        polished = out.with_name("careful.npz") if self.bolder_rounds else out
        commands = [(*ddpg, "--out", rough), (*ppo, self.ppo_rounds, "--source", rough, "--out", polished)]
        if self.bolder_rounds:
            scale = f"--misreading-scale={BOLDER_MISREADING_SCALE}"
            commands.append((*ppo, self.bolder_rounds, "--source", polished, "--out", out, scale))
        return commands


@dataclass(frozen=True)
class Trained(Product):
    """By `movie-ros train`."""

    settings: Mapping[str, object] = field(default_factory=dict)
    parent: str = ""  # the task whose model it starts from
    recipe: str = "fast"
    size: str = ""
    subfolder: str = ""  # of those that are not their task's own
    tuning_rounds: int = 0  # of the pen's teacher

    @property
    def shipped(self) -> Path:
        return MODELS / self.subfolder / self.task

    def inputs(self) -> list[Path]:
        files = [MODELS / self.parent / name for name in (BACKBONE_FILE, PREPARATION_FILE) if self.parent]
        if self.recipe == "fast" and RECIPES[self.task].teacher == LEARNED:
            files.append(_teacher_file(self.task))
        return files

    def supplied(self) -> list[Path]:
        needs_dapg = self.recipe == "fast" and RECIPES[self.task].teacher == DAPG
        return [DAPG_POLICIES / f"{self.task.removeprefix('adroit-')}.npz"] if needs_dapg else []

    def all_settings(self) -> dict[str, object]:
        """With the task's own, so that a change to those makes a new recipe too."""
        return {**(RECIPES[self.task].settings if self.recipe == "fast" else {}), **self.settings}

    def commands(self, out: Path) -> list[Command]:
        options = [f"--task={self.task}", f"--recipe={self.recipe}", "--device=cpu", f"--out={out}", "--overwrite"]
        if self.size:
            options.append(f"--size={self.size}")
        if self.parent:
            options.append(f"--start-from={MODELS / self.parent}")
        options += [f"--set={key}={value}" for key, value in self.all_settings().items()]
        if self.tuning_rounds:
            tuned = out.with_name("tuned.npz")
            tuning = ("movie_lab.teachers.tune_pen", *self.supplied(), tuned, f"--rounds={self.tuning_rounds}")
            return [tuning, ("movie_ros", "train", *options, f"--teacher={tuned}")]
        return [("movie_ros", "train", *options, *(f"--teacher={file}" for file in self.supplied()))]


@dataclass(frozen=True)
class FromEpisodes(Product):
    """As a user makes a model of their own cell: from its teacher's recorded episodes, with a reference in 3D."""

    episodes: int

    @property
    def shipped(self) -> Path:
        return MODELS / self.task

    def leftovers(self, out: Path) -> list[Path]:
        return [out.with_name("episodes")]  # `collect` would add to them

    def commands(self, out: Path) -> list[Command]:
        (data,) = self.leftovers(out)
        task = f"--task={self.task}"
        return [
            ("movie_ros", "collect", task, f"--episodes={self.episodes}", f"--out={data}"),
            ("movie_ros", "train", task, f"--data={data}", "--device=cpu", f"--out={out}", "--overwrite"),
            ("movie_ros", "reference", task, "--sensor=rgbd", f"--out={out / REFERENCE_FOLDER}", "--overwrite"),
        ]


@dataclass(frozen=True)
class Clone(Product):
    @property
    def shipped(self) -> Path:
        return MODELS / "clones" / f"{self.task}.onnx"

    def commands(self, out: Path) -> list[Command]:
        return [("movie_lab.clones.convolutional", self.task, out)]
