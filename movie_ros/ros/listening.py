"""Hears a camera, and its depth and joints, from a command, which has no node of its own."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from movie_ros.camera.settings import SourceSettings
from movie_ros.core.environment import Frame, Sensed
from movie_ros.ros import messages
from movie_ros.ros.camera_source import CameraSource
from movie_ros.ros.node import ServingNode


@contextmanager
def listening(settings: SourceSettings, keep: Callable[[Callable[[], Sensed]], None]) -> Iterator[Callable[[], str]]:
    """`keep` is called on another thread. Gives a function that says why nothing comes."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = ServingNode(f"guide_{os.getpid()}")
    done = threading.Event()

    def on_picture(message: Any, decode: Callable[[], Frame]) -> None:
        depth_m, joints = source.companions.at(messages.stamp_ns(message) if message else None)
        keep(lambda: Sensed(decode(), depth_m, joints))

    source = CameraSource(node, settings, on_picture, lambda: None)
    spinner = threading.Thread(target=node.run, args=(done.is_set,))
    spinner.start()
    try:
        yield source.why_silent
    finally:
        source.close()
        done.set()
        spinner.join()
        node.destroy_node()
        rclpy.try_shutdown()
