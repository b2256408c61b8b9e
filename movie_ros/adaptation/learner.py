"""Runs a method on a stream of transitions, and turns its proposals into versioned packets."""

import math
import pkgutil
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from movie_ros.adaptation.method import Method
from movie_ros.adaptation.monitor import ViewMonitor
from movie_ros.adaptation.settings import method_entry
from movie_ros.core.errors import ControlError, WeightsError
from movie_ros.core.pairing import Transition
from movie_ros.core.reports import AdaptationReport
from movie_ros.core.specs import Spec
from movie_ros.model.eyes import Eyes
from movie_ros.model.folder import Model
from movie_ros.model.weights import Packet, Wardrobe

KEPT_VERSIONS = 10
KEPT_APART_TRANSITIONS = 25  # so that a method that publishes at every step can still go back some way


class Learner:
    """Knows no clock and no ROS: a driver feeds it, and calls `update` as often as it has time for."""

    def __init__(self, model: Model, method: str, settings: Spec, seed: int = 0, device: str = "cpu") -> None:
        self._name, self._device, self._wardrobe = method, device, Wardrobe(model)
        self._model, self._settings, self._seed = model, settings, seed
        self._method = self._new_method()
        self._monitor = model.preparation and ViewMonitor(model.preparation, model.config.observation.width_px)
        self._run_id = uuid.uuid4().hex
        self.version = self._transitions = self._updates = self._updates_due = 0
        self._cpu_s = 0.0
        self._earlier: deque[bytes] = deque(maxlen=KEPT_VERSIONS)
        self._kept_at_transitions, self._past_rollbacks = -math.inf, 0
        self._ordered: Eyes | None = None  # published next, even while frozen
        self.newest: bytes | None = None  # the last packet taken
        self.enabled = True  # while false, it only watches the view

    def observe(self, transition: Transition) -> None:
        """Updates still due are dropped, so a slow learner never builds a backlog."""
        with self._metered():
            self._transitions += 1
            if self._monitor:
                self._monitor.observe(transition.after.stack[-1])
                self._method.view_shifted, self._method.view_shift_px = self._monitor.shifted, self._monitor.shift_px
            if self.enabled:
                self._updates_due = self._method.observe(transition)

    def update(self) -> bool:
        """Run one update. False if none was due."""
        if not (self.enabled and self._updates_due):
            return False
        with self._metered():
            self._method.update()
            self._updates, self._updates_due = self._updates + 1, self._updates_due - 1
        return True

    def take_packet(self) -> bytes | None:
        """The next version of the weights, if the method has a new one."""
        with self._metered():
            eyes, self._ordered = self._ordered, None
            if eyes is None:
                if not self.enabled or (eyes := self._method.take_proposal()) is None:
                    return None
                if self._transitions - self._kept_at_transitions >= KEPT_APART_TRANSITIONS:
                    self._keep_newest()
            self.version += 1
            self.newest = Packet.of(eyes, self._wardrobe.base_hash, self._run_id, self.version).to_bytes()
            return self.newest

    def resume_from(self, content: bytes) -> None:
        """Start from a saved or applied packet. Raises `WeightsError` if it does not fit."""
        packet = Packet.from_bytes(content)
        self.version = max(self.version, packet.header.version)
        eyes = self._wardrobe.filled(packet)
        if not (self._method.resume_from(eyes) or self._as_trained(eyes)):
            raise WeightsError(f"Method {self._name!r} cannot carry on from STN layout {packet.header.stn_layout!r}.")
        self._ordered = self._method.take_proposal() or eyes

    def reset(self) -> None:
        """Forget all that was learned. The next packet is the method's starting point; `roll_back` undoes it."""
        self._keep_newest()
        self._start_again()
        self._ordered = self._method.take_proposal() or Eyes(self._model)

    def roll_back(self) -> int:
        """Start again from earlier weights, which the next packet holds. Returns the version that they had."""
        while self._earlier:
            packet = Packet.from_bytes(content := self._earlier.pop())
            if packet.finite:
                self._start_again()
                self.resume_from(content)
                self._past_rollbacks += 1
                return packet.header.version
        raise ControlError("There are no earlier weights to go back to. Reset returns to the model as trained.")

    def report(self) -> AdaptationReport:
        loss = self._method.loss
        return AdaptationReport(
            state=self._method.state if self.enabled else "frozen",
            reason=self._method.reason if self.enabled else None,
            method=self._name,
            adapt_device=self._device,
            adapt_warning=self._method.warning,
            transitions=self._transitions,
            updates=self._updates,
            loss=loss if loss is not None and math.isfinite(loss) else None,
            published_version=self.version,
            rollbacks=self._past_rollbacks + self._method.rollbacks,
            view_shifted=self._method.view_shifted,
            view_shift_px=self._method.view_shift_px,
            cpu_s=round(self._cpu_s, 3),
        )

    def _new_method(self) -> Method:
        method_type: type[Method] = pkgutil.resolve_name(method_entry(self._name).implementation)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self._seed)
            return method_type(self._model, self._settings, np.random.default_rng(self._seed), self._device)

    def _start_again(self) -> None:
        old, self._method = self._method, self._new_method()
        self._method.view_shifted, self._method.view_shift_px = old.view_shifted, old.view_shift_px
        self._past_rollbacks += old.rollbacks
        self._updates_due, self._kept_at_transitions = 0, -math.inf

    def _keep_newest(self) -> None:
        if self.newest:
            self._earlier.append(self.newest)
            self._kept_at_transitions = self._transitions

    def _as_trained(self, eyes: Eyes) -> bool:
        pairs = zip(eyes.encoder.parameters(), self._model.encoder.parameters(), strict=True)
        return eyes.layout == "none" and all(torch.equal(*pair) for pair in pairs)

    @contextmanager
    def _metered(self) -> Iterator[None]:
        started_s = time.thread_time()
        yield
        self._cpu_s += time.thread_time() - started_s
