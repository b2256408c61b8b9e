"""A cell's 3D description as the JSON fields and the arrays of a reference folder."""

from dataclasses import asdict
from io import BytesIO
from typing import Any

import numpy as np

from movie_ros.view.geometry import Lens, Picture, Size, size_of
from movie_ros.view.spatial.arm import Arm, Joint, Shell
from movie_ros.view.spatial.habits import RESTS, Habits
from movie_ros.view.spatial.palette import COLOUR_BINS, Palette
from movie_ros.view.spatial.pinhole import Camera, require_pose
from movie_ros.view.spatial.shading import Shading
from movie_ros.view.spatial.workcell import Workcell

Arrays = dict[str, np.typing.NDArray[Any]]
MASKS = "steady", "work_area", "ever_moved"


def description_of(cell: Workcell) -> dict[str, Any]:
    return {
        "camera_pose": cell.home.pose.tolist(),
        "has_depth": cell.has_depth,
        "surface_height_m": cell.surface_height_m,
        "usual_shares": list(cell.usual_shares),
        "usual_cover": cell.usual_cover,
        "joint_order": list(cell.arm.order) if cell.arm else None,
        "joints": [asdict(joint) for joint in cell.arm.joints] if cell.arm else None,
    }


def packed(cell: Workcell) -> bytes:
    arrays: dict[str, Any] = {"nearness": cell.nearness, **{name: getattr(cell, name) for name in MASKS}}
    if cell.arm and cell.palette and cell.shading:
        # Half precision holds a link's points to a quarter of a millimetre.
        arrays |= {name: array.astype(np.float16) for name, array in asdict(cell.arm.shell).items()}
        arrays |= {"links": cell.arm.links, **asdict(cell.palette), **asdict(cell.shading)}
    if cell.habits:
        arrays |= {"thing_odds": cell.habits.palette.odds, "sightings": cell.habits.sightings}
    file = BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def workcell_of(fields: dict[str, Any], arrays: Arrays, backdrop: Picture, lens: Lens, size: Size) -> Workcell:
    """Raises `KeyError`, `TypeError` or `ValueError` for one that is damaged."""
    home = Camera(require_pose(fields["camera_pose"], "camera_pose"), lens, size).resized(size_of(arrays["nearness"]))
    arm = palette = shading = None
    if fields["joints"] is not None:
        joints = tuple(_joint(joint, number) for number, joint in enumerate(fields["joints"]))
        shell = Shell(arrays["points_m"].astype(np.float32), arrays["normals"].astype(np.float32))
        arm = Arm(joints, tuple(fields["joint_order"]), shell, arrays["links"])
        arm.posed(dict.fromkeys(arm.order, 0.0))
        palette = Palette(arrays["odds"])
        shading = Shading(arrays["point_rgb"], arrays["light"])
        shading.colours(shell.normals)
    habits = None
    if "sightings" in arrays:
        habits = Habits(
            Palette(arrays["thing_odds"].reshape(COLOUR_BINS**3)), arrays["sightings"].reshape(-1, RESTS + 1)
        )
    edges, outline, depth = map(float, fields["usual_shares"])
    return Workcell(
        home=home,
        backdrop=backdrop,
        nearness=arrays["nearness"],
        **{name: arrays[name] for name in MASKS},
        has_depth=bool(fields["has_depth"]),
        usual_shares=(edges, outline, depth),
        usual_cover=float(fields["usual_cover"]),
        arm=arm,
        palette=palette,
        shading=shading,
        surface_height_m=float(fields["surface_height_m"]),
        habits=habits,
    )


def _joint(fields: dict[str, Any], number: int) -> Joint:
    given: dict[str, Any] = {name: tuple(fields[name]) for name in ("origin", "axis", "limits")}
    joint = Joint(**(fields | given))
    if joint.parent not in range(number + 1):
        raise ValueError(f"the joint {joint.name} has no parent")
    return joint
