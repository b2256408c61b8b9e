"""Runs a method on a stream of transitions, and turns its proposals into versioned packets."""

import math
import pkgutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import torch

from movie_ros.adaptation.evidence import Evidence
from movie_ros.adaptation.live_states import NOT_THE_CAMERA
from movie_ros.adaptation.method import Method
from movie_ros.adaptation.monitor import CorrectorReading, ViewMonitor, ViewReading
from movie_ros.adaptation.settings import method_entry
from movie_ros.adaptation.versions import VersionHistory
from movie_ros.core.errors import WeightsError
from movie_ros.core.pairing import Transition
from movie_ros.core.reports import AdaptationReport, AdaptationState
from movie_ros.core.settings import overridden
from movie_ros.core.specs import Spec
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.weights import EyesCache, Packet

UNTRIED = "The robot must move before anything shows whether it understands this view."
POSE_LOST = "The camera's pose is not found, so nothing shows how much of the work area it sees."


class Learner:
    """Adapts a model's eyes from reward-free transitions. It knows no clock and no ROS.

    Give it each transition with `learn_from`, and pass what `take_packet` returns to `Controller.swap`. A caller that
    is short of time uses `observe` instead, and calls `update` as often as it can.

    Args:
        method: a name from `movie-ros list`, or `module:Class`.
        settings: the method's, by name. Those left out keep their defaults.
        device: `cpu` or `cuda`.
    """

    def __init__(
        self,
        model: Model,
        method: str = "live",
        settings: Spec | Mapping[str, object] | None = None,
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        if not isinstance(settings, Spec):
            settings = overridden(method_entry(method).defaults, settings or {}, "setting")
        self._model = model
        self._name = method
        self._settings = settings
        self._seed = seed
        self._device = device
        self._eyes_cache = EyesCache(model)
        self._method = self._new_method()

        width_px = model.config.observation.width_px
        self._monitor = ViewMonitor(model.preparation, width_px) if model.preparation else None
        self._view = ViewReading()
        self._evidence = Evidence(width_px)
        self.correction: CorrectorReading | None = None  # a driver with a corrector keeps it up to date
        self.enabled = True  # while false, it only watches the view

        self._run_id = uuid.uuid4().hex
        self._history = VersionHistory()
        self._ordered: Eyes | None = None  # by an operator: published next, even while frozen
        self.version = 0
        self._transitions = 0
        self._updates = 0
        self._updates_due = 0
        self._operator_rollbacks = 0
        self._earlier_automatic_rollbacks = 0  # by the methods that a control has since replaced
        self._cpu_s = 0.0

    @property
    def newest(self) -> bytes | None:
        """The last packet taken."""
        return self._history.newest

    def learn_from(self, transition: Transition) -> None:
        """Observe it, and run every update that it earns."""
        self.observe(transition)
        while self.update():
            pass

    def observe(self, transition: Transition) -> None:
        """Updates still due are dropped, so a slow learner never builds a backlog."""
        with self._metered():
            self._transitions += 1
            if self._monitor:
                self._monitor.observe(transition.after.stack[-1])
            self._view = self._read_view()
            self._tell_method_the_view()
            self._note_evidence()  # now, as another thread may ask for a report while the method works
            if self.enabled:
                self._updates_due = self._method.observe(transition)
                self._note_evidence()

    def update(self) -> bool:
        """Run one update. False if none was due."""
        if not (self.enabled and self._updates_due):
            return False
        with self._metered():
            self._method.update()
            self._note_evidence()
            self._updates += 1
            self._updates_due -= 1
        return True

    def take_packet(self) -> bytes | None:
        """The next version of the weights, if the method has a new one."""
        with self._metered():
            eyes = self._ordered
            self._ordered = None
            if eyes is None:
                eyes = self._method.take_proposal() if self.enabled else None
                if eyes is None:
                    return None
                self._history.keep_newest_if_due(self._transitions)
            self.version += 1
            self._history.newest = Packet.of(eyes, self._eyes_cache.base_hash, self._run_id, self.version).to_bytes()
            return self._history.newest

    def resume_from(self, content: bytes) -> None:
        """Start from a saved or applied packet. Raises `WeightsError` if it does not fit."""
        packet = Packet.from_bytes(content)
        self.version = max(self.version, packet.header.version)
        eyes = self._eyes_cache.filled(packet)
        if not (self._method.resume_from(eyes) or self._as_trained(eyes)):
            raise WeightsError(f"Method {self._name!r} cannot carry on from STN layout {packet.header.stn_layout!r}.")
        self._ordered = self._method.take_proposal() or eyes

    def reset(self) -> None:
        """Forget all that was learned. The next packet is the method's starting point; `undo` takes it back."""
        self._history.reset()
        self._replace_method()
        self._ordered = self._method.take_proposal() or Eyes(self._model)

    def roll_back(self) -> int:
        """Start again from earlier weights, which the next packet holds. Returns the version that they had."""
        version = self._start_again_from(self._history.roll_back())
        self._operator_rollbacks += 1
        return version

    def undo(self) -> int:
        """Return to the weights that the last rollback or reset gave up. Returns the version that they had."""
        return self._start_again_from(self._history.undo())

    def report(self) -> AdaptationReport:
        """The fields of `/adaptation/status` that come from learning, such as `state`, `reason` and `loss`."""
        state, reason, view_untried = self._earned_state()
        unmeasured = state in ("frozen", "paused") or self._evidence.moved_since_loss
        loss = None if unmeasured else self._method.loss
        automatic_rollbacks = self._earlier_automatic_rollbacks + self._method.rollbacks
        return AdaptationReport(
            state=state,
            reason=reason,
            view_untried=view_untried,
            can_undo=self._history.can_undo,
            method=self._name,
            adapt_device=self._device,
            adapt_warning=self._method.warning,
            transitions=self._transitions,
            updates=self._updates,
            loss=loss if loss is not None and math.isfinite(loss) else None,
            published_version=self.version,
            rollbacks=self._operator_rollbacks + automatic_rollbacks,
            view_shifted=self._view.shifted,
            view_shift_px=self._view.shift_px,
            unfamiliar_scene=self._method.unfamiliar_scene,
            cpu_s=round(self._cpu_s, 3),
        )

    def _earned_state(self) -> tuple[AdaptationState, str | None, bool]:
        """The method's state and reason, as far as they hold for the present view, and whether that is untried."""
        if not self.enabled:
            return "frozen", None, self._evidence.moved_since_loss
        state = self._method.state
        reason = self._method.reason
        if state in ("steady", "recovered") and (correction := self.correction):
            if correction.concern:
                return "unrecoverable", correction.concern, False
            if correction.in_3d and correction.state == "lost":
                return "recovering", POSE_LOST, False
        at_home = self._view.shifted is False
        may_be_outdated = state in ("steady", "recovered") or (at_home and state in ("recovering", "unrecoverable"))
        if may_be_outdated and not self._evidence.earned:
            return "recovering", UNTRIED, True
        if at_home and state in ("recovering", "unrecoverable"):
            return state, reason or NOT_THE_CAMERA, False
        return state, reason, False

    def _read_view(self) -> ViewReading:
        """The corrector's word counts while it has the view. Otherwise the localiser's does."""
        correction = self.correction
        if correction and correction.shift_px is not None:
            scale = self._model.config.observation.width_px / correction.width_px
            return ViewReading(correction.shifted, round(scale * correction.shift_px, 1))
        return self._monitor.reading if self._monitor else ViewReading()

    def _tell_method_the_view(self) -> None:
        self._method.correction = self.correction
        self._method.view_shifted = self._view.shifted
        self._method.view_shift_px = self._view.shift_px

    def _note_evidence(self) -> None:
        """Behind a corrector that has confirmed its picture, the model sees the training view from anywhere."""
        corrected = self.correction and self.correction.confirmed
        self._evidence.note(0.0 if corrected else self._view.shift_px, self._method.loss)

    def _new_method(self) -> Method:
        method_type: type[Method] = pkgutil.resolve_name(method_entry(self._name).implementation)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self._seed)
            return method_type(self._model, self._settings, np.random.default_rng(self._seed), self._device)

    def _replace_method(self) -> None:
        automatic_rollbacks = self._method.rollbacks
        self._method = self._new_method()
        self._earlier_automatic_rollbacks += automatic_rollbacks
        self._updates_due = 0
        self._tell_method_the_view()

    def _start_again_from(self, content: bytes) -> int:
        self._replace_method()
        self.resume_from(content)
        return Packet.from_bytes(content).header.version

    def _as_trained(self, eyes: Eyes) -> bool:
        pairs = zip(eyes.encoder.parameters(), self._model.encoder.parameters(), strict=True)
        return eyes.layout == "none" and all(torch.equal(*pair) for pair in pairs)

    @contextmanager
    def _metered(self) -> Iterator[None]:
        started_s = time.thread_time()
        yield
        self._cpu_s += time.thread_time() - started_s
