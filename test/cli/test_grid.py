import json
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

from movie_lab import sources
from movie_lab.grid import GridRun
from movie_lab.summary import grouped, paired_interval, table, wilson_interval
from movie_ros.recording.results import RunResult
from support import assert_refused, run_command

GRID = ["bench", "grid", "--task", "xarm-reach", "--shift", "novel", "--seed", 0, "--episodes", 2, "--backend", "torch"]


@pytest.mark.slow
def test_a_grid_resumes_and_gives_the_same_on_a_dask_cluster(tmp_path):
    def grid(folder, *more):
        done = run_command(*GRID, "--method", "none", "--out", tmp_path / folder, *more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def episodes(folder):
        return json.loads((tmp_path / folder / "xarm-reach/novel/none.0.json").read_text())["episodes"]

    assert "1 cells, 1 to run" in grid("local", "--jobs", 1)
    assert "2 cells, 1 to run" in grid("local", "--jobs", 2, "--method", "warm,planner.samples=64")
    assert (
        "| xarm-reach | novel | warm,planner.samples=64 | 2 | 100 (34 to 100) |"
        in (tmp_path / "local/table.md").read_text()
    )
    assert (tmp_path / "local/curves.png").read_bytes().startswith(b"\x89PNG")
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        grid("cluster", "--dask", cluster.scheduler_address)
    assert episodes("cluster") == episodes("local")
    assert "1 cells, 1 to run" in grid("local", "--jobs", 1, "--episodes", 1)
    assert len(episodes("local")) == 2
    assert (tmp_path / "local/xarm-reach/novel/1-episodes/none.0.json").exists()


def test_a_cell_is_finished_until_its_plug_in_or_our_code_changes(tmp_path, monkeypatch):
    def finished_in_a_new_process():
        sources._package_sha256.cache_clear()
        return cell.finished(tmp_path)

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_shift.py").write_text("import my_sizes, sim_bridge\nclass Mine(sim_bridge.Shift): ...")
    (tmp_path / "my_sizes.py").write_text("ANGLE_DEG = 1")
    cell = GridRun("xarm-reach", "my_shift:Mine", "none,planner.iterations=0", 0, 1, (), None, "torch")
    cell.run().save(cell.path(tmp_path))
    (tmp_path / "unrelated.py").touch()
    assert finished_in_a_new_process()
    with monkeypatch.context() as patch:
        read_bytes = Path.read_bytes
        patch.setattr(Path, "read_bytes", lambda file: read_bytes(file) + b"#" * (file.name == "mppi.py"))
        assert not finished_in_a_new_process()
    assert finished_in_a_new_process()
    (tmp_path / "my_sizes.py").write_text("ANGLE_DEG = 2")
    assert not finished_in_a_new_process()


def test_a_bad_cell_is_refused_before_any_runs(tmp_path):
    assert_refused(run_command(*GRID, "--method", "none", "--method", "live,rate=1", "--out", tmp_path), "warp_rate")
    assert not list(tmp_path.iterdir())


def test_one_return_is_shown_without_an_interval():
    file = Path(__file__).parents[2] / "results/dmcontrol/cheetah-run/novel/none.1000.json"
    run = RunResult.model_validate_json(file.read_bytes())
    del run.episodes[1:]
    text = table(grouped([("none", run), ("warm", run)]))
    assert f"| cheetah-run | novel | warm | 1 | {run.score:.0f} |  |  |" in text


def test_wilsons_interval_matches_newcombes_table():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@pytest.mark.parametrize(("win", "loss"), [(0.2, 0.1), (0.05, 0.05), (0.6, 0.02)])
def test_the_paired_interval_covers_the_truth_95_times_in_100(win, loss):
    draws = np.random.default_rng(0).multinomial(60, [win, loss, 1 - win - loss], size=3000)
    intervals = np.array([paired_interval(wins, losses, 60) for wins, losses, _ in draws])
    assert 0.93 < np.mean((intervals[:, 0] < win - loss) & (win - loss < intervals[:, 1])) < 0.985
