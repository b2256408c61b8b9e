"""An xArm's control box on loopback, as far as xarm-python-sdk 1.18 asks of one in velocity mode.

The frames and registers are those that the SDK writes and reads. The firmware is closed, so its states follow the
SDK's manual.
"""

import math
import os
import socket
import struct
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from movie_ros.core.errors import ConfigError
from movie_ros.robots.limiter import Coordinates

PORTS = 502, 30003  # for requests, and for the 100 Hz report
MOVING = 1
READY = 2
PAUSED = 3
STOPPED = 4
CHANGED = 5
VELOCITY_MODE = 5
TEACHING_MODE = 2
COLLISION = 31
GRIPPER_OVERLOAD = 15
HAS_ERROR = 0x40
NOT_READY = 0x10
REPORT_BYTES = 135
OPEN_PULSES = 850
GRIPPER_BAUD_INDEX = 11  # of 2,000,000
READ_REGISTERS = 0x03
ERROR_REGISTER = 0x000F
RESET_REGISTER = 0x0109
TARGET_REGISTER = 0x0700
POSITION_REGISTER = 0x0702


def may_serve() -> bool:
    """The SDK's port is a privileged one."""
    return os.geteuid() == 0 or int(Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").read_text()) <= PORTS[0]


class XArmController:
    """Each connection is served on a thread of its own. Its owner calls `report`, and moves the arm."""

    def __init__(self, host: str, ports: tuple[int, int] = PORTS, version: str = "7,7,XS1305,AC1303,v2.4.0") -> None:
        self._version = version
        self.state = STOPPED
        self.mode = 0
        self.error_code = 0
        self.motors_on = False
        self.gripper_pulses = OPEN_PULSES
        self.reached_pulses: int | None = None  # where its owner has the fingers; without that they arrive at once
        self.gripper_error_code = 0
        self.reachable = True
        self.on_velocity: Callable[[Coordinates], None] = lambda velocity_m_s: None
        self._velocity_m_s = np.zeros(3)
        self._until_s = -math.inf
        self._requesters: list[socket.socket] = []
        self._listeners: list[socket.socket] = []
        try:
            self._servers = [socket.create_server((host, port)) for port in ports]
        except OSError as error:
            raise ConfigError(
                f"The stand-in cannot serve port {ports[0]} of {host}, where the SDK looks: {error.strerror}. "
                "It needs root, or a net.ipv4.ip_unprivileged_port_start of at most 502."
            ) from None
        self.ports = [server.getsockname()[1] for server in self._servers]
        for server, clients in zip(self._servers, (self._requesters, self._listeners), strict=True):
            server.settimeout(None)  # the SDK changes the default, if it shares our process
            threading.Thread(target=self._accept, args=(server, clients), daemon=True).start()

    @property
    def velocity_m_s(self) -> Coordinates:
        """The one that is in force."""
        return self._velocity_m_s * (self._takes_velocities and time.monotonic() < self._until_s)

    def report(self, angles_rad: Sequence[float]) -> None:
        """It carries no error code."""
        state = MOVING if self.velocity_m_s.any() else self.state
        report = struct.pack(">IBH", REPORT_BYTES, self.mode << 4 | state, 0) + struct.pack("<7f", *angles_rad)
        for client in list(self._listeners):
            try:
                client.sendall(report.ljust(REPORT_BYTES, b"\0"), socket.MSG_DONTWAIT)
            except OSError:
                self._listeners.remove(client)
                client.close()

    def fail(self, error_code: int) -> None:
        self.error_code = error_code
        self.state = STOPPED

    def hang_up(self) -> None:
        for client in (*self._requesters, *self._listeners):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        for server in self._servers:
            server.shutdown(socket.SHUT_RDWR)
            server.close()
        self.hang_up()

    @property
    def _takes_velocities(self) -> bool:
        return self.mode == VELOCITY_MODE and self.state < PAUSED

    def _accept(self, server: socket.socket, clients: list[socket.socket]) -> None:
        with suppress(OSError):
            while True:
                client, _ = server.accept()
                if not self.reachable:
                    client.close()
                    continue
                client.settimeout(None)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                clients.append(client)
                if clients is self._requesters:
                    threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError, struct.error), client, client.makefile("rb") as stream:
            while True:
                number, protocol, length, function = struct.unpack(">HHHB", stream.read(7))
                answer = self._answer(function, stream.read(length - 1))
                flags = (HAS_ERROR if self.error_code else 0) | (NOT_READY if self.state >= STOPPED else 0)
                client.sendall(struct.pack(">HHHBB", number, protocol, len(answer) + 2, function, flags) + answer)

    def _answer(self, function: int, data: bytes) -> bytes:
        match function:
            case 1:  # version
                return self._version.encode().ljust(40, b"\0")
            case 11:  # enable the motors
                self.motors_on = bool(data[1])
                self.state = CHANGED
            case 12:  # set the state
                startable = self.motors_on and not self.error_code
                self.state = data[0] or (READY if startable else self.state)
            case 13:
                return bytes([self.state])
            case 14:  # commands in the queue
                return bytes(2)
            case 15:  # error and warning
                return bytes([self.error_code, 0])
            case 16:  # clear the error
                self.error_code = 0
                self.state = CHANGED
            case 19:
                self.mode = data[0]
                self.state = CHANGED
            case 82:
                self._take_velocity(data)
            case 124:  # Modbus, to the tool
                return data[:3] + self._gripper(data[2], int.from_bytes(data[3:5], "big"), data[5:])
            case 128:  # a register of the tool's board: the SDK asks only for its baud rate
                return struct.pack(">i", GRIPPER_BAUD_INDEX)
        return b""

    def _take_velocity(self, data: bytes) -> None:
        *speeds_mm_s, _, duration_s = struct.unpack("<3f12xBf", data)
        velocity_m_s = np.array(speeds_mm_s) / 1e3
        self.on_velocity(velocity_m_s)
        if self._takes_velocities:
            self._velocity_m_s = velocity_m_s
            self._until_s = time.monotonic() + (duration_s or math.inf)

    def _gripper(self, function: int, register: int, rest: bytes) -> bytes:
        if function == READ_REGISTERS and register == POSITION_REGISTER:
            return struct.pack(">Bi", 4, self.gripper_pulses if self.reached_pulses is None else self.reached_pulses)
        if function == READ_REGISTERS:
            return struct.pack(">BH", 2, self.gripper_error_code if register == ERROR_REGISTER else 0)
        if register == RESET_REGISTER:
            self.gripper_error_code = 0
        if register == TARGET_REGISTER and not self.gripper_error_code:
            self.gripper_pulses = int.from_bytes(rest[3:7], "big")
        return struct.pack(">H", register) + rest[:2]
