"""Other makers' arms, grasping and keep-out zones, through the real nodes. Timeouts are long, for a busy machine."""

import numpy as np
import pytest

from harness import messages
from movie_lab.operator.demonstrating import Spell, demonstrate
from movie_ros.core.errors import RobotError
from movie_ros.model.catalog import shipped_models
from movie_ros.recording.delay import measured_delay_steps
from movie_ros.recording.episodes import describe, read_episodes
from sim_bridge.standin.rehearsal import rehearsing, standin_cell
from sim_bridge.tasks.xarm.pick_place import GRIPPED_OPENING

pytestmark = pytest.mark.slow


def patient_cell(folder, task, arm, old="", new=""):
    text = standin_cell(task, arm).read_text()
    assert old in text
    (folder / "cell.yaml").write_text(text.replace(old, new) + "safety:\n  timeout_s: 2\n")
    return folder / "cell.yaml"


def reaching(cell):
    return {"task": "xarm-reach", "cell": str(cell), "port": 0, "backend": "torch", "method": "none", "step_limit": 75}


def tool_places_m(operator):
    places_m = []
    operator.observer.subscribe(messages.ROBOT_STATE, lambda state: places_m.append(state.position[:2]))
    return places_m


@pytest.mark.parametrize(("arm", "driver"), [("ur5e", "servo"), ("fr3", "trajectory")])
def test_another_make_is_driven_by_its_own_description_and_stops_when_its_controller_does(arm, driver, tmp_path):
    cell = patient_cell(tmp_path, "xarm-reach", arm, "driver: trajectory", f"driver: {driver}")
    with rehearsing(reaching(cell), arm=arm) as operator:
        places_m = tool_places_m(operator)
        operator.run_job()
        assert operator.faults == []
        assert np.ptp(places_m, axis=0).max() > 0.05
        operator.call("standin/deactivate_controller")
        operator.call("robot/home")
        operator.wait(lambda: operator.robot.fault, "a fault")
        assert "commanded but not moving" in operator.robot.fault


def test_kinematics_that_disagree_with_the_drivers_tool_pose_are_refused(tmp_path):
    cell = patient_cell(tmp_path, "xarm-reach", "ur5e", "tool_link: tool0", "tool_link: wrist_2_link")
    with rehearsing(reaching(cell), arm="ur5e") as operator:
        operator.wait(lambda: operator.robot and "from where the URDF" in (operator.robot.hazard or ""), "the verdict")
        with pytest.raises(RobotError, match="/tcp_pose_broadcaster/pose has the tool"):
            operator.call("robot/enable")


def test_a_zone_that_is_set_while_it_runs_is_kept_out_of_and_planned_round(tmp_path):
    zone_m = 0.33, 0.0, 0.04
    with rehearsing(reaching(patient_cell(tmp_path, "xarm-reach", "xarm7"))) as operator:
        operator.go_home()
        with pytest.raises(RobotError, match="x, y and radius"):
            operator.keep_out([0.3, 0.1])
        operator.keep_out(zone_m)
        places_m = tool_places_m(operator)
        assert any([operator.run_job() for _ in range(3)])  # noqa: C419
    assert 0.035 < np.linalg.norm(np.subtract(places_m, zone_m[:2]), axis=1).min() < 0.07


def episodes_in(folder):
    description = describe(folder)
    return description, read_episodes(folder, description.observation, description.action, marked=True)


def test_a_person_at_the_gamepad_closes_the_gripper_on_the_cube_and_the_lag_is_measured(tmp_path):
    cell = patient_cell(tmp_path, "xarm-pick-place", "xarm7")
    demonstrate(Spell("xarm-pick-place", minutes=0.5, cell=cell), tmp_path / "episodes")
    description, episodes = episodes_in(tmp_path / "episodes")
    _, _, heights_m, openings = np.concatenate([episode.robot_states for episode in episodes]).T
    assert description.observation.state_names[-1] == "gripper"
    assert openings[0] == pytest.approx(1, abs=0.02)  # later, a finger that lands on the cube is forced wider
    gripping = np.abs(openings - GRIPPED_OPENING) < 0.07  # the fingers sink in a little
    assert np.count_nonzero(gripping & (heights_m > 0.05)) > 20
    assert 2 <= measured_delay_steps(tmp_path / "episodes", description.action) <= 10


def test_a_models_jobs_join_the_episodes_with_the_persons_marks(tmp_path):
    cell = patient_cell(tmp_path, "xarm-reach", "xarm7")
    spell = Spell("xarm-reach", minutes=0.3, model=shipped_models()["xarm-reach"], cell=cell)
    done = demonstrate(spell, tmp_path / "episodes")
    _, episodes = episodes_in(tmp_path / "episodes")
    assert 0 < sum(episode.success[-1] for episode in episodes) <= done.solved + 1
