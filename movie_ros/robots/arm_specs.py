"""What a model of an arm senses and commands: the same for a real cell and a simulated one."""

from movie_ros.core.specs import ActionSpec, Axis, Channel

GRIPPER = Axis(name="gripper", unit="1", low=0, high=1)


def arm_state(axes: str, *, gripper: bool = False, turns: str = "") -> tuple[Channel, ...]:
    """The tool's place along `axes`, such as `xy`, and how far it is from its home orientation about `turns`."""
    channels = [Channel(name=f"tcp_{axis}", unit="m") for axis in axes]
    channels += [Channel(name=f"tcp_r{axis}", unit="rad") for axis in turns]
    if gripper:
        channels.append(Channel(name="gripper", unit="1"))
    return tuple(channels)


def arm_action(
    axes: str,
    speed_m_s: float,
    acceleration_m_s2: float,
    period_s: float,
    *,
    gripper: bool = False,
    turns: str = "",
    turn_rad_s: float = 1.0,
) -> ActionSpec:
    """The tool's velocity along `axes`, and about `turns`."""
    commanded = [Axis(name=f"tcp_v{axis}", unit="m/s", low=-speed_m_s, high=speed_m_s) for axis in axes]
    commanded += [Axis(name=f"tcp_w{axis}", unit="rad/s", low=-turn_rad_s, high=turn_rad_s) for axis in turns]
    if gripper:
        commanded.append(GRIPPER)
    max_change = round(acceleration_m_s2 * period_s / speed_m_s, 4)
    return ActionSpec(
        axes=tuple(commanded),
        period_s=period_s,
        stop="zero",
        delay_steps=1,
        max_norm=1.0,
        max_change_per_step=max_change,
    )
