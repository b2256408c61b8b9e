"""The life of a node's process. It imports little, so that signals are caught from the start."""

import os
import pkgutil
import signal
import sys
from collections.abc import Callable

from movie_ros.core.errors import USER_ERROR_EXIT_CODE, MovieRosError


def catch_stop_signals() -> Callable[[], bool]:
    """Returns whether one came. The handlers only note it, since a launch may send SIGINT twice."""
    caught: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: caught.append(number))
    return lambda: bool(caught)


def run_node(node_class: str, *, niceness: int = 0) -> int:
    """Run `module:Class` until a signal, and return the exit code."""
    stopping = catch_stop_signals()
    # Thread pools of several processes would fight over the cores.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")

    import rclpy
    from rclpy.signals import SignalHandlerOptions

    node_type = pkgutil.resolve_name(node_class)
    if stopping():
        return 0
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_type()
        node.start()
        os.nice(niceness)  # only now, or a busy machine would hold up the start
        try:
            node.run(stopping)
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
