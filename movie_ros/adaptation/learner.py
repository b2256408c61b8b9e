"""Runs a method on a stream of transitions, and turns its proposals into versioned packets."""

import math
import pkgutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from movie_ros.adaptation.method import Method
from movie_ros.adaptation.monitor import ViewMonitor
from movie_ros.adaptation.settings import method_entry
from movie_ros.core.errors import WeightsError
from movie_ros.core.pairing import Transition
from movie_ros.core.reports import AdaptationReport
from movie_ros.core.specs import Spec
from movie_ros.model.folder import Model
from movie_ros.model.weights import Packet, Wardrobe


class Learner:
    """Knows no clock and no ROS: a driver feeds it, and calls `update` as often as it has time for."""

    def __init__(self, model: Model, method: str, settings: Spec, seed: int = 0, device: str = "cpu") -> None:
        self._name, self._device, self._wardrobe = method, device, Wardrobe(model)
        method_type: type[Method] = pkgutil.resolve_name(method_entry(method).implementation)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._method = method_type(model, settings, np.random.default_rng(seed), device)
        self._monitor = model.preparation and ViewMonitor(model.preparation, model.config.observation.width_px)
        self._run_id = uuid.uuid4().hex
        self._version = self._transitions = self._updates = self._updates_due = 0
        self._cpu_s = 0.0
        self.enabled = True  # while false, it only watches the view

    def observe(self, transition: Transition) -> None:
        """Updates still due are dropped, so a slow learner never builds a backlog."""
        with self._metered():
            self._transitions += 1
            if self._monitor:
                self._monitor.observe(transition.after.stack[-1])
                self._method.view_shifted = self._monitor.shifted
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
            eyes = self._method.take_proposal() if self.enabled else None
            if eyes is None:
                return None
            self._version += 1
            return Packet.of(eyes, self._wardrobe.base_hash, self._run_id, self._version).to_bytes()

    def resume_from(self, content: bytes) -> None:
        """Start from a saved or applied packet. Raises `WeightsError` if it does not fit."""
        packet = Packet.from_bytes(content)
        self._version = max(self._version, packet.header.version)
        if not self._method.resume_from(self._wardrobe.filled(packet)):
            raise WeightsError(f"Method {self._name!r} cannot carry on from STN layout {packet.header.stn_layout!r}.")

    def report(self) -> AdaptationReport:
        loss = self._method.loss
        return AdaptationReport(
            state=self._method.state if self.enabled else "off",
            reason=self._method.reason if self.enabled else None,
            method=self._name,
            adapt_device=self._device,
            adapt_warning=self._method.warning,
            transitions=self._transitions,
            updates=self._updates,
            loss=loss if loss is not None and math.isfinite(loss) else None,
            published_version=self._version,
            rollbacks=self._method.rollbacks,
            view_shifted=self._method.view_shifted,
            view_shift_px=self._monitor.shift_px if self._monitor else None,
            cpu_s=round(self._cpu_s, 3),
        )

    @contextmanager
    def _metered(self) -> Iterator[None]:
        started_s = time.thread_time()
        yield
        self._cpu_s += time.thread_time() - started_s
