"""Gets a learner's weights to a policy across a network that may lose them. It is handed the time."""

from movie_ros.adaptation.learner import Learner
from movie_ros.core.reports import PolicyReport

# From a new learner's first frame. Long enough for DDS to bring the policy's latched weights, if it has any.
LISTEN_S = 5.0
CONFIRM_S = 2.0  # ten of the policy's reports, any of which could say that it uses the new weights


def may_start_afresh(policy: PolicyReport | None, first_frame_s: float | None, now_s: float) -> bool:
    """Whether a learner that has not heard the policy's weights may publish its own, without undoing better ones."""
    if policy and policy.applied_version == 0:
        return True
    return first_frame_s is not None and now_s > first_frame_s + LISTEN_S


class Delivery:
    """Wherever it takes `policy`, that is a fresh report, or `None` if the policy is silent."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._sent_at_s = 0.0

    def packet_to_send(self, policy: PolicyReport | None, now_s: float) -> bytes | None:
        """New weights, or the newest again: the policy keeps one offer, and another sender's may have replaced ours."""
        packet = self._learner.take_packet()
        if not packet and policy and not self.confirmed(policy) and self.overdue(now_s):
            packet = self._learner.newest
        if packet:
            self._sent_at_s = now_s
        return packet

    def confirmed(self, policy: PolicyReport | None) -> bool:
        return policy is not None and policy.applied_version >= self._learner.version

    def overdue(self, now_s: float) -> bool:
        """Whether the policy has had its time to confirm the last packet."""
        return now_s > self._sent_at_s + CONFIRM_S
