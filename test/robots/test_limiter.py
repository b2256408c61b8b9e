import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from movie_ros.robots.limiter import Limits, VelocityLimiter

LIMITS = Limits(speed_m_s=0.35, acceleration_m_s2=2.0, low_m=(0.17, -0.32), high_m=(0.66, 0.32), reach_m=0.7)
PERIOD_S = 0.04
START_M = np.array([0.6, 0.2])
commands = st.none() | st.tuples(*[st.floats(-5, 5) | st.sampled_from([np.nan, np.inf])] * 2).map(np.array)


@given(st.lists(st.tuples(commands, st.integers(1, 25)), max_size=12))
def test_no_command_breaks_a_cap(script):
    limiter, position, before = VelocityLimiter(LIMITS, PERIOD_S), START_M, np.zeros(2)
    for wanted, steps in script:
        for _ in range(steps):
            velocity = limiter.limit(wanted, position)
            position = position + velocity * PERIOD_S
            assert np.linalg.norm(velocity) <= LIMITS.speed_m_s + 1e-9
            assert np.linalg.norm(velocity - before) <= LIMITS.acceleration_m_s2 * PERIOD_S + 1e-9
            assert position == pytest.approx(position.clip(LIMITS.low_m, LIMITS.high_m))
            assert np.linalg.norm(position) < LIMITS.reach_m + 1e-3
            before = velocity


@pytest.mark.parametrize("stop", [None, np.array([np.nan, 0.1])])
def test_it_reaches_the_command_and_brakes_to_rest(stop):
    limiter = VelocityLimiter(LIMITS, PERIOD_S)
    speeds = [limiter.limit(wanted, np.array([0.4, 0]))[0] for wanted in [np.array([0.2, 0])] * 3 + [stop] * 3]
    assert speeds == pytest.approx([0.08, 0.16, 0.2, 0.12, 0.04, 0])
