"""Draws the pictures of results/shifts.md."""

import numpy as np
import torch
from matplotlib.figure import Figure

from movie_lab.figures.paper_tables import OURS, cells, measured, retention
from movie_lab.figures.runs import ROOT
from movie_lab.papers.tables import DOMAINS, FOUR_SHIFTS
from movie_ros.model.catalog import shipped_models
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import load_model
from movie_ros.model.weights import EyesCache, Packet
from sim_bridge.shifts import DEMO_KNOCK
from sim_bridge.tasks import make_env

ADAPTATION = ROOT / "results/features.safetensors"
SHOWN_LAYERS = 0, 1, 3


def heat_map() -> Figure:
    tasks = [task for domain in DOMAINS for task in measured(domain)]
    figure = Figure(figsize=(8, 0.9 + 0.27 * len(tasks)), layout="constrained")
    for panel, method in zip(figure.subplots(1, len(OURS), sharey=True), OURS, strict=True):
        kept = np.array([[retention([task], method, [shift]) for shift in FOUR_SHIFTS] for task in tasks], float)
        image = panel.imshow(kept, cmap="RdYlBu", vmin=0, vmax=100, aspect="auto")
        for (row, column), value in np.ndenumerate(kept):
            if np.isfinite(value):
                colour = "white" if value < 13 or value > 90 else "black"
                panel.text(column, row, f"{value:.0f}", ha="center", va="center", fontsize=8, color=colour)
        panel.set_title(method)
        panel.set_xticks(range(len(FOUR_SHIFTS)), FOUR_SHIFTS, fontsize=8)
        panel.set_yticks(range(len(tasks)), tasks, fontsize=8)
    figure.colorbar(image, ax=figure.axes, label="retention, %")
    return figure


def recovery_curves() -> Figure:
    """Each episode's score over that of the same episode on the training view, summed over a domain's tasks."""
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    panels = figure.subplots(len(DOMAINS), len(FOUR_SHIFTS), sharey=True)

    def curve(tasks: list[str], shift: str, method: str) -> np.ndarray:
        groups = [cells()[key] for task in tasks if (key := (task, shift, method)) in cells()]
        by_task = [np.reshape(list(one.scores.values()), (len(one.runs), -1)).mean(0) for one in groups]
        return np.asarray(np.mean(by_task, 0))

    for row, domain in zip(panels, DOMAINS, strict=True):
        for panel, shift in zip(row, FOUR_SHIFTS, strict=True):
            for method in OURS:
                home = curve(measured(domain), "none", "none")
                kept = np.minimum(100 * curve(measured(domain), shift, method) / home, 100)
                panel.plot(range(1, len(kept) + 1), kept, label=method)
            panel.set(title=f"{domain}, {shift}", ylim=(0, 105))
            panel.locator_params(axis="x", integer=True)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(OURS))
    figure.supxlabel("episode")
    figure.supylabel("retention, %")
    return figure


@torch.no_grad()
def feature_maps() -> Figure:
    model = load_model(shipped_models()["xarm-push"])
    adapted = EyesCache(model, "cpu").filled(Packet.from_bytes(ADAPTATION.read_bytes()))
    cases = {
        "training view": ("none", Eyes(model)),
        "knocked": (DEMO_KNOCK, Eyes(model)),
        "adapted": (DEMO_KNOCK, adapted),
    }
    figure = Figure(figsize=(8, 5.2), layout="constrained")
    titles = "camera", "after the STN", *(f"convolution {layer + 1}" for layer in SHOWN_LAYERS)
    for row, (name, (shift, eyes)) in zip(figure.subplots(len(cases), len(titles)), cases.items(), strict=True):
        env = make_env("xarm-push", shift)
        frame = env.frame()
        env.close()
        corrected = eyes.corrected(torch.from_numpy(frame)[None, None])
        maps = []
        features = corrected[0] - eyes.encoder.config.pixel_offset
        for convolution in eyes.encoder.convolutions:
            features = convolution(features).relu()
            maps.append(features[0].mean(0))
        pictures = frame, corrected[0, 0].movedim(0, -1).clamp(0, 1), *(maps[layer] for layer in SHOWN_LAYERS)
        for panel, picture, title in zip(row, pictures, titles, strict=True):
            panel.imshow(picture, cmap="magma")
            panel.set(xticks=[], yticks=[], title=title if name == "training view" else "")
        row[0].set_ylabel(name)
    return figure


def save_pictures() -> None:
    for draw in (heat_map, recovery_curves, feature_maps):
        draw().savefig(ROOT / f"results/{draw.__name__}.png", dpi=90)
