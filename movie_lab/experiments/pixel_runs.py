"""How the paper's methods are run on the models that learned from pixels."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PixelRuns:
    task: str
    episodes: int
    seed: int
    encoder_rate: str
    stn_rate: str

    @property
    def model(self) -> Path:
        return Path("models/plain", self.task)

    @property
    def cells(self) -> dict[str, object]:
        """The options of its grids."""
        return {"task": self.task, "model": f"{self.task}={self.model}", "episodes": self.episodes, "seed": self.seed}

    @property
    def methods(self) -> dict[str, str]:
        """With one update a step, where the paper makes 32."""
        shared = f"updates_per_step=1,batch=8,encoder_rate={self.encoder_rate}"
        return {
            "dm": f"dm,{shared}",
            "idm": f"idm,{shared},stn_rate={self.stn_rate},inverse_rate={self.stn_rate}",
            "movie": f"movie,{shared},stn_rate={self.stn_rate}",
        }


# As many steps of each, and 10 and 32 times the paper's rates.
FINGER = PixelRuns("finger-spin", episodes=5, seed=1001, encoder_rate="1e-6", stn_rate="1e-4")
PENDULUM = PixelRuns("pendulum-swingup", episodes=10, seed=1000, encoder_rate="3.2e-6", stn_rate="3.2e-4")
