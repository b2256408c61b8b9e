"""The results of a simulation that may never end."""

import tracemalloc
from contextlib import closing

import pytest

from movie_ros import ConfigError
from movie_ros.recording.results import EpisodeResult, RunResult
from sim_bridge.run_log import RunLog


def new_result():
    return RunResult(task="xarm-reach", shift="none", method="live", seed=0, model_hash="", settings={})


def episode(number):
    return EpisodeResult(shift="növel", steps=50, total_reward=number / 4, success=number % 2)


def test_its_file_is_that_of_a_whole_result_even_after_a_failed_save(tmp_path):
    whole, folder = new_result(), tmp_path / "results"
    folder.touch()
    with closing(RunLog(new_result(), folder / "log.json")) as log:
        for number in range(3):
            whole.episodes.append(episode(number))
            assert log.add(episode(number)) == whole.progress_line()
            if not number:
                with pytest.raises(ConfigError, match="Cannot write"):
                    log.save()
                folder.unlink()
        log.save()
    whole.save(folder / "whole.json")
    assert (folder / "log.json").read_bytes() == (folder / "whole.json").read_bytes()


@pytest.mark.parametrize("saved", [False, True])
def test_memory_does_not_grow_with_the_episodes(tmp_path, saved):
    with closing(RunLog(new_result(), tmp_path / "log.json" if saved else None)) as log:
        tracemalloc.start()
        for number in range(1, 4001):
            log.add(episode(number))
            if number % 1000 == 0:
                log.save()
        kept_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert kept_bytes < 100_000
