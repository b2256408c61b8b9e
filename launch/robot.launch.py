"""A real camera and robot, with the policy, adaptation and status nodes."""

from launch import LaunchDescription

from movie_ros.ros.launch_description import describe


def generate_launch_description() -> LaunchDescription:
    return describe(__file__)
