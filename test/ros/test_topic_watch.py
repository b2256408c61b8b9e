"""Real rclpy nodes in this process, in a private domain."""

import time

import pytest

from local_graph import local_graph
from movie_ros import ConfigError
from movie_ros.core.arrivals import MIN_RATE_MESSAGES, Arrivals
from movie_ros.ros.topic_watch import TopicWatch

from std_msgs.msg import Bool, Int8  # isort: skip


def test_it_names_rivals_absence_a_wrong_type_and_what_cannot_be_true(monkeypatch):
    with local_graph(monkeypatch) as ros:
        node, driver, rival = map(ros.node, ("ours", "driver", "rival"))
        watch = TopicWatch(node)

        def says(words):
            ros.until(lambda: words in (watch.problem() or "all is well"))

        node.create_publisher(Int8, "/out", 1)
        watch.commands("/out")
        topic = watch.reads("/in", "arm.input", ["std_msgs/msg/Int8"], min_hz=1e9)
        driver.create_publisher(Int8, "/other", 1)
        says("Nothing publishes /in. Start its driver, or correct arm.input. Of its type there is /other")
        wrong = driver.create_publisher(Bool, "/in", 1)
        says("is a std_msgs/msg/Bool")
        driver.destroy_publisher(wrong)
        driver.create_publisher(Int8, "/in", 1)
        says("all is well")
        for name, words in (("/out", "/out is also published by /rival"), ("/in", "/driver and /rival publish /in")):
            publisher = rival.create_publisher(Int8, name, 1)
            says(words)
            rival.destroy_publisher(publisher)
            says("all is well")
        for _ in range(MIN_RATE_MESSAGES):
            topic.heard(time.time_ns() - 10**10)
        topic.doubt("jumps")
        report = watch.reports()[1]
        assert (report.problem, report.publishers) == ("/in jumps. Check /driver.", ["/driver"])
        assert report.lag_s >= 10
        assert "Raise its rate" in watch.warning()
        with pytest.raises(ConfigError, match="no topic name"):
            watch.reads("/joint states")


@pytest.mark.parametrize(("steady_s", "believed_s"), [(0.02, 0.02), (0.35, 0), (-5, 0), (1.8e9, 0)])
def test_stamps_on_any_clock_undo_a_wait_in_a_queue(steady_s, believed_s):
    arrivals = Arrivals()
    for tick in range(20):
        arrivals.note(tick / 10, steady_s)
    assert (arrivals.rate_hz, arrivals.lag_s, arrivals.age_s(2.4)) == pytest.approx((10, steady_s, 0.5))
    assert arrivals.note(2.3, steady_s + 0.3) == pytest.approx(2 - believed_s, abs=1e-6)
