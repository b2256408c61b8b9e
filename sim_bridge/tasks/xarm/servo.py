"""Cartesian control of the arm: inverse kinematics feeds the joints' position servos."""

import mujoco
import numpy as np

from movie_ros.robots.limiter import Coordinates

XARM7_REST_RAD = np.array([0.0, -0.2, 0.0, 0.7, 0.0, 0.9, 0.0])
POINTING_DOWN_QUAT = np.array([0.0, 1.0, 0.0, 0.0])


class CartesianServo:
    """Moves the tool centre point with the gripper pointing down. The arm's joints are the first in the scene."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, rest_rad: Coordinates) -> None:
        self._rest_rad = rest_rad
        self._arm = slice(len(rest_rad))
        self._model = model
        self._data = data
        self._solver = mujoco.MjData(model)
        self._site = model.site("tcp").id
        self.target_m = np.zeros(3)

    def place(self, target_m: Coordinates) -> None:
        """Put the arm at rest at `target_m`, without motion."""
        self._solver.qpos[self._arm] = self._rest_rad
        self._data.qpos[self._arm] = self._data.ctrl[self._arm] = self._solve(target_m, iterations=12)
        mujoco.mj_kinematics(self._model, self._data)

    def glide(self, target_m: Coordinates, duration_s: float) -> None:
        """Run the physics while the joint set points move evenly towards `target_m`."""
        self.glide_joints(self._solve(target_m, iterations=2), duration_s)

    def glide_joints(self, targets_rad: Coordinates, duration_s: float) -> None:
        start_rad = self._data.ctrl[self._arm].copy()
        travel_rad = targets_rad - start_rad
        steps = round(duration_s / self._model.opt.timestep)
        for step in range(1, steps + 1):
            self._data.ctrl[self._arm] = start_rad + travel_rad * (step / steps)
            mujoco.mj_step(self._model, self._data)
        mujoco.mj_kinematics(self._model, self._data)

    def joint_velocities_rad_s(self, twist: Coordinates) -> Coordinates:
        """That give the tool's linear and angular velocity, by the Jacobian's pseudo-inverse."""
        jacobian = np.zeros((6, self._model.nv))
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_jacSite(self._model, self._data, jacobian[:3], jacobian[3:], self._site)
        return np.asarray(np.linalg.pinv(jacobian[:, self._arm]) @ twist)

    def _solve(self, target_m: Coordinates, iterations: int) -> Coordinates:
        """Damped least squares from the last solution; the spare joint drifts to the rest pose."""
        model = self._model
        solver = self._solver
        self.target_m = target_m
        jacobian = np.zeros((6, model.nv))
        error = np.zeros(6)
        quat = np.zeros(4)
        turn = np.zeros(4)
        for _ in range(iterations):
            mujoco.mj_kinematics(model, solver)
            mujoco.mj_comPos(model, solver)
            mujoco.mj_jacSite(model, solver, jacobian[:3], jacobian[3:], self._site)
            error[:3] = target_m - solver.site_xpos[self._site]
            mujoco.mju_mat2Quat(quat, solver.site_xmat[self._site])
            mujoco.mju_negQuat(quat, quat)
            mujoco.mju_mulQuat(turn, POINTING_DOWN_QUAT, quat)
            mujoco.mju_quat2Vel(error[3:], turn, 1.0)
            arm = jacobian[:, self._arm]
            drift_rad = 0.05 * (self._rest_rad - solver.qpos[self._arm])
            task_step = np.linalg.solve(arm @ arm.T + 1e-5 * np.eye(6), error - arm @ drift_rad)
            solver.qpos[self._arm] += drift_rad + arm.T @ task_step
        return np.array(solver.qpos[self._arm])
