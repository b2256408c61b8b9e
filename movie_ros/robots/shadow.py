"""Adroit's joints on a Shadow hand. Adroit counts from 0 and Shadow from 1."""

from movie_ros.core.errors import ConfigError
from movie_ros.robots.settings import Joint, JointSettings

# By Adroit's name: Shadow's range in radians.
_RANGES_RAD = {
    "WRJ1": (-0.524, 0.175),
    "WRJ0": (-0.698, 0.489),
    **{
        f"{finger}J{index}": span
        for finger in ("FF", "MF", "RF", "LF")
        for index, span in {3: (-0.349, 0.349), 2: (-0.262, 1.571), 1: (0.0, 1.571), 0: (0.0, 1.571)}.items()
    },
    "LFJ4": (0.0, 0.785),
    "THJ4": (-1.047, 1.047),
    "THJ3": (0.0, 1.222),
    "THJ2": (-0.209, 0.209),
    "THJ1": (-0.698, 0.698),
    "THJ0": (-0.262, 1.571),
}
# These turn about +y in Adroit's model, and about -y in Shadow's.
_REVERSED = ("FFJ3", "MFJ3", "THJ1", "THJ0")


def joint_map(settings: JointSettings) -> dict[str, Joint]:
    """By the model's names."""
    return _preset(settings) | settings.map


def require_known_keys(settings: JointSettings) -> None:
    """An entry that was meant to replace one of the preset's would otherwise be passed over."""
    preset = _preset(settings)
    for key, joint in settings.map.items():
        for known, preset_joint in preset.items() if key not in preset else ():
            same_joint = joint.name == preset_joint.name and known not in settings.map
            if same_joint or key.upper() in (known, preset_joint.name.upper()):
                raise ConfigError(f"joints.map has {key!r}, but its keys are the model's names. Did you mean {known}?")


def _preset(settings: JointSettings) -> dict[str, Joint]:
    preset = {}
    side = "lh" if settings.preset == "shadow_left" else "rh"
    for name, (low, high) in _RANGES_RAD.items() if settings.preset != "none" else ():
        controller = f"{side}_wr" if name.startswith("WR") else side
        preset[name] = Joint(
            name=f"{side}_{name[:-1]}{int(name[-1]) + 1}",
            topic=f"/{controller}_trajectory_controller/{settings.preset_topic}",
            low=low,
            high=high,
            sign=-1 if name in _REVERSED else 1,
        )
    return preset
