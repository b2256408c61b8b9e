"""The manual says what the result files say, and those were made by the models that ship."""

import json
import re
import shutil

import pytest

from movie_lab.experiments.__main__ import SETS
from movie_lab.figures import paper_tables
from movie_lab.figures.pages import filled, manual_pages, outdated_pages
from movie_lab.figures.provenance import outdated_results
from movie_lab.figures.runs import ROOT
from movie_ros.model.config import PlannerConfig
from movie_ros.training.online.recipe import online_recipe
from movie_ros.training.recipe import EpisodesRecipe, FastRecipe
from movie_ros.training.tabletop.recipe import DEFAULTS as TABLETOP_DEFAULTS
from sim_bridge.evaluation import EvalSettings

PAGES = pytest.mark.parametrize("page", manual_pages(), ids=lambda page: str(page.relative_to(ROOT)))


def test_every_table_is_that_of_its_result_files():
    assert [page.name for page, _ in outdated_pages()] == [], "Run scripts/measure."
    assert "99%" not in filled("<!-- headline_times -->\n99%\n<!-- end -->")


def test_every_result_was_made_by_a_model_that_ships():
    assert list(outdated_results(ROOT / "results", ROOT / "models")) == []


@pytest.mark.parametrize("change", [{"model_hash": "0" * 64}, {"settings": {"preparation_sha256": "0" * 64}}])
def test_a_result_of_another_model_is_found(change, tmp_path):
    shutil.copytree(ROOT / "results/controls", tmp_path / "controls")
    path = next(tmp_path.rglob("live.*.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    (finding,) = outdated_results(tmp_path, ROOT / "models")
    assert finding.startswith(str(path))


def test_a_task_that_gains_from_a_shift_counts_as_keeping_all_and_no_more():
    task = "cartpole-swingup"
    home = paper_tables.score(paper_tables.cells(), task, "none", "none")
    assert paper_tables.score(paper_tables.cells(), task, "moving", "live") > home
    assert paper_tables.retention([task], "live", ["moving"]) == 100


@PAGES
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], file


@PAGES
def test_each_measurement_that_it_names_can_be_run(page):
    named = " ".join(re.findall(r"scripts/measure ([a-z0-9_ ]+)", page.read_text())).split()
    assert set(named) <= set(SETS)


@pytest.mark.parametrize(
    ("headings", "prefix", "settings"),
    [
        (["Preparing", "Encoder and world"], "", EpisodesRecipe()),
        (["Preparing", "Encoder and world", "The fast recipe"], "", FastRecipe()),
        (["Preparing", "The published recipes"], "", online_recipe("tdmpc", "reduced", 100)),
        (["The planner"], "planner.", PlannerConfig()),
        (["Evaluation"], "eval.", EvalSettings()),
    ],
)
def test_every_setting_is_listed_with_its_default(headings, prefix, settings):
    sections = (ROOT / "docs/settings.md").read_text().split("\n## ")
    text = "".join(section for section in sections if section.startswith(tuple(headings)))
    listed = dict(re.findall(r"(?m)^\| `([\w.]+)` \| ([^|]*?) ?\|", text))
    for key, default in settings:
        assert listed[prefix + key] == ("" if default is None else str(default).lower()), key


def test_the_tabletop_recipes_own_defaults_are_listed():
    text = (ROOT / "docs/settings.md").read_text()
    for key, default in TABLETOP_DEFAULTS.items():
        assert re.search(rf"`{key}`.* {str(default).lower()}( \||\.)\n", text), key
