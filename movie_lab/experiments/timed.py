"""The sets of figures that come from the real nodes or from real footage. Most need quiet cores."""

import os
import re
from functools import partial

from movie_lab.experiments.runner import Experiment
from movie_lab.experiments.simulated import PAIR
from sim_bridge.shifts import DEMO_KNOCK


def _footage() -> str:
    return os.environ.get("MOVIE_ROS_FOOTAGE", "footage")


def rehearsal(experiment: Experiment) -> None:
    from sim_bridge.standin.rehearsal import standin_cell

    rehearse = partial(experiment.rehearse, seed=1000)

    def cell(name: str, text: str) -> str:
        path = experiment.scratch / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return f"cell:={path}"

    usual = standin_cell("xarm").read_text("utf-8")
    rehearse("arm", "--faults", shift=DEMO_KNOCK)
    rehearse("relayed_arm", shift=DEMO_KNOCK, controller="humble_relay")
    rehearse("jazzy_arm", shift=DEMO_KNOCK, controller="jazzy")
    rehearse("sdk_arm", shift=DEMO_KNOCK, controller="sdk")
    rehearse("slow_arm", cell("slow_arm", re.sub("speed_m_s: .*", "speed_m_s: 0.1", usual)), shift=DEMO_KNOCK)
    rehearse("held_arm", cell("held_arm", usual + "safety:\n  when_view_shifted: hold\n"), shift=DEMO_KNOCK)
    rehearse("ur5e", shift=DEMO_KNOCK, arm="ur5e")
    rehearse("fr3", shift=DEMO_KNOCK, arm="fr3")
    rehearse("pick_place", task="xarm-pick-place", shift=DEMO_KNOCK)
    grasping = standin_cell("xarm-pick-place").read_text("utf-8")
    sensors = "camera:\n  depth_topic: /depth/image_raw\n  joints_topic: /xarm/joint_states\n"
    in_3d = cell("pick_place_in_3d", grasping.replace("camera:\n", sensors))
    rehearse("pick_place_in_3d", in_3d, task="xarm-pick-place", shift=DEMO_KNOCK)
    rehearse("hand", "--faults", task="adroit-door", shift="novel", seed=1001)
    rehearse("jazzy_hand", task="adroit-door", shift="novel", controller="jazzy", seed=1001)


def realtime(experiment: Experiment) -> None:
    for task in PAIR:
        for name, shift in {"moving": "moving", "pose": DEMO_KNOCK}.items():
            out = experiment.results / task / name / "live.0.json"
            arguments = f"task:={task}", f"shift:={shift}", "reference:=none", "port:=0", f"out:={out}"
            experiment.run("launch", "sim.launch.py", *arguments)


def backlog(experiment: Experiment) -> None:
    from movie_lab.experiments.camera_backlog import save_backlog_figures

    save_backlog_figures(experiment.results_file)


def faults(experiment: Experiment) -> None:
    experiment.run("bench", "faults", out=experiment.results_file)


def soak(experiment: Experiment) -> None:
    experiment.run("bench", "soak", "reference:=none", out=experiment.results_file)


def speed(experiment: Experiment) -> None:
    tasks = ("xarm-push", "adroit-door")
    experiment.run("bench", "speed", only="model", task=tasks, steps=5000, out=experiment.results_file)


def view(experiment: Experiment) -> None:
    experiment.run("bench", "view", _footage(), out=experiment.results_file)


def view_lab(experiment: Experiment) -> None:
    experiment.run("bench", "view", _footage(), lab=experiment.scratch, out=experiment.results_file)


def view_speed(experiment: Experiment) -> None:
    experiment.run("bench", "speed", only="corrector", footage=_footage(), out=experiment.results_file)


SETS = (rehearsal, realtime, backlog, faults, soak, speed, view, view_lab, view_speed)
