"""Writes a folder of episodes as any program of yours could: here a written controller drives the workshop's gantry.

PYTHONPATH=examples python examples/record_workshop.py FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
from gantry import PERIOD_S, STEPS
from workshop import Workshop

EPISODES = 150
GAIN_PER_S = 4.0
UNSTEADINESS_M_S = 0.3  # so that the episodes also show how to come back from a slip
DESCRIPTION = {
    "format_version": 1,
    "task": "workshop:Workshop",
    "observation": {"height_px": 64, "width_px": 64, "state": [{"name": axis, "unit": "m"} for axis in "xy"]},
    "action": {
        "axes": [{"name": f"v{axis}", "unit": "m/s", "low": -1, "high": 1} for axis in "xy"],
        "period_s": PERIOD_S,
        "stop": "zero",
    },
}


def record_episode(env: Workshop, seed: int, path: Path) -> None:
    rng = np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    images = [env.render()]
    states = [observation["robot_state"]]
    actions = []
    rewards = []
    for _ in range(STEPS):
        wanted_m_s = GAIN_PER_S * (env.mark_m - env.carriage_m) + rng.normal(0, UNSTEADINESS_M_S, 2)
        action = wanted_m_s.clip(-1, 1).astype(np.float32)
        observation, reward, _, _, info = env.step(action)
        images.append(env.render())
        states.append(observation["robot_state"])
        actions.append(action)
        rewards.append(reward)
    np.savez_compressed(
        path, images=images, robot_states=states, actions=actions, rewards=rewards, success=info["success"]
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    (folder / "episodes.json").write_text(json.dumps(DESCRIPTION, indent=1))
    for number in range(EPISODES):
        record_episode(Workshop(), number, folder / f"{number:03}.npz")
