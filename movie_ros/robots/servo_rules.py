"""What MoveIt Servo's status and parameters must say for its arm to be driven."""

from collections.abc import Mapping
from xml.etree.ElementTree import ParseError

from movie_ros.robots.chain import Chain
from movie_ros.robots.kinematics import unlike_joint

UNITS, COMMAND_TIMEOUT, OUT_TOPIC = (
    f"moveit_servo.{name}" for name in ("command_in_type", "incoming_command_timeout", "command_out_topic")
)
SIM_TIME = "use_sim_time"
DESCRIPTION = "robot_description"
PARAMETERS = UNITS, COMMAND_TIMEOUT, OUT_TOPIC, SIM_TIME, DESCRIPTION
MAX_COMMAND_TIMEOUT_S = 0.5  # 5 cm of travel at the default speed, if this node dies
# By the status's type, since Humble (Int8) and Jazzy number their codes differently.
SLOWING = {"Int8": (1, 3, 6), "ServoStatus": (1, 3, 4)}
HALTS = {
    "Int8": {-1: "an invalid command", 2: "a singularity", 4: "a collision", 5: "a joint bound"},
    "ServoStatus": {-1: "an invalid command", 2: "a singularity", 5: "a collision", 6: "a joint bound"},
}


def halt_of(type_name: str, code: int) -> str | None:
    """Any code but those that are known to let the arm move."""
    if code == 0 or code in SLOWING[type_name]:
        return None
    return f"MoveIt Servo halted for {HALTS[type_name].get(code, 'an unknown reason')} (status {code})."


def unfit_parameter(
    values: Mapping[str, object], joint_prefix: str, *, sim_time: bool, chain: Chain | None = None
) -> str | None:
    """`values` holds those of `PARAMETERS` that Servo has told. Without a `chain`, the arm is an xArm7."""
    if (units := values.get(UNITS, "speed_units")) != "speed_units":
        return f"Servo takes {units} commands, and ours are in m/s. Set its command_in_type to speed_units."
    timeout_s = values.get(COMMAND_TIMEOUT)
    if isinstance(timeout_s, int | float) and timeout_s > MAX_COMMAND_TIMEOUT_S:
        return (
            f"Servo would follow our last command for {timeout_s:g} s if we died. "
            f"Set its incoming_command_timeout to {MAX_COMMAND_TIMEOUT_S:g} or less."
        )
    if values.get(SIM_TIME, sim_time) != sim_time:
        return (
            f"Servo runs on {'the system' if sim_time else 'simulated'} time, and judges each command's stamp by it. "
            f"Launch with use_sim_time:={str(not sim_time).lower()}."
        )
    if chain and values.get(DESCRIPTION):
        return chain.unlike_description(str(values[DESCRIPTION]), "Servo's robot_description")
    try:
        joint = unlike_joint(str(values[DESCRIPTION]), joint_prefix) if values.get(DESCRIPTION) else None
    except (ParseError, ValueError):
        return "Servo's robot_description is no URDF, so the arm's make cannot be checked."
    if joint:
        return (
            f"{joint} is missing from Servo's robot_description, or is not where an xArm7's is. "
            "Check arm.make and arm.joint_prefix, or set arm.tool_link for another arm."
        )
    return None
