"""LeRobot's own ACT at a reduced size, trained by LeRobot's own trainer. Run it in LeRobot's environment:

.venv/lerobot/bin/python -m movie_lab.clones.act EPISODES OUT.onnx
"""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import torch
import typer
from huggingface_hub import hf_hub_download
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import ResNet18_Weights

from movie_lab.clones.exporting import export_policy
from movie_ros.recording.episodes import describe, episode_files, read_episode

SIDE_PX = 112
IMAGE = "observation.images.corner"
STATE = "observation.state"
DATASET_ID = "local/demonstrations"
BACKBONE = "timm/resnet18.tv_in1k"  # torchvision's own weights
OPTIONS = {
    "policy.type": "act",
    "policy.device": "cpu",
    "policy.push_to_hub": "false",
    "policy.chunk_size": 8,
    "policy.n_action_steps": 4,
    "policy.dim_model": 128,
    "policy.n_heads": 4,
    "policy.dim_feedforward": 512,
    "policy.n_encoder_layers": 2,
    "policy.n_vae_encoder_layers": 1,
    "policy.optimizer_lr": 3e-4,
    "policy.optimizer_lr_backbone": 2e-5,
    "policy.optimizer_fused": "true",
    "accelerator.mixed_precision": "bf16",
    "trackio.enable": "false",
    "batch_size": 16,
    "num_workers": 0,
    "save_freq": 500,
}


class Deployed(nn.Module):
    """A checkpoint with its normalisation, giving the actions that LeRobot would execute of each chunk."""

    def __init__(self, checkpoint: Path) -> None:
        super().__init__()
        self.policy = ACTPolicy.from_pretrained(checkpoint)
        self._before, self._after = make_pre_post_processors(self.policy.config, pretrained_path=str(checkpoint))

    def forward(self, image: Tensor, state: Tensor) -> Tensor:
        chunk = self.policy.predict_action_chunk(self._before({IMAGE: image, STATE: state}))
        actions: Tensor = self._after(chunk[:, : self.policy.config.n_action_steps])
        return actions


def write_dataset(episodes: Path, root: Path) -> None:
    """Of the episodes that succeeded."""
    description = describe(episodes)
    state_names = description.observation.state_names
    axis_names = [axis.name for axis in description.action.axes]
    features = {
        IMAGE: {"dtype": "image", "shape": (SIDE_PX, SIDE_PX, 3), "names": ["height", "width", "channels"]},
        STATE: {"dtype": "float32", "shape": (len(state_names),), "names": state_names},
        "action": {"dtype": "float32", "shape": (len(axis_names),), "names": axis_names},
    }
    fps = round(1 / description.action.period_s)
    dataset = LeRobotDataset.create(DATASET_ID, fps, features, root, use_videos=False)
    for path in episode_files(episodes):
        episode = read_episode(path, description)
        if episode.success is None or episode.success[-1]:
            for image, state, action in zip(episode.images, episode.robot_states, episode.actions, strict=False):
                small = cv2.resize(image, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
                dataset.add_frame({IMAGE: small, STATE: state, "action": action, "task": description.task})
            dataset.save_episode()
    dataset.finalize()


def train_act(episodes: Path, out: Path, steps: int = 4000) -> None:
    """Its working files are beside `out`. After a kill, the same command resumes."""
    work = out.with_suffix("")
    checkpoint = work / "training" / "checkpoints" / "last" / "pretrained_model"
    if checkpoint.exists():
        options = {"config_path": checkpoint / "train_config.json", "resume": "true"}
    else:
        if not (work / "dataset").exists():
            write_dataset(episodes, work / "dataset")
        places = {"dataset.repo_id": DATASET_ID, "dataset.root": work / "dataset", "output_dir": work / "training"}
        options = OPTIONS | places
    _cache_backbone(work / "torch")
    arguments = [f"--{name}={value}" for name, value in (options | {"steps": steps}).items()]
    subprocess.run([sys.executable, "-m", "lerobot.scripts.lerobot_train", *arguments], check=True)
    export_policy(Deployed(checkpoint).eval(), SIDE_PX, len(describe(episodes).observation.state), out)


def _cache_backbone(torch_home: Path) -> None:
    """Where torchvision looks before it downloads, so that all that this needs comes from one hub."""
    os.environ["TORCH_HOME"] = str(torch_home)
    file = torch_home / "hub" / "checkpoints" / Path(ResNet18_Weights.IMAGENET1K_V1.url).name
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(load_file(hf_hub_download(BACKBONE, "model.safetensors")), file)


if __name__ == "__main__":
    typer.run(train_act)
