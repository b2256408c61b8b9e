"""Writes the files of a LeRobotDataset v3 as LeRobot 0.7.1 lays them out. test/with_lerobot has one that it wrote."""

import json

import av
import numpy as np
import pyarrow
from pyarrow import parquet

FPS = 10


def write_dataset(root, cameras, columns=None):
    """`cameras` has each one's episodes by name, and `columns` the other features' rows."""
    lengths = [len(frames) for frames in next(iter(cameras.values()))]
    features = {key: {"dtype": "float32", "shape": list(rows.shape[1:])} for key, rows in (columns or {}).items()}
    episodes = {"episode_index": range(len(lengths)), "length": lengths}
    for prefix in ("data", *(f"videos/observation.images.{name}" for name in cameras)):
        episodes |= {f"{prefix}/{number}": [0] * len(lengths) for number in ("chunk_index", "file_index")}
    for name, clips in cameras.items():
        key = f"observation.images.{name}"
        features[key] = {"dtype": "video", "shape": clips[0][0].shape}
        episodes[f"videos/{key}/from_timestamp"] = np.cumsum([0, *lengths[:-1]]) / FPS
        _write_video(root / f"videos/{key}/chunk-000/file-000.mp4", [frame for clip in clips for frame in clip])
    data = {"episode_index": np.repeat(range(len(lengths)), lengths)}
    data |= {key: rows.tolist() for key, rows in (columns or {}).items()}
    for folder, table in (("meta/episodes", episodes), ("data", data)):
        (root / folder / "chunk-000").mkdir(parents=True)
        parquet.write_table(pyarrow.table(table), root / folder / "chunk-000/file-000.parquet")
    info = {
        "codebase_version": "v3.0",
        "fps": FPS,
        "features": features,
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    }
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def _write_video(path, frames):
    path.parent.mkdir(parents=True)
    height, width, _ = frames[0].shape
    with av.open(path, "w") as container:
        layout = {"width": width, "height": height, "pix_fmt": "yuv444p"}
        stream = container.add_stream("libx264", FPS, {"g": "2", "crf": "15"}, **layout)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
