"""Starts and stops a graph's processes, where `ros2 launch` is not installed."""

import ctypes
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from movie_ros.core.errors import USER_ERROR_EXIT_CODE, ConfigError
from movie_ros.core.files import claimed
from movie_ros.graph import RESPAWN_DELAY_S, Graph, NodeSpec

GRACE_S = 5.0
PR_SET_PDEATHSIG = 1


def require_ros() -> None:
    if not find_spec("rclpy"):
        raise ConfigError("The nodes need rclpy: source your ROS 2 installation, or install the [ros] extra.")


class Runner:
    """A context manager: it holds the graph's outputs, and leaving it ends every process that it started."""

    def __init__(self, graph: Graph, log: IO[bytes] | None = None) -> None:
        require_ros()
        self._graph = graph
        self._log = log
        self._running: dict[str, tuple[NodeSpec, subprocess.Popen[bytes]]] = {}
        self._respawn_at_s: dict[str, float] = {}
        self._ended = False
        self.respawns: Counter[str] = Counter()
        self.failures: dict[str, int] = {}  # exit codes by node

    def __enter__(self) -> "Runner":
        self._claims = ExitStack()
        self._claims.enter_context(claimed(self._graph.outputs))
        self._folder = tempfile.TemporaryDirectory(prefix="movie_ros_")
        for node in self._graph.nodes:
            self.start(node)
        return self

    def __exit__(self, *_: object) -> None:
        # Nodes take both alike, but a Python that is still starting answers SIGINT with a traceback.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
            deadline_s = time.monotonic() + GRACE_S
            for _node, process in self._running.values():
                process.send_signal(number)
            for _node, process in self._running.values():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline_s - time.monotonic(), 0))
        # A node that is still starting, or already exiting, dies of the signal itself, which is no failure.
        self._collect(closing=True)
        self._folder.cleanup()
        self._claims.close()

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
        """Whether a node's exit has ended the launch. Call it often: it also respawns nodes."""
        self._collect(closing=False)
        for node in self._graph.nodes:
            if not self._ended and time.monotonic() > self._respawn_at_s.get(node.name, math.inf):
                del self._respawn_at_s[node.name]
                self.respawns[node.name] += 1
                self.start(node)
        return self._ended

    @property
    def exit_code(self) -> int:
        return USER_ERROR_EXIT_CODE if USER_ERROR_EXIT_CODE in self.failures.values() else int(bool(self.failures))

    def _collect(self, *, closing: bool) -> None:
        for node, process in list(self._running.values()):
            if (code := process.poll()) is not None:
                del self._running[node.name]
                self._ended |= node.ends_launch(code, first_start=not self.respawns[node.name])
                if node.respawn and not (closing or self._ended):
                    self._respawn_at_s[node.name] = time.monotonic() + RESPAWN_DELAY_S
                    print(f"The {node.name} node ended with code {code}, and will start again.", file=sys.stderr)
                elif code and not (closing and -code in (signal.SIGINT, signal.SIGTERM)):
                    self.failures[node.name] = code
                    print(f"The {node.name} node ended with code {code}.", file=sys.stderr)
