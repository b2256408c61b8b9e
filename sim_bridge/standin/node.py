"""The stand-in's process: a webcam's driver, a robot's driver, and a person who lays out jobs."""

import gc
import random
import time
from collections import deque
from contextlib import closing
from typing import cast

import cv2
import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from movie_ros.camera.companions import Depth
from movie_ros.cell import read_cell
from movie_ros.core.environment import Sensed, episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode, Stopping
from sim_bridge.shifts import NamedShift, parse_shift
from sim_bridge.standin.bodies import Arm, Body, Controller, SdkArm, ServoArm, TrajectoryHand
from sim_bridge.standin.described_arms import DescribedServoArm, TrajectoryArm
from sim_bridge.standin.spoiled_pictures import SPOILERS
from sim_bridge.tasks import make_env
from sim_bridge.tasks.adroit.hand import AdroitHand
from sim_bridge.tasks.xarm.cell import XArmCell
from sim_bridge.tasks.xarm.lived_in import LivedIn
from sim_bridge.tasks.xarm.makes import MAKES, Make

SIZE_PX = (640, 480)
RENDERED_PER_MODEL_PX = 2
FRAME_PERIOD_S = 1 / 30
CAMERA_DELAY_S = 0.06
MAX_CATCH_UP_S = 0.1
FAULTS = ("unplug_camera", "lag_camera_stamps", "lose_state", "freeze_state", "slow_state")
PICTURE_FAULTS = ("freeze_camera", *SPOILERS)
CONTROLLER_FAULTS = ("deactivate_controller", "halt_servo")
SDK_FAULTS = ("pause_arm", "switch_mode", "collide", "break_gripper", "drop_connection")
FRAME_FAULTS = ("drop_frames", "repeat_frames", "reorder_frames", "jump_camera_clock")
DROPPED_SHARE = 0.3
STAMP_ERRORS_NS = {"jump_camera_clock": 3600 * 10**9, "lag_camera_stamps": 350_000_000}


def _scene(task: str, make: Make | None, lived_in: bool) -> XArmCell | AdroitHand:
    env = make_env(task)
    if not isinstance(env, XArmCell | AdroitHand):
        raise ConfigError(f"The stand-in has the xArm's and Adroit's tasks, and no {task}.")
    if not (make or lived_in):
        return env
    if not isinstance(env, XArmCell):
        raise ConfigError("Only the xArm's tasks have other arms, and a lived-in bench.")
    env.close()
    return type(env)(make, lived_in=lived_in)


def _depth_message(depth_m: Depth, stamped: Header) -> Image:
    height, width = depth_m.shape
    data = messages.octets((1000 * depth_m).round().astype("<u2").tobytes())
    return Image(header=stamped, width=width, height=height, encoding="16UC1", step=2 * width, data=data)


class StandInNode(ServingNode):
    def __init__(self) -> None:
        super().__init__("standin")
        cv2.setNumThreads(1)
        self.task = self.parameter("task", "xarm-reach", "The task.")
        self._seed = self.parameter("seed", 0, "Of the jobs.")
        self.cell = cell = read_cell(self.parameter("cell", "", "The cell's YAML file."))
        make = MAKES.get(self.parameter("arm", "xarm7", "Its make."))
        lived_in = self.parameter("lived_in", False, "A worn bench, with shadows, drifting light and clutter.")
        self._env = env = _scene(self.task, make, lived_in)
        home = env.shift = NamedShift("none", (LivedIn(),) if lived_in else ())
        knock = parse_shift(self.parameter("shift", "none", "Where standin/knock moves the camera."))
        controller = cast(Controller, self.parameter("controller", "humble", "Whose laws the robot follows."))
        self._body = self._body_for(controller, make)
        height_px = RENDERED_PER_MODEL_PX * self.parameter(
            "model_height_px", 84, "Of the pictures that the model gets."
        )
        self._rendered_px = height_px * SIZE_PX[0] // SIZE_PX[1], height_px
        self._fault = ""
        self._jobs = 0
        self._picture = Image()
        self._depth_m: Depth | None = None
        self._chance = random.Random(self._seed)
        self._noise = np.random.default_rng(self._seed)
        self._overtaken: Image | None = None
        self._on_the_wire: deque[tuple[float, Image, Image | None]] = deque()
        self._images = self.create_publisher(Image, cell.camera.source, 2)
        self._depths = self.create_publisher(Image, topic, 2) if (topic := cell.camera.depth_topic) else None

        def knocked() -> str:
            env.shift = NamedShift(knock.name, (*home.parts, *knock.parts))
            return knock.name

        self.offer("standin/knock", knocked)
        self.offer("standin/next_job", self._next_job)
        self.offer("standin/judge", lambda: "solved" if self._env.solved else "unsolved")
        if isinstance(arm := self._body, Arm):
            self.offer("standin/top_speed", lambda: str(arm.take_top_speed_m_s()))
        for fault in (*FAULTS, *PICTURE_FAULTS, *CONTROLLER_FAULTS, *SDK_FAULTS, *FRAME_FAULTS, "mend"):
            self.offer(f"standin/{fault}", lambda fault=fault: self._break(fault))  # type: ignore[misc]

    def run(self, stopping: Stopping) -> None:
        with closing(self._env):
            self._shot()  # the first render is slow
            gc.freeze()
            tick_s = frame_s = time.monotonic()
            while not stopping():
                now_s = time.monotonic()
                if now_s >= tick_s:
                    tick_s = max(tick_s, now_s - MAX_CATCH_UP_S)
                    self._body.tick(tick_s, self.get_clock().now().nanoseconds - round(1e9 * (now_s - tick_s)))
                    tick_s += self._body.tick_s
                if now_s >= frame_s:
                    frame_s = max(frame_s + FRAME_PERIOD_S, now_s)
                    self._on_the_wire.append((now_s + CAMERA_DELAY_S, *self._captured()))
                while self._on_the_wire and self._on_the_wire[0][0] <= now_s:
                    self._publish(*self._on_the_wire.popleft()[1:])
                next_s = min(tick_s, frame_s, *(due_s for due_s, _, _ in self._on_the_wire))
                self.spinner.spin_once(max(next_s - time.monotonic(), 0.0))

    def _body_for(self, controller: Controller, make: Make | None) -> Body:
        env = self._env
        arm = self.cell.arm
        if isinstance(env, AdroitHand) and self.cell.joints:
            return TrajectoryHand(self, env, self.cell.joints, "jazzy" if controller == "jazzy" else "humble")
        if not (isinstance(env, XArmCell) and arm):
            raise ConfigError(
                f"The stand-in needs `arm` for xArm tasks and `joints` for Adroit's. This is {self.task}."
            )
        if make:  # which may not fold as tightly as the task's own start needs
            env.servo.place(np.array(arm.home_m))
            return (DescribedServoArm if arm.driver == "servo" else TrajectoryArm)(self, env, arm, controller, make)
        return SdkArm(self, env, arm) if controller == "sdk" else ServoArm(self, env, arm, controller)

    def _publish(self, picture: Image, depth: Image | None) -> None:
        delivered = self._delivered(picture)
        if delivered and depth and self._depths:
            self._depths.publish(depth)
        for one in delivered:
            self._images.publish(one)

    def _delivered(self, picture: Image) -> list[Image]:
        overtaken = self._overtaken
        self._overtaken = None
        if self._fault == "unplug_camera" or (self._fault == "drop_frames" and self._chance.random() < DROPPED_SHARE):
            return []
        if self._fault == "reorder_frames":
            self._overtaken = None if overtaken else picture
            return [picture, overtaken] if overtaken else []
        return [picture] * (2 if self._fault == "repeat_frames" else 1)

    def _shot(self) -> Sensed:
        return self._env.shot(self._rendered_px, with_depth=self._depths is not None)

    def _captured(self) -> tuple[Image, Image | None]:
        """The picture, and its depth for a cell that names a topic for it."""
        now_ns = self.get_clock().now().nanoseconds - STAMP_ERRORS_NS.get(self._fault, 0)
        stamped = messages.header(now_ns, "camera")
        data = self._picture.data
        if self._fault != "freeze_camera":
            self._env.move_camera_on()
            shot = self._shot()
            self._depth_m = shot.depth_m
            frame = shot.picture
            if self._fault in SPOILERS:
                frame = SPOILERS[self._fault](frame, self._noise)
            large = cv2.resize(frame, SIZE_PX, interpolation=cv2.INTER_NEAREST_EXACT)
            data = messages.octets(cv2.cvtColor(large, cv2.COLOR_RGB2YUV_YUY2).tobytes())
        width, height = SIZE_PX
        self._picture = Image(
            header=stamped, width=width, height=height, encoding="yuv422_yuy2", step=2 * width, data=data
        )
        depth = None if self._depth_m is None else _depth_message(self._depth_m, stamped)
        return self._picture, depth

    def _next_job(self) -> str:
        self._body.next_job(episode_seed(self._seed, self._jobs))
        self._jobs += 1
        return f"Job {self._jobs - 1} is laid out."

    def _break(self, fault: str) -> str:
        """Returns when the last good input arrives, in nanoseconds."""
        self._fault = fault
        self._body.break_by(fault)
        good_for_s = 0.0
        if fault in PICTURE_FAULTS and self._on_the_wire:
            good_for_s = self._on_the_wire[-1][0] - time.monotonic()
        return str(self.get_clock().now().nanoseconds + round(1e9 * good_for_s))
