"""The robot node's `keep_out_m` parameter, which may be set at any time."""

from collections.abc import Callable, Sequence

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter
from std_msgs.msg import Float64MultiArray

from movie_ros.core.errors import ConfigError
from movie_ros.robots.keep_out import zones_of
from movie_ros.robots.limiter import Coordinates
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode

NAME = "keep_out_m"
DESCRIPTION = "x, y and radius of each upright cylinder that the tool must not enter. [0.0, 0.0, 0.0] is none."


def serve_keep_out(node: ServingNode, enforce: Callable[[Coordinates], None]) -> None:
    """The zones are enforced first, and then told to the planner."""
    publisher = node.publisher(messages.KEEP_OUT)

    def take(numbers: Sequence[float]) -> None:
        zones_m = zones_of(numbers)
        enforce(zones_m)
        publisher.publish(Float64MultiArray(data=zones_m.ravel().tolist()))

    def on_set(parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == NAME:
                    take(parameter.value)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    take(node.declare_parameter(NAME, [0.0, 0.0, 0.0], ParameterDescriptor(description=DESCRIPTION)).value)
    node.add_on_set_parameters_callback(on_set)
