"""How a process of ours ends."""

import atexit
import gc


def exit_quickly() -> None:
    """Python ends with several collections of all of torch's objects, which take a second of CPU time.

    At a low priority on a busy machine that outlasts a launch's patience, and the node is killed.
    """
    atexit.register(_collect_for_the_last_time)


def _collect_for_the_last_time() -> None:
    gc.collect()  # a user's class may let go of a device in `__del__`
    gc.freeze()
