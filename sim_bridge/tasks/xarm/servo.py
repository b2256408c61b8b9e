"""Cartesian control of the arm: inverse kinematics feeds the joints' position servos."""

import mujoco
import numpy as np

from movie_ros.robots.limiter import Coordinates

JOINTS = 7  # the first in the scene
REST_POSE_RAD = np.array([0.0, -0.2, 0.0, 0.7, 0.0, 0.9, 0.0])
POINTING_DOWN_QUAT = np.array([0.0, 1.0, 0.0, 0.0])


class CartesianServo:
    """Moves the tool centre point with the gripper pointing down."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model = model
        self._data = data
        self._solver = mujoco.MjData(model)
        self._site = model.site("tcp").id
        self.target_m = np.zeros(3)

    def place(self, target_m: Coordinates) -> None:
        """Put the arm at rest at `target_m`, without motion."""
        self._solver.qpos[:JOINTS] = REST_POSE_RAD
        self._data.qpos[:JOINTS] = self._data.ctrl[:JOINTS] = self._solve(target_m, iterations=12)

    def glide(self, target_m: Coordinates, duration_s: float) -> None:
        """Run the physics while the joint set points move evenly towards `target_m`."""
        start_rad = self._data.ctrl[:JOINTS].copy()
        travel_rad = self._solve(target_m, iterations=2) - start_rad
        steps = round(duration_s / self._model.opt.timestep)
        for step in range(1, steps + 1):
            self._data.ctrl[:JOINTS] = start_rad + travel_rad * (step / steps)
            mujoco.mj_step(self._model, self._data)
        mujoco.mj_kinematics(self._model, self._data)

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
            arm = jacobian[:, :JOINTS]
            drift_rad = 0.05 * (REST_POSE_RAD - solver.qpos[:JOINTS])
            task_step = np.linalg.solve(arm @ arm.T + 1e-5 * np.eye(6), error - arm @ drift_rad)
            solver.qpos[:JOINTS] += drift_rad + arm.T @ task_step
        return np.array(solver.qpos[:JOINTS])
