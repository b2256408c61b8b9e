"""An arm that tells its URDF and its tool's pose, under MoveIt Servo or a bare trajectory controller."""

from xml.etree import ElementTree

import mujoco
import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from movie_ros.robots.limiter import Coordinates
from movie_ros.robots.settings import ArmSettings
from movie_ros.ros import messages
from movie_ros.ros.node import ServingNode
from sim_bridge.standin.bodies import Arm, Controller, ServoArm
from sim_bridge.standin.fingers import Fingers
from sim_bridge.standin.joint_reports import JointReports
from sim_bridge.standin.trajectory_controller import TrajectoryController
from sim_bridge.tasks.xarm.cell import XArmCell
from sim_bridge.tasks.xarm.makes import POSE_FRAME, Make

CONTROL_PERIOD_S = 0.004


class Describer:
    """As robot_state_publisher and the maker's broadcaster of the tool's pose do."""

    def __init__(self, node: ServingNode, cell: XArmCell, make: Make) -> None:
        self._cell = cell
        self._make = make
        robot = ElementTree.fromstring(cell.urdf())
        for link in make.links:
            (limit,) = robot.iterfind(f"joint[@name='{link.joint}']/limit")
            limit.set("velocity", str(link.speed_rad_s))
        description = node.publisher(messages.Topic("/robot_description", String, latched=True))
        description.publish(String(data=ElementTree.tostring(robot, "unicode")))
        self._poses = node.create_publisher(PoseStamped, make.pose_topic, 1)

    def tell(self, stamp_ns: int) -> None:
        if not self._poses.get_subscription_count():
            return
        frame, tool = (self._cell.data.body(name) for name in (POSE_FRAME, self._make.flange))
        to_frame = frame.xmat.reshape(3, 3).T
        quaternion = np.zeros(4)
        mujoco.mju_mat2Quat(quaternion, (to_frame @ tool.xmat.reshape(3, 3)).ravel())
        told = PoseStamped(header=messages.header(stamp_ns, POSE_FRAME))
        place = told.pose.position
        turn = told.pose.orientation
        place.x, place.y, place.z = (to_frame @ (tool.xpos - frame.xpos)).tolist()
        turn.w, turn.x, turn.y, turn.z = quaternion.tolist()
        self._poses.publish(told)


class DescribedServoArm(ServoArm):
    """Servo's laws act on each joint, so that the tool can turn too."""

    def __init__(
        self, node: ServingNode, cell: XArmCell, settings: ArmSettings, controller: Controller, make: Make
    ) -> None:
        self._make = make
        super().__init__(node, cell, settings, controller)
        self._describer = Describer(node, cell, make)

    def tick(self, now_s: float, stamp_ns: int) -> None:
        super().tick(now_s, stamp_ns)
        self._describer.tell(stamp_ns)

    def _start_place(self) -> Coordinates:
        return np.array(list(self._angles_rad().values()))

    def _follow(self, before: Coordinates, after: Coordinates) -> dict[str, float]:
        self._cell.servo.glide_joints(after, self.tick_s)
        self._note_place()
        return self._angles_rad()

    def _velocity_of(self, twist: TwistStamped) -> Coordinates:
        parts = twist.twist.linear, twist.twist.angular
        return self._cell.servo.joint_velocities_rad_s(np.ravel([(part.x, part.y, part.z) for part in parts]))

    def _angles_rad(self) -> dict[str, float]:
        return _angles_rad(self._cell, self._make)


class TrajectoryArm(Arm):
    def __init__(
        self, node: ServingNode, cell: XArmCell, settings: ArmSettings, controller: Controller, make: Make
    ) -> None:
        super().__init__(cell)
        self._make = make
        self._time_s = 0.0
        names = [link.joint for link in make.links]
        self._controller = TrajectoryController(names, CONTROL_PERIOD_S, "jazzy" if controller == "jazzy" else "humble")
        node.create_subscription(JointTrajectory, make.trajectory_topic, self._controller.hear, 1)
        self._fingers = Fingers(node, cell, settings, self.tick_s)
        self._reports = JointReports(node, make.joints_topic)
        self._describer = Describer(node, cell, make)

    def tick(self, now_s: float, stamp_ns: int) -> None:
        gripper = self._fingers.tick(self._time_s)
        for _ in range(round(self.tick_s / CONTROL_PERIOD_S)):
            self._time_s += CONTROL_PERIOD_S
            measured_rad = self._cell.data.qpos[: len(self._make.links)]
            self._cell.servo.glide_joints(self._controller.update(self._time_s, measured_rad), CONTROL_PERIOD_S)
        self._note_place()
        self._reports.publish(_angles_rad(self._cell, self._make) | gripper, now_s, stamp_ns, self._fault)
        self._describer.tell(stamp_ns)

    def break_by(self, fault: str) -> None:
        self._fault = fault
        self._controller.active = fault != "deactivate_controller"


def _angles_rad(cell: XArmCell, make: Make) -> dict[str, float]:
    return {link.joint: float(cell.data.joint(link.joint).qpos[0]) for link in make.links}
