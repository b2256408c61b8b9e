"""Starts and stops a graph's processes, where `ros2 launch` is not installed."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from movie_ros.core.errors import USER_ERROR_EXIT_CODE, ConfigError
from movie_ros.graph import Graph, NodeSpec

GRACE_S = 5.0
PR_SET_PDEATHSIG = 1


def require_ros() -> None:
    if not find_spec("rclpy"):
        raise ConfigError("The nodes need rclpy: source your ROS 2 installation, or install the [ros] extra.")


class Runner:
    """A context manager: leaving it ends every process that it started."""

    def __init__(self, graph: Graph, log: IO[bytes] | None = None) -> None:
        require_ros()
        self._graph, self._log = graph, log
        self._running: dict[str, tuple[NodeSpec, subprocess.Popen[bytes]]] = {}
        self._ended = False
        self.failures: dict[str, int] = {}  # exit codes by node

    def __enter__(self) -> "Runner":
        self._folder = tempfile.TemporaryDirectory(prefix="movie_ros_")
        for node in self._graph.nodes:
            self.start(node)
        return self

    def __exit__(self, *_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            deadline_s = time.monotonic() + GRACE_S
            for _node, process in self._running.values():
                process.send_signal(number)
            for _node, process in self._running.values():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline_s - time.monotonic(), 0))
        # A node that is still starting dies of the signal itself, which is no failure.
        self._collect(expected=(0, -signal.SIGINT))
        self._folder.cleanup()

    def start(self, node: NodeSpec) -> None:
        # A file, because ROS reads `-p name:=value` as YAML and would change the type of some strings.
        parameters = Path(self._folder.name, f"{node.name}.yaml")
        # JSON is YAML with every string quoted.
        parameters.write_text(json.dumps({"/**": {"ros__parameters": node.parameters}}, ensure_ascii=False), "utf-8")
        remaps = ["-r", f"__node:={node.name}", "-r", f"__ns:={self._graph.namespace}"]
        prctl = ctypes.CDLL(None).prctl

        def detach() -> None:
            # Not a new session: Linux shares the CPU evenly between sessions, whatever their niceness.
            os.setpgrp()
            prctl(PR_SET_PDEATHSIG, signal.SIGTERM)  # no orphans, even if we are killed

        process = subprocess.Popen(
            [sys.executable, "-m", node.module, "--ros-args", *remaps, "--params-file", str(parameters)],
            env={**os.environ, **self._graph.environment},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            preexec_fn=detach,
        )
        self._running[node.name] = node, process

    def process(self, name: str) -> "subprocess.Popen[bytes]":
        return self._running[name][1]

    def ended(self) -> bool:
        """Whether a required node has exited, or any node has refused its settings."""
        self._collect(expected=(0,))
        return self._ended

    @property
    def exit_code(self) -> int:
        return USER_ERROR_EXIT_CODE if USER_ERROR_EXIT_CODE in self.failures.values() else int(bool(self.failures))

    def _collect(self, expected: tuple[int, ...]) -> None:
        for node, process in list(self._running.values()):
            if (code := process.poll()) is not None:
                del self._running[node.name]
                self._ended |= node.ends_launch(code)
                if code not in expected:
                    self.failures[node.name] = code
                    print(f"The {node.name} node ended with code {code}.", file=sys.stderr)
