"""When `live` spends time on learning."""

IDLE_AFTER_STEPS = 25  # a second at 25 Hz, so that a change of direction is no pause
# After this many trials with no new winner, more updates seldom help, so only one step in the stride earns them.
PLATEAU_TRIALS = 15
PLATEAU_STRIDE = 5


class Pacing:
    def __init__(self, updates_per_step: int, updates_per_trial: int) -> None:
        self._updates_per_step = updates_per_step
        self._updates_per_trial = updates_per_trial
        self._steps = 0
        self._idle_steps = 0
        self._trials_without_gain = 0
        self._granted = 0
        self._granted_since_trial = 0
        self._updates_since_trial = 0

    @property
    def idle(self) -> bool:
        return self._idle_steps > IDLE_AFTER_STEPS

    @property
    def trial_allowed(self) -> bool:
        """On a busy machine trials must not use up all the time and leave none for learning."""
        return not self._granted or self._updates_since_trial >= min(self._granted_since_trial, self._updates_per_trial)

    def note_step(self, *, moving: bool) -> None:
        self._steps += 1
        self._idle_steps = 0 if moving else self._idle_steps + 1

    def note_update(self) -> None:
        self._updates_since_trial += 1

    def note_trial(self, *, eventful: bool) -> None:
        self._trials_without_gain = 0 if eventful else self._trials_without_gain + 1
        self._granted_since_trial = 0
        self._updates_since_trial = 0

    def grant(self, *, needed: bool) -> int:
        """How many updates this step earns."""
        resting = self._trials_without_gain > PLATEAU_TRIALS and self._steps % PLATEAU_STRIDE != 0
        self._granted = self._updates_per_step if needed and not (self.idle or resting) else 0
        self._granted_since_trial += self._granted
        return self._granted
