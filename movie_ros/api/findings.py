"""What each node's report means for the operator."""

from dataclasses import dataclass, replace
from typing import Literal

from movie_ros.api.results import Task
from movie_ros.core.board import STALE_AFTER_S, ReportBoard
from movie_ros.core.reports import (
    AdaptationReport,
    CameraReport,
    CorrectorReport,
    PolicyReport,
    RecorderReport,
    RobotReport,
    StatusReport,
)
from movie_ros.view.swaps import swap_sentence

Level = Literal["ok", "warn", "error", "stale"]
Effect = Literal["ok", "degraded", "down"]

MOSTLY = 0.5  # more often than not
JUDGED_EPISODES = 5
CAMERA_PROBLEM = "The camera reports a problem"
LATE_REMEDY = "Free the computer of other work, lower adapt_duty, or plan with fewer samples."
ADAPTATION_STATES: dict[str, tuple[Level, Effect, str]] = {
    "starting": ("warn", "degraded", "Adaptation is waiting to hear the policy"),
    "off": ("ok", "ok", "This method does not learn"),
    "frozen": ("warn", "ok", "Adaptation is frozen"),
    "waiting": ("ok", "ok", "Waiting for the robot to move"),
    "paused": ("warn", "degraded", "Learning is paused"),
    "learning": ("ok", "ok", "Learning, with a method that cannot judge itself"),
    "steady": ("ok", "ok", "The robot understands its camera"),
    "recovering": ("warn", "ok", "The view has changed, and the robot is adapting"),
    "recovered": ("ok", "ok", "The camera has moved, and the robot has adapted"),
    "unrecoverable": ("error", "degraded", "The robot cannot adapt to this view"),
}
# For when the camera is found in its training place, and those words would say otherwise.
HEADLINES_AT_HOME = {
    "recovering": "The robot sees badly, though the camera is in its place",
    "recovered": ADAPTATION_STATES["steady"][2],
    "unrecoverable": "The robot cannot make sense of the picture",
}
VIEW_STATES = {
    "home": "{}: the view is the one from training.",
    "corrected": "{}: it has moved, and the view is corrected.",
    "approximate": "{}: the view is from another place, and is corrected only approximately.",
    "lost": "{}: the training view is not found in the picture.",
}


@dataclass(frozen=True)
class Finding:
    level: Level
    effect: Effect
    message: str
    headline: str = ""  # for the verdict, if this is the chief concern. A finding without one never is
    reason: str = ""  # under that headline, if not the message


def _recent(age_s: float | None) -> bool:
    return age_s is not None and age_s < STALE_AFTER_S


def sentences(*parts: str | None) -> str:
    return " ".join(dict.fromkeys(filter(None, parts)))


def judge_camera(camera: CameraReport, _: ReportBoard) -> Finding:
    complaints = sentences(camera.problem, camera.warning)
    if not _recent(camera.frame_age_s):
        return Finding("error", "down", sentences("The camera node sends no frames.", complaints))
    if complaints:
        return Finding("warn", "degraded", complaints, CAMERA_PROBLEM)
    return Finding("ok", "ok", "Sending frames.")


def judge_policy(policy: PolicyReport, board: ReportBoard) -> Finding:
    if not _recent(policy.action_age_s):
        return Finding("error", "down", sentences("The policy node sends no actions.", policy.last_stop))
    camera = board.latest(CameraReport)
    learner = board.latest(AdaptationReport)
    # A simulator sees the whole way from frame to action, and in lockstep it waits for each.
    late_share = camera.late_share if camera and camera.simulated else policy.late_share
    if policy.running and late_share:
        # A slow camera leaves periods without an action too, and says so itself.
        remedy = None if camera and (camera.problem or camera.warning) else LATE_REMEDY
        message = sentences(f"{late_share:.0%} of the latest control periods got no action in time.", remedy)
        return Finding("error" if late_share > MOSTLY else "warn", "degraded", message, "Actions are late")
    if policy.running and policy.stop_share:
        message = sentences(
            f"{policy.stop_share:.0%} of the latest frames were answered with a stop.", policy.last_stop
        )
        return Finding("error", "degraded", message, "The policy keeps stopping the robot")
    if policy.refusing and learner and policy.applied_version < learner.published_version:
        message = f"The policy refuses the new weights. {policy.last_refusal}"
        return Finding("warn", "degraded", message, "What is learned does not reach the robot")
    if policy.policy_warning:
        return Finding("warn", "ok", policy.policy_warning)
    return Finding("ok", "ok", "Planning." if policy.running else "Stopped, until policy/start.")


def judge_robot(robot: RobotReport, _: ReportBoard) -> Finding:
    if robot.fault:
        return Finding("error", "down", f"The robot has a fault. {robot.fault}")
    if not _recent(robot.state_age_s):
        return Finding("error", "down", sentences("The robot's state is not arriving.", robot.warning))
    if warnings := sentences(robot.hazard, robot.warning):
        return Finding("warn", "degraded", warnings, "The robot reports a problem")
    return Finding("ok", "ok", f"The robot is {robot.mode}{', in a dry run' if robot.dry_run else ''}.")


def judge_adaptation(learner: AdaptationReport, _: ReportBoard) -> Finding:
    finding = _of_state(learner)
    if not learner.save_problem:
        return finding
    unsaved = f"The adaptation is not being saved. {learner.save_problem}"
    if finding.level == "ok":
        return Finding("error", "degraded", unsaved, "The adaptation is not being saved", learner.save_problem)
    message = sentences(finding.message, unsaved)
    reason = sentences(finding.reason, unsaved)
    return Finding("error", "degraded", message, finding.headline, reason)


def _of_state(learner: AdaptationReport) -> Finding:
    level, effect, headline = ADAPTATION_STATES[learner.state]
    advice = learner.reason
    if learner.state == "frozen" and learner.view_untried:
        effect = "degraded"
        headline = "The camera has moved while adaptation is frozen"
        advice = "The weights in use have not been tried on this view. Resume, or put the camera back."
        if learner.view_shifted is False:
            headline = "The camera is back in its training place, but adaptation is frozen"
            advice = "The weights in use were last tried on another view. Resume, or reset."
    elif learner.state == "frozen" and learner.view_shifted:
        headline = "Adaptation is frozen, and the camera is not in its training place"
    elif level == "ok" and learner.unfamiliar_scene:
        level = "warn"
        headline = "The scene is not like the one from training"
    elif learner.state == "steady" and learner.view_shifted:  # the method has yet to take that in
        headline = ADAPTATION_STATES["recovering"][2]
    elif learner.view_shifted is False and learner.state == "recovering" and learner.view_untried:
        headline = "The camera is in its place, and the robot is checking that it sees well"
    elif learner.view_shifted is False:
        headline = HEADLINES_AT_HOME.get(learner.state, headline)
    # Only `recovered` vouches for a camera that has moved.
    unvouched = learner.view_shifted and learner.state != "recovered"
    if level == "ok" and unvouched:
        level = "warn"
    message = sentences(f"{headline}.", None if effect == "ok" else advice)
    if unvouched and learner.state in ("off", "waiting", "learning"):
        message = f"{message} The camera has moved."
    return Finding(level, effect, message, headline, sentences(*_measurements(learner), advice))


def _measurements(learner: AdaptationReport) -> list[str]:
    said = []
    if learner.state == "paused":  # the picture is unfit to measure
        return []
    if learner.view_shifted and learner.view_shift_px is not None:
        said.append(f"The work area has moved by {learner.view_shift_px:.0f} pixels.")
    elif learner.view_shifted is False and learner.state not in ("recovering", "unrecoverable"):
        said.append("The view is the one from training.")
    if learner.state in ("steady", "recovering", "recovered") and learner.loss is not None:
        said.append(f"The model's predictions are {learner.loss:.1f} times as far off as in training.")
    return said


def in_light_of_loop(adaptation: Finding, camera: Finding | None, policy: Finding | None) -> Finding:
    """Adaptation judges the view by frames and actions, so its word counts only while those are sound."""
    if adaptation.level == "ok" and any(one and one.effect != "ok" for one in (camera, policy)):
        return Finding("ok", "ok", "Running, but it cannot vouch for the view until frames and actions are sound.")
    if camera and camera.effect == "degraded" and adaptation.headline == ADAPTATION_STATES["unrecoverable"][2]:
        # Remounting does not mend a mirrored or a grey picture.
        advice = "Mend the camera's problem before you move it."
        return replace(adaptation, message=f"{adaptation.headline}. {advice}", reason=advice)
    return adaptation


def judge_corrector(view: CorrectorReport, _: ReportBoard) -> Finding:
    silence = sentences(f"{view.camera}: no frames come.", view.problem)
    words = VIEW_STATES[view.state].format(view.camera) if view.state else silence
    if view.shows:
        return Finding("error", "down", f"{view.camera}: {swap_sentence(view.shows)}")
    if view.state and view.wrist:
        words = f"{view.camera}: it is on the robot, and passes through."
    if view.state and view.problem:
        effect: Effect = "degraded" if view.usable else "down"
        level: Level = "warn" if view.usable else "error"
        return Finding(level, effect, f"{view.camera}: {view.problem}", CAMERA_PROBLEM)
    if view.concern and not view.before_model:  # before our model, the adaptation node says it
        if view.usable:
            return Finding("warn", "degraded", f"{view.camera}: {view.concern}", "A camera's view may not serve")
        return Finding("error", "down", f"{view.camera}: {view.concern}")
    if view.warning and view.usable:
        return Finding("warn", "degraded", f"{view.camera}: {view.warning}", CAMERA_PROBLEM)
    if view.state in ("home", "corrected"):
        return Finding("ok", "ok", words)
    if view.before_model:  # the camera and adaptation nodes say what this does to the loop
        return Finding("warn", "ok", words)
    if view.usable:
        return Finding("warn", "degraded", words, "A camera's view is corrected only approximately")
    return Finding("error", "down", sentences(words, view.warning))


def judge_recorder(recorder: RecorderReport, _: ReportBoard) -> Finding:
    if recorder.problem:
        return Finding("error", "degraded", recorder.problem, "The recording has ended")
    return Finding("ok", "ok", "Recording.")


def judge_status(status: StatusReport, _: ReportBoard) -> Finding:
    if status.problem:
        return Finding("warn", "degraded", status.problem, "Events are not being logged")
    return Finding("ok", "ok", "Serving.")


def judge_task(task: Task) -> Finding | None:
    """`None` while no result is known."""
    successes = [episode.success for episode in task.episodes if episode.success is not None][-JUDGED_EPISODES:]
    if not successes:
        return None
    failures = successes.count(False)
    failed = "failed" if task.metric == "success" else "earned under half of the model's return in training"
    message = f"{failures} of the last {len(successes)} episodes {failed}."
    # One failure is no trend, and two successes in a row end one.
    if failures > max(1, MOSTLY * len(successes)) and not all(successes[-2:]):
        effect: Effect = "degraded" if failures == JUDGED_EPISODES else "ok"
        return Finding("warn", effect, message, "The robot is failing at its task")
    return Finding("ok", "ok", message)
