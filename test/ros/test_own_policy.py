"""Someone else's policy through the launch files."""

import pytest

from movie_ros.recording.results import RunResult
from movie_ros.view.reference import save_reference
from sim_bridge import evaluate
from sim_bridge.references import record_reference
from sim_bridge.tasks import is_installed
from support import run_command

import harness  # noqa: F401  # isort: skip

TASK = "metaworld-button-press"
TURN = "pose:pan_deg=5,roll_deg=90"


@pytest.mark.slow
@pytest.mark.skipif(not is_installed(TASK), reason="needs the [metaworld] extra")
def test_a_turned_clone_succeeds_behind_the_corrector_as_it_does_in_eval(tmp_path):
    save_reference(record_reference(TASK), tmp_path / "home")
    arguments = {"task": TASK, "shift": TURN, "episodes": 2, "reference": tmp_path / "home"}
    words = arguments | {"clock": "lockstep", "port": 0, "out": tmp_path / "out.json"}
    done = run_command("launch", "sim.launch.py", *(f"{name}:={value}" for name, value in words.items()))
    assert done.returncode == 0, done.stderr
    launched = RunResult.load(tmp_path / "out.json")
    offline = evaluate(**arguments)
    assert (launched.score, launched.model_hash) == (1, offline.model_hash)
    assert [one.steps for one in launched.episodes] == [one.steps for one in offline.episodes]
    assert evaluate(TASK, shift=TURN, episodes=2).score == 0
