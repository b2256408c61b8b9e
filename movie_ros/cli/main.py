"""The `movie-ros` command's process. It imports little, so that Ctrl-C is quiet from the start."""

import signal
import sys
from typing import NoReturn

from movie_ros.core.errors import INTERRUPTED_EXIT_CODE, USER_ERROR_EXIT_CODE, MovieRosError
from movie_ros.core.exiting import exit_quickly
from movie_ros.core.exports import lazy_attributes

__getattr__ = lazy_attributes(__name__, {"app": "movie_ros.cli.commands"})


def main() -> None:
    exit_quickly()
    # Compiled libraries turn a KeyboardInterrupt into an ImportError, and there is nothing to clean up yet.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from movie_ros.cli.commands import app

    try:
        signal.signal(signal.SIGINT, handler)
        app(prog_name="movie-ros")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT_CODE)
    except MovieRosError as error:
        _refuse(str(error))
    except OSError as error:
        if not error.strerror:  # not from the system, so its traceback is of use
            raise
        _refuse(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.")
    except MemoryError:
        _refuse("The memory ran out. Use smaller settings or fewer episodes.")


def _refuse(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(USER_ERROR_EXIT_CODE)
