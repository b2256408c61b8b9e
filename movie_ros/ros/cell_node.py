"""What the nodes for real hardware share."""

from pathlib import Path

from movie_ros.cell import read_cell
from movie_ros.model.catalog import CONFIG_FILE, read_config
from movie_ros.recording.episodes import describe
from movie_ros.ros.node import ServingNode


class CellNode(ServingNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.read_cell()

    def read_cell(self) -> None:
        source = self.parameter("camera_source", "", "Instead of the cell file's camera.source.")
        self.cell = read_cell(self.parameter("cell", "", "The cell's YAML file."), source)
        folder = Path(
            self.parameter("model", "", "The model folder or, before there is a model, a folder of episodes.")
        )
        config = read_config(folder) if (folder / CONFIG_FILE).exists() else describe(folder)
        self.model_folder = folder
        self.observation = config.observation
        self.action = config.action
        self.cell.require_model(self.observation, self.action)
