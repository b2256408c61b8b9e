"""The view corrector for one or more fixed cameras, with the status node. It needs no model or robot."""

from launch import LaunchDescription

from movie_ros.ros.launch_description import describe


def generate_launch_description() -> LaunchDescription:
    return describe(__file__)
