"""The sets of figures that come from `eval`'s loop. Each function fills the folder of `results/` that has its name."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from movie_lab.experiments.pixel_runs import FINGER, PENDULUM
from movie_lab.experiments.runner import Experiment
from movie_lab.experiments.views import FAR_POSES, RANDOM_POSES, TRAVELS, TURNS, TURNS_OUT_OF_SIGHT
from movie_lab.papers.figures import SUITE_TASKS
from movie_lab.papers.tables import STAND_INS
from movie_lab.remaking.products import ROBOSUITE_PYTHON
from movie_ros.core.files import write_atomically
from sim_bridge.shifts import DEMO_KNOCK, FOUR_SHIFTS
from sim_bridge.shifts.appearance import APPEARANCES, LEVELS

PAIR = ("xarm-reach", "xarm-push")
OTHER_ROBOTS = ("xarm-peg-in-box", "xarm-hammer", "adroit-door", "adroit-hammer", "adroit-pen")
HOME_AND_FOUR = ("none", *FOUR_SHIFTS)
ALL_TURNS = ("none", *TURNS, *TURNS_OUT_OF_SIGHT, *TRAVELS)
PLAIN_REACH = {"task": "xarm-reach", "model": "xarm-reach=models/plain/xarm-reach"}
PLAIN_PUSH = {"task": "xarm-push", "model": "xarm-push=models/plain/xarm-push"}
PLAIN_PAIR = {"task": PAIR, "model": (PLAIN_REACH["model"], PLAIN_PUSH["model"])}
TUNED_MOVIE = "movie,updates_per_step=1,batch=4,stn_rate=1e-3"
PUBLISHED_MOVIE = "movie,encoder_rate=1e-7"  # as for DMControl
VIGMO_TASK = "finger-spin"
VIGMO_TRAINING = (
    "steps=40000",
    "bfloat16=true",
    "seed_steps=2500",
    "cooling_steps=4000",
    "evaluate_every_steps=2500",
    "evaluation_episodes=2",
    "test_episodes=10",
)
SEARCH_ONLY = "live,warp_rate=0,encoder_rate=0"
GRADIENTS_ONLY = "live,search=false"
FROM_EPISODES = ("tabletop=false", "encoder_updates=4000", "localiser_updates=1000")


def _grid(experiment: Experiment, models: dict[str, str] | dict[str, tuple[str, str]], **options: object) -> None:
    experiment.grid("", **models, **options)


def shifts(experiment: Experiment) -> None:
    experiment.grid(task=PAIR, shift=(*HOME_AND_FOUR, DEMO_KNOCK))


def controls(experiment: Experiment) -> None:
    methods = ("none", "warm", SEARCH_ONLY, GRADIENTS_ONLY, "live")
    experiment.grid(task=PAIR, shift=DEMO_KNOCK, method=methods, seed=1000)


def poses(experiment: Experiment) -> None:
    experiment.grid(task=PAIR, shift=RANDOM_POSES, method="live")


def far(experiment: Experiment) -> None:
    experiment.grid(task=PAIR, shift=FAR_POSES, method=("warm", "live"))


def far_unadapted(experiment: Experiment) -> None:
    experiment.grid(task=PAIR, shift=FAR_POSES, method="none", seed=0)


def ablations(experiment: Experiment) -> None:
    changes = ("dynamics_weight=0", "state_weight=0", "search=false", "encoder_rate=0")
    experiment.grid(task=PAIR, shift=DEMO_KNOCK, method=[f"live,{change}" for change in changes], seed=0)


def distractions(experiment: Experiment) -> None:
    experiment.grid(task=PAIR, shift=("occluder", "clutter", "daylight"), method=("none", "live"), seed=0)


def unchanged(experiment: Experiment) -> None:
    experiment.grid(task=PAIR, shift="none", method=("none", "live"), episodes=200, seed=0)


def knocks(experiment: Experiment) -> None:
    events = (f"1:{DEMO_KNOCK}", "4:pose:azimuth_deg=-35,roll_deg=-50", "7:none")
    experiment.grid(task=PAIR, shift="none", method="live", episodes=10, seed=list(range(15)), shift_at=events)


def plain(experiment: Experiment) -> None:
    _grid(experiment, PLAIN_PAIR, shift=HOME_AND_FOUR, method=("none", "live"))


def movie_tuning(experiment: Experiment) -> None:
    one_update = "movie,updates_per_step=1,batch=4"
    methods = [f"{one_update},stn_rate={rate}" for rate in ("1e-5", "1e-4", "1e-3")]
    methods += [f"{one_update},stn_rate=1e-4,encoder_rate={rate}" for rate in ("1e-5", "1e-4")]
    methods.append("movie,updates_per_step=2,batch=2,stn_rate=1e-4")
    _grid(experiment, PLAIN_PAIR, shift="fov", method=methods, episodes=10, seed=100)


def movie(experiment: Experiment) -> None:
    _grid(experiment, PLAIN_PAIR, shift=FOUR_SHIFTS, method=TUNED_MOVIE)


def movie_in_full(experiment: Experiment) -> None:
    _grid(experiment, PLAIN_REACH, shift=("fov", "moving"), method=("none", "movie", "live"), episodes=5, seed=0)


def movie_from_pixels(experiment: Experiment) -> None:
    for runs in (FINGER, PENDULUM):
        experiment.grid("uncorrected", shift=HOME_AND_FOUR, method=("none", "live"), **runs.cells)
        experiment.grid("uncorrected", shift=FOUR_SHIFTS, method=list(runs.methods.values()), **runs.cells)
        experiment.grid("corrected", shift=FOUR_SHIFTS, method="live", reference=(), **runs.cells)


def movie_collapse(experiment: Experiment) -> None:
    cells = FINGER.cells | {"shift": "shaking"}
    seeds = [FINGER.seed + number for number in range(6)]
    experiment.grid("seeds", method=("none", FINGER.methods["movie"], "live"), **cells | {"seed": seeds})
    experiment.grid("published", method=PUBLISHED_MOVIE, **cells | {"episodes": 1})


def _refitted_pendulum() -> Path:
    from movie_lab.experiments.refit import save_refitted

    owner = Experiment(refitted_dynamics.__name__)
    model = owner.scratch / PENDULUM.task
    if not model.is_dir():
        errors = save_refitted(PENDULUM.model, model)
        write_atomically(owner.results_file, json.dumps(errors).encode())
    return model


def zoom_loss(experiment: Experiment) -> None:
    from movie_lab.experiments.zoom_loss import SHARES_SHOWN, losses_by_zoom

    models = {f"`{runs.task}`": runs.model for runs in (FINGER, PENDULUM)}
    models[f"`{PENDULUM.task}`, refitted"] = _refitted_pendulum()
    losses = {name: losses_by_zoom(folder, episodes=5, steps=250) for name, folder in models.items()}
    write_atomically(experiment.results_file, json.dumps({"shares_shown": SHARES_SHOWN, "losses": losses}).encode())


def refitted_dynamics(experiment: Experiment) -> None:
    cells = PENDULUM.cells | {"model": f"{PENDULUM.task}={_refitted_pendulum()}"}
    experiment.grid("", shift=HOME_AND_FOUR, method="none", **cells)
    experiment.grid("", shift=FOUR_SHIFTS, method=(PENDULUM.methods["movie"], "live"), **cells)


def rivals(experiment: Experiment) -> None:
    """Each batch is as large as `live`'s share of the time allows. `dm` has no STNs, and so four times as many."""
    groups = ("dmcontrol", 2, ["cheetah-run"]), ("robots", 4, ["xarm-hammer", "adroit-door"])
    for subfolder, batch, tasks in groups:
        batches = {"dm": 4 * batch, "idm": batch, "movie": batch}
        methods = [f"{method},updates_per_step=1,batch={size}" for method, size in batches.items()]
        experiment.grid(subfolder, task=tasks, shift=FOUR_SHIFTS, method=methods, episodes=10, seed=1000)


def movie_ablations(experiment: Experiment) -> None:
    def grid(**options: object) -> None:
        _grid(experiment, PLAIN_PUSH, episodes=10, **options)

    grid(shift=("novel", "fov"), method=("none", "live", *(f"{TUNED_MOVIE},stn_count={count}" for count in range(5))))
    grid(shift=("novel", "fov"), method=f"{TUNED_MOVIE},dynamics_rate=1e-5", backend="torch")
    grid(shift=list(STAND_INS.values()), method=("none", TUNED_MOVIE, "live"))


def _home_and_four(experiment: Experiment, tasks: Sequence[str]) -> None:
    experiment.grid(task=tasks, shift="none", method="none", seed=1000)
    experiment.grid(task=tasks, shift=FOUR_SHIFTS, seed=1000)


def tasks(experiment: Experiment) -> None:
    _home_and_four(experiment, (*PAIR, *OTHER_ROBOTS))


def pen(experiment: Experiment) -> None:
    """Its starts differ so much that 50 episodes give only a rough score."""
    for subfolder, method in {"seeing": "none", "frozen": "none,eval.frozen_image=true"}.items():
        experiment.grid(subfolder, task="adroit-pen", shift="none", method=method, episodes=300, seed=1000)


def pick_place(experiment: Experiment) -> None:
    cells = {"task": "xarm-pick-place", "shift": (*HOME_AND_FOUR, DEMO_KNOCK), "seed": 1000}
    experiment.grid("uncorrected", method="none", **cells)
    experiment.grid("corrected", method="live", reference=(), **cells)


def dmcontrol(experiment: Experiment) -> None:
    _home_and_four(experiment, SUITE_TASKS)


def appearance(experiment: Experiment) -> None:
    from movie_lab.experiments.twin import twin

    three = ("finger-spin", "reacher-easy", "walker-walk")
    longer = {"walker-walk": {"encoder_updates": 16000}}
    for vigmo, tasks in {"off": three, "full": three, "conv": three[:1], "curl": three[:1]}.items():
        models = [f"{task}={twin(task, vigmo, longer.get(task, {}))}" for task in tasks]
        experiment.grid(
            vigmo, task=tasks, model=models, shift=("none", *APPEARANCES), method="none", episodes=4, seed=1000
        )


def vigmo_from_pixels(experiment: Experiment) -> None:
    cells = {"task": VIGMO_TASK, "shift": ("none", *APPEARANCES), "method": "none", "episodes": 4, "seed": 1001}
    for vigmo in ("off", "full", "const_aug", "mixing_only"):
        settings = (*VIGMO_TRAINING, f"vigmo={vigmo}")
        model = experiment.train(vigmo, task=VIGMO_TASK, recipe="vigmo", size="reduced", set=settings)
        experiment.grid(vigmo, model=f"{VIGMO_TASK}={model}", **cells)


def combined(experiment: Experiment) -> None:
    both = ("none", "novel+light_color_hard", "moving+light_color_hard")
    cells = {"task": "xarm-push", "shift": both, "method": ("none", "live"), "episodes": 40, "seed": 1001}
    experiment.grid("off", **cells)
    experiment.grid("full", model="xarm-push=models/any_light/xarm-push", **cells)


def robosuite(experiment: Experiment) -> None:
    subprocess.run(["scripts/setup_robosuite"], check=True)
    experiment = replace(experiment, python=str(ROBOSUITE_PYTHON))
    for task, seed in {"robosuite-lift": 1000, "robosuite-door": 1001}.items():
        cells = {"task": task, "method": "none", "seed": seed}
        experiment.grid("", shift="none", **cells)
        experiment.grid("", shift=list(LEVELS), episodes=10, **cells)


def recipes(experiment: Experiment) -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, ["examples", os.environ.get("PYTHONPATH")]))
    task = "gantry:Gantry"
    teacher = experiment.train("tdmpc", task=task)
    experiment.train("tdmpc2", task=task, recipe="tdmpc2")
    shown = experiment.collect("shown", task=task, model=teacher, episodes=5)
    experiment.train("modem", task=task, recipe="modem", data=shown)


def recorded(experiment: Experiment) -> None:
    episodes = experiment.collect("episodes", task="xarm-reach", episodes=300)
    model = experiment.train("model", data=episodes, set=FROM_EPISODES)
    experiment.grid(task="xarm-reach", model=f"xarm-reach={model}", shift="none", method="none", episodes=50, seed=0)


def shortcuts(experiment: Experiment) -> None:
    from movie_lab.experiments.widen import save_widened

    model = experiment.scratch / "paper-size"
    if not model.is_dir():
        save_widened(model)
    methods = ("none,planner.precision=int8,planner.scored_share=0.45", "none")
    experiment.grid(task="xarm-push", model=f"xarm-push={model}", shift="none", method=methods, seed=0)


def turned(experiment: Experiment) -> None:
    _grid(experiment, PLAIN_PUSH, shift=ALL_TURNS, method=("none", "live"), seed=1000)


def turned_corrected(experiment: Experiment) -> None:
    reference = _push_reference(experiment)
    _grid(experiment, PLAIN_PUSH, shift=ALL_TURNS, method="none", seed=(1000, 1001), reference=reference)


def shifts_corrected(experiment: Experiment) -> None:
    reference = _push_reference(experiment)
    experiment.grid(task="xarm-push", shift=(*FOUR_SHIFTS, DEMO_KNOCK), method="live", seed=1000, reference=reference)


def _push_reference(experiment: Experiment) -> str:
    folder = experiment.scratch / "reference"
    experiment.run("reference", "--overwrite", task="xarm-push", out=folder)
    return f"xarm-push={folder}"


def monitor(experiment: Experiment) -> None:
    from movie_lab.experiments.view_monitor import save_monitor_figures

    save_monitor_figures(experiment.results_file, [*FOUR_SHIFTS, DEMO_KNOCK, *RANDOM_POSES])


def pictures(experiment: Experiment) -> None:
    from movie_lab.figures.pictures import ADAPTATION, save_pictures

    if not ADAPTATION.exists():
        out = Path("out/features.json")
        experiment.run(
            "eval", task="xarm-push", shift=DEMO_KNOCK, episodes=5, reference="none", memory=ADAPTATION, out=out
        )
    save_pictures()


SETS = (
    shifts,
    controls,
    poses,
    far,
    far_unadapted,
    ablations,
    distractions,
    unchanged,
    knocks,
    plain,
    movie_tuning,
    movie,
    movie_in_full,
    movie_from_pixels,
    movie_collapse,
    zoom_loss,
    refitted_dynamics,
    rivals,
    movie_ablations,
    tasks,
    pen,
    pick_place,
    dmcontrol,
    appearance,
    vigmo_from_pixels,
    combined,
    robosuite,
    recipes,
    recorded,
    shortcuts,
    turned,
    turned_corrected,
    shifts_corrected,
    monitor,
    pictures,
)
