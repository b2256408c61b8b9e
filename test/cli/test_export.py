import subprocess
import sys

import numpy as np
import pytest

from movie_ros import Controller
from support import EXAMPLES, PERIOD_NS, assert_refused, packet_of, random_model, run_command, teacher_episodes

WITHOUT_TORCH = """
import sys, pathlib, numpy as np
sys.modules["torch"] = sys.modules["movie_ros"] = None
from exported_policy import ExportedPolicy
folder = pathlib.Path(sys.argv[1])
policy = ExportedPolicy(folder)
np.save(folder / "actions.npy", [policy.act(frame, np.zeros(0, "f")) for frame in np.load(folder / "frames.npy")])
"""


@pytest.mark.slow
def test_an_adapted_policy_runs_without_torch_and_acts_as_the_controller(push_model, tmp_path):
    packet, memory = packet_of(push_model, layout="homography"), tmp_path / "memory.safetensors"
    packet.tensors["image_stn.start"][0, 0] = -1  # a mirror
    memory.write_bytes(packet.to_bytes())
    arguments = "export", "--task", "xarm-push", "--memory", memory, "--out", tmp_path
    assert run_command(*arguments).returncode == 0
    frames = teacher_episodes("xarm-push", "none", [0])[0].images[:8]
    np.save(tmp_path / "frames.npy", frames)
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tmp_path], cwd=EXAMPLES, check=True)

    adapted, original = (Controller(push_model, device="cpu", backend="torch") for _ in range(2))
    adapted.swap(packet.to_bytes())
    expected, other = ([one.act(i * PERIOD_NS, frame) for i, frame in enumerate(frames)] for one in (adapted, original))
    np.testing.assert_allclose(np.load(tmp_path / "actions.npy"), expected, atol=5e-3)
    assert np.abs(np.subtract(expected, other)).max() > 0.1

    assert_refused(run_command(*arguments), "--overwrite")
    memory.write_bytes(packet_of(random_model("tdmpc")).to_bytes())
    assert_refused(run_command(*arguments, "--overwrite"), str(memory), "same model")
