"""xarm_ros2's Servo launch for a real arm, without the nodes that hand a gamepad straight to that arm."""

from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, SetLaunchConfiguration
from launch.launch_description_sources import load_python_launch_file_as_module
from launch_ros.actions import ComposableNodeContainer

VENDOR_FILE = "launch/_robot_moveit_servo_realmove.launch.py"
GAMEPAD_PACKAGES = ("xarm_moveit_servo", "joy")


def container_without_gamepad(composable_node_descriptions: list[Any], **options: Any) -> ComposableNodeContainer:
    kept = [node for node in composable_node_descriptions if node.package[0].text not in GAMEPAD_PACKAGES]
    return ComposableNodeContainer(composable_node_descriptions=kept, **options)


def generate_launch_description() -> LaunchDescription:
    vendor = load_python_launch_file_as_module(str(Path(get_package_share_directory("xarm_moveit_servo"), VENDOR_FILE)))
    # No argument of theirs leaves those nodes out, and a copy of their file would go stale.
    vendor.ComposableNodeContainer = container_without_gamepad
    return LaunchDescription(
        [
            DeclareLaunchArgument("robot_ip", description="The address of the arm's controller."),
            DeclareLaunchArgument("report_type", default_value="dev", description="dev is 100 Hz; the others, 5 Hz."),
            SetLaunchConfiguration("ros2_control_plugin", "uf_robot_hardware/UFRobotSystemHardware"),
            *vendor.generate_launch_description().entities,
        ]
    )
