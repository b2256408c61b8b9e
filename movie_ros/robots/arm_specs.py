"""What a model of an arm senses and commands: the same for a real cell and a simulated one."""

from movie_ros.core.specs import ActionSpec, Axis, Channel


def arm_state(axes: str, *, gripper: bool = False) -> tuple[Channel, ...]:
    """The tool's place along `axes`, such as `xy`."""
    channels = [Channel(name=f"tcp_{axis}", unit="m") for axis in axes]
    if gripper:
        channels.append(Channel(name="gripper", unit="1"))
    return tuple(channels)


def arm_action(
    axes: str, speed_m_s: float, acceleration_m_s2: float, period_s: float, *, gripper: bool = False
) -> ActionSpec:
    """The tool's velocity along `axes`."""
    velocities = tuple(Axis(name=f"tcp_v{axis}", unit="m/s", low=-speed_m_s, high=speed_m_s) for axis in axes)
    if gripper:  # the caps below are norms over all axes, and would hold a gripper back too
        closing = Axis(name="gripper", unit="1", low=0, high=1)
        return ActionSpec(axes=(*velocities, closing), period_s=period_s, stop="zero", delay_steps=1)
    max_change = round(acceleration_m_s2 * period_s / speed_m_s, 4)
    return ActionSpec(
        axes=velocities, period_s=period_s, stop="zero", delay_steps=1, max_norm=1.0, max_change_per_step=max_change
    )
