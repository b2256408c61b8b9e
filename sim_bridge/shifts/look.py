"""How a scene is coloured and lit."""

from dataclasses import dataclass

from movie_ros.core.environment import Frame

Rgb = tuple[float, float, float]
NO_CHANGE = 0.0, 0.0, 0.0


@dataclass(frozen=True)
class Look:
    """The defaults leave a scene as it is. A tint is added to a colour in [0, 1]."""

    sky_tint: Rgb = NO_CHANGE
    ground_tint: Rgb = NO_CHANGE
    robot_tint: Rgb = NO_CHANGE
    light_tint: Rgb = NO_CHANGE
    light_direction: tuple[float, float, float] | None = None  # from the look-at point to the lamp
    backdrop: Frame | None = None  # of any size; replaces the sky
    backdrop_hides_ground: bool = False
    shadows: bool = False  # if the scene has a light that casts them

    @property
    def changes_background(self) -> bool:
        return self.backdrop is not None or any(self.sky_tint) or any(self.ground_tint)
