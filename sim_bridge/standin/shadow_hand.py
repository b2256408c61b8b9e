"""How a Shadow hand's joints turn, from sr_description, apart from the preset that a rehearsal is to check."""

import re

import mujoco
import numpy as np

_ACROSS = (1, 0, 0)
_OUT = (0, 1, 0)
_SLANT = (0.707, 0, -0.707)
_IN = 0, -1, 0
# In the right palm's frame, with every joint at zero: x points to the thumb's side and z along the fingers.
AXES = {
    "WRJ2": _OUT,
    "WRJ1": _ACROSS,
    **{f"{finger}J{number}": _ACROSS for finger in ("FF", "MF", "RF", "LF") for number in (1, 2, 3)},
    "FFJ4": _IN,
    "MFJ4": _IN,
    "RFJ4": _OUT,
    "LFJ4": _OUT,
    "LFJ5": (0.574, 0, 0.819),
    "THJ5": (-0.707, 0, -0.707),
    "THJ4": _SLANT,
    "THJ3": _SLANT,
    "THJ2": _IN,
    "THJ1": _IN,
}


def shadow_joints(model: mujoco.MjModel) -> dict[str, tuple[str, int]]:
    """For each finger or wrist joint of an Adroit model: Shadow's name, and -1 if Shadow's turns the other way."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    to_palm = data.body("palm").xmat.reshape(3, 3).T
    joints = {}
    for name in (model.joint(index).name for index in range(model.njnt)):
        if found := re.fullmatch(r"((?:WR|FF|MF|RF|LF|TH)J)(\d)", name):
            shadow_name = f"{found[1]}{int(found[2]) + 1}"
            joints[name] = shadow_name, round(float(np.dot(to_palm @ data.joint(name).xaxis, AXES[shadow_name])))
    return joints
