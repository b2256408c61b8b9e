"""The adaptation node alone, for example on another host."""

from launch import LaunchDescription

from movie_ros.ros.launch_description import describe


def generate_launch_description() -> LaunchDescription:
    return describe(__file__)
