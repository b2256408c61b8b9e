"""The life of a node's process. It imports little, so that signals are caught from the start."""

import os
import pkgutil
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from movie_ros.core.errors import USER_ERROR_EXIT_CODE, MovieRosError
from movie_ros.core.exiting import exit_quickly

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
CLOCK_STEP_S = 1.0  # slewing moves both clocks alike, so only a step parts them


def catch_stop_signals() -> Callable[[], bool]:
    """Returns whether one came. The handlers only note it, since a launch may send SIGINT twice."""
    caught: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: caught.append(number))
    return lambda: bool(caught)


def make_room_for_large_images() -> None:
    """Before `rclpy.init`. A user's own profile is left in force, under either of its names."""
    if not (os.environ.get("FASTRTPS_DEFAULT_PROFILES_FILE") or os.environ.get("FASTDDS_DEFAULT_PROFILES_FILE")):
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_name("large_images.xml"))


def _clock_offset_s() -> float:
    return time.time() - time.monotonic()


def run_node(node_class: str, *, niceness: int = 0) -> int:
    """Run `module:Class` until a signal, and return the exit code."""
    # The imports may take longer than a launch waits, and there is nothing to clean up until they end.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))
    exit_quickly()
    # Thread pools of several processes would fight over the cores.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    node_type = pkgutil.resolve_name(node_class)
    stopping = catch_stop_signals()
    offset_at_start_s = _clock_offset_s()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_type()
        node.start()
        os.nice(niceness)  # only now, or a busy machine would hold up the start
        try:
            node.run(stopping)
            if _clock_offset_s() < offset_at_start_s - CLOCK_STEP_S:
                # Once the system's clock has stepped back, Fast DDS crashes as it destroys a node.
                node.finish()
                os._exit(0)
        finally:
            node.destroy_node()
    except MovieRosError as error:
        print(f"Error: {error}", file=sys.stderr)
        return USER_ERROR_EXIT_CODE
    finally:
        rclpy.try_shutdown()
        # Python restores the default handlers as it exits, and a second SIGINT would look like a crash.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    return 0
