"""Each published table as rows and columns of runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from movie_lab.papers.figures import domain_of, tasks_of
from sim_bridge.shifts import FOUR_SHIFTS
from sim_bridge.shifts.appearance import APPEARANCES, LEVELS

MOVIES_METHODS = ("dm", "idm", "movie")
COMPARED = ("none", *MOVIES_METHODS, "live")
DOMAINS = ("DMControl", "xArm", "Adroit")
# MoVie gives no angles for these. They are half and one and a half times its usual view.
STAND_INS = {
    "novel_easy": "pose:azimuth_deg=9,elevation_deg=6",
    "novel_hard": "pose:azimuth_deg=27,elevation_deg=18",
    "fov_small": "pose:fov_deg=37",
}
VARIANTS = {
    **{method: method for method in COMPARED},
    **{f"movie_{count}_stns": f"movie,stn_count={count}" for count in (1, 3, 4)},
    "idm_0_stns": "idm,stn_count=0",
    "movie_tuned_dynamics": "movie,dynamics_rate=1e-5",  # the paper gives no rate; this is its STNs'
}
# Where the published settings differ from the xArm's.
DOMAIN_SETTINGS = {
    "DMControl": {"encoder_rate": "1e-7"},
    "Adroit": {"encoder_rate": "1e-7", "updates_per_step": "16", "ramp_steps": "100"},
}
TRAININGS = {"tdmpc2": "off", "vigmo": "full", "const_aug": "const_aug", "conv": "conv", "curl": "curl"}
VIGMO_TRAINING_EPISODES = {"DMControl": 1000, "robosuite": 2000}


@dataclass(frozen=True)
class Row:
    """Its figure is the mean over its tasks."""

    label: str
    tasks: tuple[str, ...]
    setting: str  # a shift, `appearance`, or `episodes_to_PERCENT`


@dataclass(frozen=True)
class Table:
    title: str
    paper: str
    rows: Sequence[Row]
    methods: Sequence[str]  # those that are neither variants nor trainings are quoted only

    @property
    def seeds(self) -> list[int]:
        return list(range(3 if self.paper == "movie" else 5))

    @property
    def episodes(self) -> int:
        return 20 if self.paper == "movie" else 10


def shifts_of(task: str, setting: str) -> list[str]:
    if setting == "appearance":
        return list(LEVELS if domain_of(task) == "robosuite" else APPEARANCES)
    return [] if setting.startswith("episodes_to_") else [STAND_INS.get(setting, setting)]


def _by_task(tasks: Sequence[str], settings: Sequence[str]) -> list[Row]:
    return [
        Row(f"{task}, {setting}" if settings[1:] else task, (task,), setting) for task in tasks for setting in settings
    ]


def _in(domain: str) -> tuple[str, ...]:
    return tuple(task for task in tasks_of("movie") if domain_of(task) == domain)


_CHEETAH = ["cheetah-run"]
_FIVE = ["xarm-push", "xarm-hammer", "cup-catch", "finger-spin", "cheetah-run"]
_MODEL_FREE = ("DrQ-v2", "SVEA", "SGQN", "PIE-G", "PAD")
_VIGMOS = ("SVEA", "SGQN", "SRM", "PIE-G", "tdmpc2", "vigmo")
_EFFICIENCY = [f"episodes_to_{percent}" for percent in (25, 50, 75)]
_STN_COUNTS = ("dm", "movie_1_stns", "movie", "movie_3_stns", "movie_4_stns")
_AGGREGATES = [Row(f"{domain}, {shift}", _in(domain), shift) for shift in FOUR_SHIFTS for domain in DOMAINS]

TABLES = {
    "movie-1": Table("Means by domain", "movie", _AGGREGATES, COMPARED),
    **{
        f"movie-{number}": Table(f"Shift {shift}", "movie", _by_task(tasks_of("movie"), [shift]), COMPARED)
        for number, shift in enumerate(FOUR_SHIFTS, 2)
    },
    "movie-6": Table("Number of STNs", "movie", _by_task(_CHEETAH, FOUR_SHIFTS), _STN_COUNTS),
    "movie-7": Table("Size of the move", "movie", _by_task(_CHEETAH, ["novel_easy", "novel", "novel_hard"]), COMPARED),
    "movie-8": Table("IDM without STNs", "movie", _by_task(_FIVE, FOUR_SHIFTS), ("idm_0_stns", "idm")),
    "movie-9": Table("Fine-tuned dynamics", "movie", _by_task(_FIVE, FOUR_SHIFTS), ("movie_tuned_dynamics", "movie")),
    "movie-12": Table("Field of view", "movie", _by_task(_CHEETAH, ["fov_small", "fov"]), COMPARED),
    **{
        f"movie-{number}": Table(
            f"Other methods on {task}",
            "movie",
            _by_task([task], ["none", *FOUR_SHIFTS]),
            (*_MODEL_FREE, "movie", "live"),
        )
        for number, task in ((13, "cup-catch"), (14, "finger-spin"))
    },
    **{
        f"movie-{number}": Table(f"Training view, {domain}", "movie", _by_task(_in(domain), ["none"]), ["none"])
        for number, domain in enumerate(DOMAINS, 15)
    },
    "vigmo-1": Table("Sample efficiency", "vigmo", _by_task(tasks_of("vigmo"), _EFFICIENCY), _VIGMOS),
    "vigmo-2": Table("Appearance shifts", "vigmo", _by_task(tasks_of("vigmo"), ["appearance"]), _VIGMOS),
    "vigmo-ablations": Table(
        "Ablations, published only as plots",
        "vigmo",
        _by_task(["finger-spin", "cheetah-run", "walker-walk"], ["appearance", *_EFFICIENCY]),
        list(TRAININGS)[1:],
    ),
}
