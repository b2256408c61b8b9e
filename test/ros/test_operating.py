"""The dashboard, the controls and the lifecycle, over the real nodes."""

import json
import math
from contextlib import closing
from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect

from harness import Cell, messages, running
from movie_ros import graph
from movie_ros.core.errors import RobotError
from movie_ros.core.reports import AdaptationReport, CameraReport, PolicyReport, RecorderReport, StatusReport
from movie_ros.model.weights import Packet
from movie_ros.recording.bags import read_bag
from movie_ros.ros.control_services import TIMED_CONTROL, timed_request
from movie_ros.ros.observer import Observer
from movie_ros.ros.runner import Runner
from serving import browsing

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus  # isort: skip
from lifecycle_msgs.msg import Transition  # isort: skip
from lifecycle_msgs.srv import ChangeState  # isort: skip
from rcl_interfaces.srv import DescribeParameters, ListParameters, SetParametersAtomically  # isort: skip

pytestmark = pytest.mark.slow


def ask(cell, service_type, name, **fields):
    client = cell.observer.node.create_client(service_type, name)
    cell.until(client.service_is_ready)
    future = client.call_async(service_type.Request(**fields))
    return cell.until(future.result)


def test_an_operator_moves_the_camera_and_works_the_controls_from_the_page(tmp_path):
    nodes = "camera", "policy", "adaptation", "status", "recorder"
    arguments = {"data_dir": str(tmp_path), "record": str(tmp_path / "bag"), "record_quota_mb": 1, "respawn": True}
    # In real time, a browser on the same cores makes actions late, which outranks every headline below.
    with running(nodes, episodes=0, clock="lockstep", **arguments) as cell, browsing() as page:
        url = cell.report(StatusReport).url
        cell.report(CameraReport, lambda report: report.frames)
        page.goto(url)
        for name in ("camera", "corrected", "training"):
            expect(page.locator(f"#{name}")).to_have_attribute("width", "84")

        def press(name, words):
            page.get_by_role("button", name=name).click()
            expect(page.locator("#outcome")).to_contain_text(words)

        press("Freeze", "is frozen, at version")
        expect(page.locator("#headline")).to_have_text("Adaptation is frozen")
        page.select_option("#shift", "fov")
        expect(page.locator("#reason")).to_contain_text("has moved by")
        page.drag_and_drop(
            "#camera", "#camera", source_position={"x": 150, "y": 50}, target_position={"x": 50, "y": 50}
        )
        expect(page.locator("#shift-now")).to_contain_text("pose:azimuth_deg=3")
        expect(page.locator("#task")).to_contain_text("Task: xarm-reach")
        expect(page.locator("#results li").first).to_be_visible()
        page.on("dialog", lambda dialog: dialog.accept())
        press("Reset", "the policy uses it")
        press("Roll back", "has the weights of version")
        press("Undo", "again, and the policy uses it")
        press("Save", "Saved version")
        page.close()

        (saved,) = (tmp_path / "saved").iterdir()
        version = Packet.from_bytes(saved.read_bytes()).header.version
        assert cell.get("/adaptation/status").json()["applied_version"] == version > 2
        for shift in ("os:getcwd", "novel\0\ud800"):
            headers = {"content-type": "application/json"}
            body = json.dumps({"shift": shift})
            refused = httpx.post(url + "/sim/shift", content=body, headers=headers, trust_env=False, timeout=60)
            assert (refused.status_code in (409, 422), refused.json()["success"]) == (True, False)

        before = cell.report(AdaptationReport).instance
        for instance, deadline_s, words in [(before, 0.0, "expired"), ("another", math.inf, "started again")]:
            request = timed_request("reset", instance, deadline_s)
            result = ask(cell, SetParametersAtomically, TIMED_CONTROL, parameters=request.parameters).result
            assert (result.successful, words in result.reason) == (False, True)
        cell.runner.process("adaptation").kill()
        cell.until(lambda: cell.runner.ended() or cell.runner.respawns["adaptation"])
        reborn = cell.report(AdaptationReport, lambda report: report.instance != before and report.state != "starting")
        assert (reborn.state, reborn.published_version) == ("frozen", version + 1)
        assert "quota of 1 MB" in cell.report(RecorderReport, lambda report: report.problem).problem
    assert 0.5e6 < sum(file.stat().st_size for file in (tmp_path / "bag").iterdir()) < 1.02e6
    assert len(list(read_bag(tmp_path / "bag"))) > 50
    assert "rollback: Version" in (tmp_path / "events.jsonl").read_text()


def test_a_manager_walks_the_nodes_through_their_lifecycle_and_diagnostics_follow():
    """In lockstep, or a busy machine would make the policy late, and so never OK."""
    with running(episodes=0, autostart=False, namespace="cell_1", clock="lockstep") as cell:
        levels = {}
        cell.observer.node.create_subscription(
            DiagnosticArray, "/diagnostics", lambda news: levels.update({s.name: s.level for s in news.status}), 5
        )

        def change(node, *labels):
            requests = (Transition(id=getattr(Transition, f"TRANSITION_{label.upper()}")) for label in labels)
            return [ask(cell, ChangeState, f"{node}/change_state", transition=one).success for one in requests]

        def policy_is(level):
            cell.until(lambda: levels.get("movie_ros: cell_1/policy") == level)

        policy_is(DiagnosticStatus.STALE)
        assert change("policy", "activate", "configure") == [False, True]
        assert change("adaptation", "configure") == [True]
        policy_is(DiagnosticStatus.WARN)
        with pytest.raises(RobotError, match="inactive"):
            cell.observer.call("adaptation/reset")
        assert change("policy", "activate") + change("adaptation", "activate") == [True, True]
        policy_is(DiagnosticStatus.OK)

        for node in ("camera", "policy", "adaptation", "status"):
            names = set(ask(cell, ListParameters, f"{node}/list_parameters").result.names)
            names -= {"use_sim_time", "start_type_description_service"}
            for one in ask(cell, DescribeParameters, f"{node}/describe_parameters", names=list(names)).descriptors:
                assert one.description
                assert bool(one.integer_range or one.floating_point_range) == (one.type in (2, 3)), one.name

        assert change("policy", "deactivate") == [True]
        stopped = cell.report(PolicyReport, lambda report: not report.active).actions
        assert cell.report(PolicyReport, lambda report: report.action_age_s > 0.5).actions == stopped
        assert cell.get("/health").status_code == 503
        assert all(change("policy", "cleanup", "configure", "activate"))
        assert all(change("adaptation", "deactivate", "cleanup", "configure", "activate"))
        cell.report(PolicyReport, lambda report: report.actions and report.applied_version)
        assert cell.observer.node.count_publishers(messages.POLICY_ACTION.name) == 1
    assert not cell.runner.failures


def test_two_robots_on_one_domain_never_take_each_others_weights():
    with running(["policy", "adaptation"], namespace="left", method="warm") as left:
        arguments = {"task": "xarm-reach", "port": 0, "backend": "torch", "namespace": "right"}
        built = graph.build("sim.launch.py", {**arguments, "domain": left.graph.environment["ROS_DOMAIN_ID"]})
        built = replace(built, nodes=[node for node in built.nodes if node.name == "policy"])
        with closing(Observer(built)) as observer, Runner(built) as runner:
            right = Cell(built, runner, observer)
            right.until(lambda: observer.node.count_publishers("/left/adaptation/weights"))
            right.report(PolicyReport)
            left.report(PolicyReport, lambda report: report.applied_version == 1)
            assert "Version 2" in left.observer.call("adaptation/reset")
            reports = right.record(messages.REPORT)
            right.until(lambda: len(reports) > 3)
            assert right.report(PolicyReport).model_dump(include={"swaps", "refused_weights"}) == {
                "swaps": 0,
                "refused_weights": 0,
            }
