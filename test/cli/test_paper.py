import csv
from statistics import fmean

import pytest

from movie_lab.cli.paper import paper
from movie_lab.papers.protocol import Protocol
from movie_lab.papers.tables import TABLES, TRAININGS, VARIANTS
from movie_ros import ConfigError
from movie_ros.recording.results import RunResult
from sim_bridge.tasks import TASKS
from support import assert_refused, run_command

pytestmark = pytest.mark.slow


def protocol_of(name, out, tasks=TASKS):
    table = TABLES[name]
    methods = [one for one in table.methods if one in VARIANTS | TRAININGS]
    return Protocol(table, list(tasks), methods, table.seeds, table.episodes, {}, {}, out)


def rows_of(path):
    return {(row["row"], row["method"]): row for row in csv.DictReader(path.read_text().splitlines())}


@pytest.mark.parametrize("name", [name for name in TABLES if name != "vigmo-ablations"])
def test_every_cell_but_ours_quotes_the_paper(name, tmp_path):
    entries = protocol_of(name, tmp_path, tasks=()).entries({})
    assert {(one.ours, one.paper is None, one.method == "live") for one in entries} <= {
        (None, False, False),
        (None, True, True),
    }


def test_the_first_table_has_the_published_protocol_and_means(tmp_path):
    quoted = {(one.row, one.method): one.paper for one in protocol_of("movie-1", tmp_path, ()).entries({})}
    assert quoted["DMControl, novel", "movie"] == pytest.approx(623.19, abs=0.02)
    assert quoted["xArm, fov", "none"] == pytest.approx(34)
    cells = protocol_of("movie-1", tmp_path).cells()
    assert len(cells) == 72 * 5 * 3
    assert {
        (cell.episodes, cell.variant) for cell in cells if cell.task == "adroit-pen" and "movie" in cell.variant
    } == {(20, "movie,encoder_rate=1e-7,updates_per_step=16,ramp_steps=100")}


def test_a_table_states_its_cost_and_runs_only_when_told_to(tmp_path):
    narrowed = ["bench", "paper", "movie-2", "--task=xarm-reach", "--method=none", "--episodes=2", "--out", tmp_path]
    asked = run_command(*narrowed)
    assert_refused(asked, "--yes")
    assert "hours on one core" in asked.stdout
    assert not list(tmp_path.iterdir())

    paper("movie-2", ["xarm-reach"], ["none"], episodes=2, out=tmp_path, jobs=1, yes=True)
    runs = [RunResult.model_validate_json(file.read_bytes()) for file in tmp_path.glob("cells/*/*/*.json")]
    rows = rows_of(tmp_path / "movie-2.csv")
    assert sorted(run.seed for run in runs) == [0, 1, 2]
    assert float(rows["xarm-reach", "none"]["ours"]) == pytest.approx(100 * fmean(run.score for run in runs), abs=0.01)
    assert (rows["xarm-push", "none"]["ours"], rows["xarm-push", "none"]["paper"]) == ("", "46.0")
    assert r"xarm-push & (46) & (45) & (60) & (48) &  \\" in (tmp_path / "movie-2.tex").read_text()


def test_vigmos_tables_train_their_models_once(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sim_bridge.tasks.dmcontrol.scene.CONTROL_STEPS", 16)
    tiny = ["steps=8", "seed_steps=8", "batch=2", "evaluation_episodes=1", "test_episodes=1"]
    options = {"task": ["cartpole-swingup"], "method": ["vigmo"], "seed": [0], "size": "reduced", "out": tmp_path}
    paper("vigmo-1", overrides=tiny, yes=True, **options)
    assert rows_of(tmp_path / "vigmo-1.csv")["cartpole-swingup, episodes_to_25", "vigmo"]["ours"] == "1000.0"
    capsys.readouterr()
    paper("vigmo-1", overrides=tiny, **options)
    assert "to run" not in capsys.readouterr().out
    with pytest.raises(ConfigError, match="other settings"):
        paper("vigmo-2", overrides=tiny[1:], **options)
