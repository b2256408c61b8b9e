"""What the nodes for real hardware share."""

import time
from pathlib import Path

from movie_ros.cell import read_cell
from movie_ros.model.catalog import CONFIG_FILE, read_config
from movie_ros.recording.episodes import describe
from movie_ros.ros.node import ServingNode


class CellNode(ServingNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._said_at_s: dict[str, float] = {}
        self.read_cell()

    def read_cell(self) -> None:
        source = self.parameter("camera_source", "", "Instead of the cell file's camera.source.")
        self.cell = read_cell(self.parameter("cell", "", "The cell's YAML file."), source)
        folder = Path(
            self.parameter("model", "", "The model folder or, before there is a model, a folder of episodes.")
        )
        config = read_config(folder) if (folder / CONFIG_FILE).exists() else describe(folder)
        self.observation, self.action = config.observation, config.action
        self.cell.require_model(self.observation, self.action)

    def say_once(self, text: str) -> None:
        """Logs a warning when it begins, and not while it lasts."""
        now_s = time.monotonic()
        self._said_at_s = {said: at_s for said, at_s in self._said_at_s.items() if now_s - at_s < 10}
        if text not in self._said_at_s:
            self.get_logger().warning(text)
        self._said_at_s[text] = now_s
