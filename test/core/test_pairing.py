import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.core.frames import FrameStack
from movie_ros.core.pairing import Pairing, Timeline
from movie_ros.core.specs import ActionSpec, Axis, Channel, ObservationSpec

PERIOD = 1000
OBSERVATION = ObservationSpec(height_px=16, width_px=16, frame_stack=2, state=[Channel(name="x", unit="m")])
ACTION = ActionSpec(axes=[Axis(name="v", unit="m/s", low=-1, high=1)], period_s=PERIOD / 1e9, stop="zero")


def frame(tick):
    return np.full(OBSERVATION.frame_shape, tick, np.uint8)


def paired(ticks, order=None, frames=None, state=float):
    """Each topic keeps its own order; `order` says which topic's message arrives next."""
    pairing, found = Pairing(OBSERVATION, ACTION), []
    queues = [list(ticks if frames is None else frames), list(ticks), list(ticks)]
    for topic in order or [0, 1, 2] * 50:
        if queues[topic]:
            tick = queues[topic].pop(0)
            if topic == 0:
                pairing.add_frame(tick * PERIOD, frame(tick))
            elif topic == 1:
                pairing.states.add(tick * PERIOD, np.float32([state(tick)]))
            else:
                pairing.applied_actions.add(tick * PERIOD, np.float32([tick]))
            found += pairing.transitions()
    return [(t.before.stack[:, 0, 0, 0].tolist(), t.action[0], t.after.state[0]) for t in found]


@given(st.permutations([0, 1, 2] * 6))
def test_arrival_order_does_not_matter_and_a_reset_is_a_boundary(order):
    assert paired([1, 2, 3, 7, 8, 9], order) == [([1, 1], 1, 2), ([1, 2], 2, 3), ([7, 7], 7, 8), ([7, 8], 8, 9)]


def test_no_transition_spans_a_dropped_frame():
    assert [action for _, action, _ in paired(range(1, 6), frames=[1, 2, 4, 5])] == [1, 4]


def test_a_repeated_frame_counts_once():
    assert paired([1, 2, 3], frames=[1, 2, 2, 2, 3]) == paired([1, 2, 3])


def test_pairing_goes_on_after_the_clock_jumps_back():
    # Frame 1 overtakes the state that would show the jump, so it is dropped, not paired with old data.
    assert [action for _, action, _ in paired([50, 51, 52, 1, 2, 3, 4])] == [50, 51, 2, 3]


def test_a_non_finite_state_is_left_out():
    found = paired(range(1, 6), state=lambda tick: np.nan if tick == 3 else tick)
    assert [action for _, action, _ in found] == [1, 4]


@given(st.dictionaries(st.integers(1, 2 * PERIOD), st.floats(-1, 1, width=32), max_size=6))
def test_the_mean_action_equals_sampling_every_nanosecond(changes):
    timeline, held = Timeline(PERIOD), np.zeros(2 * PERIOD + 1)
    for stamp, value in sorted({0: 0.5, **changes}.items()):
        timeline.add(stamp, np.float32([value]))
        held[stamp:] = value
    assert timeline.mean(300, 1300)[0] == pytest.approx(held[300:1300].mean(), abs=1e-6)


@pytest.mark.parametrize(("step", "boundary"), [(1, False), (2, False), (3, True), (4, True), (-1, True)])
def test_a_gap_refills_the_stack(step, boundary):
    stack = FrameStack(3, PERIOD)
    stack.push(10 * PERIOD, frame(1))
    assert stack.push((10 + step) * PERIOD, frame(2)) is boundary
    assert stack.stacked()[:, 0, 0, 0].tolist() == ([2, 2, 2] if boundary else [1, 1, 2])


def test_a_late_frame_gets_the_newest_state_and_an_early_one_waits():
    states = Timeline(period_ns=20)
    for stamp_ns in (100, 120, 160):
        states.add(stamp_ns, np.float32([stamp_ns]))
    assert [states.newest(stamp_ns) for stamp_ns in (100, 170, 171)] == [160, 160, None]
