"""The graph as `ros2 launch` wants it."""

import atexit
import os
import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from movie_ros import graph
from movie_ros.core.files import claimed
from movie_ros.core.settings import split_pairs


def describe(launch_file_path: str) -> LaunchDescription:
    launch_file = Path(launch_file_path).name
    defaults = graph.LAUNCH_FILES[launch_file]
    fields = type(defaults).model_fields

    def nodes(context: Any) -> list[Any]:
        raw = {name: context.launch_configurations[name] for name in fields}
        # `ros2 launch` ignores misspelt arguments. When another file includes ours, extra ones are its own.
        if launch_file in map(os.path.basename, sys.argv):
            raw = split_pairs(dict.fromkeys(context.argv), ":=") | raw
        built = graph.build(launch_file, raw)
        locks = ExitStack()
        locks.enter_context(claimed(built.outputs))
        locks.callback(built.domain.release)
        atexit.register(locks.close)
        return [LogInfo(msg=built.summary()), *(_node(built, spec) for spec in built.nodes)]

    arguments = [
        DeclareLaunchArgument(name, default_value=str(value), description=fields[name].description)
        for name, value in defaults
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])


def _node(built: graph.Graph, spec: graph.NodeSpec) -> Node:
    exits = count()

    def on_exit(event: Any, _: Any) -> Any:
        return Shutdown() if spec.ends_launch(event.returncode, first_start=next(exits) == 0) else None

    return Node(
        package="movie_ros",
        executable=spec.executable,
        name=spec.name,
        namespace=built.namespace,
        # Typed, or launch would read each string again as YAML.
        parameters=[{name: ParameterValue(value, value_type=type(value)) for name, value in spec.parameters.items()}],
        additional_env=built.environment,
        output="screen",
        on_exit=on_exit,
        respawn=spec.respawn,
        respawn_delay=graph.RESPAWN_DELAY_S,
    )
