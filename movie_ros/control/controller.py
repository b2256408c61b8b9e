"""Frame in, action out, swaps between. It knows no clock and no ROS."""

import copy

import numpy as np
import torch
from numpy.typing import ArrayLike

from movie_ros.control.encoding import StackEncoder, blank_stack, eager_encoder, graph_encoder, onnx_encoder
from movie_ros.core.environment import Frame, Vector
from movie_ros.core.errors import ConfigError, WeightsError, headline
from movie_ros.core.frames import FrameStack
from movie_ros.model.config import on_a_table
from movie_ros.model.eyes import LAYOUTS, Eyes
from movie_ros.model.folder import Model
from movie_ros.model.layers import to_frames
from movie_ros.model.weights import EyesCache, Header, Packet
from movie_ros.planning.planner import Planner
from movie_ros.robots.keep_out import zones_of
from movie_ros.runtimes.recorded_graph import disagreement

COMPILED_LAYOUTS = ("affine2", "homography")  # the slow ones in common use; each adds to the start-up
ENCODING_TOLERANCE = 0.01  # rounding stays far below this, and a graph that reads stale memory does not


class Controller:
    """Plans one action per frame. Call `act` and `swap` from one thread, so a swap falls between steps."""

    def __init__(self, model: Model, *, device: str = "auto", backend: str = "auto", seed: int = 0) -> None:
        config = model.config
        self.avoids_zones = on_a_table(config.observation, config.action) and config.planner.iterations > 0
        self._zones_m = np.zeros((0, 3))
        self._planner = Planner(model.world, config, device, backend, avoids_zones=self.avoids_zones)
        self.device = self._planner.device
        self.backend = self._planner.backend
        self.precision = config.planner.precision
        self.warning = self._planner.warning
        self._world = model.world
        self._observation = config.observation
        self._seed = seed
        self._eyes_cache = EyesCache(model, self.device)
        self._stack = FrameStack(config.observation.frame_stack, config.action.period_ns)
        self._boundaries = 0
        self._action: Vector | None = None
        self._applied: Header | None = None
        self._encoders = self._warmed_encoders(model)
        self._encoder = self._encoders["none"]

    @property
    def applied_version(self) -> int:
        """Of the weights in use; 0 is the model as trained."""
        return self._applied.version if self._applied else 0

    @property
    def needs_state(self) -> bool:
        return self._observation.state_is_input or bool(self.avoids_zones and len(self._zones_m))

    def keep_out(self, zones_m: ArrayLike) -> None:
        """Plan round these from now on: x, y and radius of each, in the arm's base frame. It needs `avoids_zones`."""
        self._zones_m = zones_of(np.ravel(zones_m).tolist())

    def act(self, stamp_ns: int, frame: Frame, state: Vector | None = None) -> Vector | None:
        """The action in [-1, 1] for a uint8 RGB frame, or `None` to stop: the model's output was not finite.

        A gap in the stamps starts afresh. A repeated stamp gets the same answer again.
        """
        spec = self._observation
        if frame.shape != spec.frame_shape or frame.dtype != np.uint8:
            raise ConfigError(f"The model needs uint8 frames of {spec.frame_shape}, not {frame.dtype} {frame.shape}.")
        if self.needs_state and (state is None or state.shape != (len(spec.state),)):
            raise ConfigError(f"The model needs the robot's state: {', '.join(spec.state_names)}.")
        if stamp_ns != self._stack.stamp_ns:
            if self._stack.push(stamp_ns, frame):
                self._planner.reset(self._seed << 32 | self._boundaries)
                self._boundaries += 1
            self._planner.zones_m[:] = 0
            if state is not None and self.avoids_zones and len(self._zones_m):
                self._planner.zones_m[: len(self._zones_m)] = self._zones_m - [*state[:2], 0]
            self._action = self._planner.plan(self._latent(self._stack.stacked(), state))
        return self._action

    def corrected_frame(self) -> Frame:
        """The last frame as the encoder saw it, after the STN."""
        return np.asarray(to_frames(self._corrected.cpu().nan_to_num()).numpy())

    def swap(self, content: bytes) -> None:
        """Apply a weights packet whole, or raise `WeightsError` and change nothing."""
        packet = Packet.from_bytes(content)
        header = packet.header
        if self._applied and header.run_id == self._applied.run_id and header.version <= self._applied.version:
            raise WeightsError(f"The weights are stale: version {header.version} after {self._applied.version}.")
        self._encoder = self._encoders[self._eyes_cache.filled(packet).layout]
        self._applied = header

    @torch.inference_mode()
    def _latent(self, stack: Frame, state: Vector | None) -> Vector:
        features, self._corrected = self._encoder(stack)
        robot_state = torch.zeros(0) if state is None else torch.tensor(state, dtype=torch.float32)
        return np.asarray(self._world.latent(features, robot_state).numpy())

    def _warmed_encoders(self, model: Model) -> dict[str, StackEncoder]:
        """Build and run each layout now, or the first step after a swap would be late."""
        stack = np.random.default_rng(0).integers(256, size=blank_stack(model).shape, dtype=np.uint8)
        encoders = {}
        for layout in LAYOUTS:
            try:
                eyes = self._eyes_cache.eyes(layout)
            except ConfigError:
                continue  # this encoder has no room for that many STNs
            if self.backend == "torch" or layout not in COMPILED_LAYOUTS:
                encoders[layout] = eager_encoder(eyes, self.device)
            else:
                encoders[layout] = self._compiled(eyes, model, stack)
            _, self._corrected = encoders[layout](stack)
        return encoders

    def _compiled(self, eyes: Eyes, model: Model, stack: Frame) -> StackEncoder:
        """Eyes that cannot be compiled, or that then see something else, run eagerly with a warning."""
        try:
            if (self.backend, self.device) == ("onnx", "cpu"):
                encoder = onnx_encoder(eyes, model)
                encoder(stack)
                return encoder
            encoder = graph_encoder(eyes, model, self.device)
            error = disagreement(encoder(stack), eager_encoder(copy.deepcopy(eyes).cpu(), "cpu")(stack))
            if error < ENCODING_TOLERANCE:
                return encoder
            fault = f"differ from eager torch on the CPU by {error:.0%}"
        except Exception as failure:  # CUDA, the tracers and ONNX Runtime share no narrower base
            fault = f"failed with {headline(failure)}"
        self.warning = f"{self.warning or ''} The recorded {eyes.layout} eyes {fault}, and run eagerly.".strip()
        return eager_encoder(eyes, self.device)
