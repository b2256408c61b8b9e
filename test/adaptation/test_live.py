"""`live` on recorded streams, so that each test controls exactly what it sees."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

import numpy as np
import pytest
import torch

from movie_ros import ConfigError, load_model
from movie_ros.adaptation.buffer import Batch, SpanCutter
from movie_ros.adaptation.candidate import Candidate, Trainee
from movie_ros.adaptation.guard import Guard
from movie_ros.adaptation.learner import Learner
from movie_ros.adaptation.memory import Memory
from movie_ros.adaptation.motion import shows_motion
from movie_ros.adaptation.objective import PreparedObjective, Score
from movie_ros.adaptation.settings import LiveSettings, MovieSettings
from movie_ros.adaptation.strategies import Prepared
from movie_ros.adaptation.warm import warm_eyes
from movie_ros.core.pairing import Observation, Transition
from movie_ros.model.catalog import shipped_models
from movie_ros.model.eyes import Eyes
from movie_ros.model.homography import from_offsets, warp
from movie_ros.model.layers import to_images
from movie_ros.model.weights import EyesCache, Packet
from sim_bridge.shifts import DEMO_KNOCK
from support import packet_of, random_frame, teacher_episodes, teacher_transitions


@cache
def stream(shift, first_seed=0, episodes=4):
    return teacher_transitions("xarm-reach", shift, range(first_seed, first_seed + episodes))


def live(model, **settings):
    return Learner(model, "live", LiveSettings(**settings))


def feed(learner, transitions):
    """Returns the packets published."""
    packets = [learner.take_packet()]
    for transition in transitions:
        learner.observe(transition)
        while learner.update():
            pass
        packets.append(learner.take_packet())
    return [packet for packet in packets if packet]


def latent_error(model, packet, shift):
    """An oracle: the distance to the latent of the same scene on the training view, in standard deviations."""
    shifted, home = (torch.from_numpy(np.stack([t.after.stack for t in stream(s, 50)[::5]])) for s in (shift, "none"))
    seen = EyesCache(model).filled(Packet.from_bytes(packet))(shifted)
    truth = model.encoder(to_images(home))
    variance = model.preparation.latent_variance if model.preparation else truth.var(0).mean()
    return ((seen - truth).square().mean(1) / variance).sqrt().mean()


def repainted(transitions, paint):
    ends = [Observation(paint(step.after.stack), step.after.state) for step in transitions]
    return [Transition(a, step.action, b) for a, step, b in zip(ends, transitions[1:], ends[1:], strict=False)]


def spans_of(transitions, action):
    cutter = SpanCutter(Prepared.span_steps)
    return [span for span in map(cutter.add, transitions) if span and shows_motion(span, action)]


def test_it_recovers_from_a_knock_that_defeats_the_warm_start_and_rolls_back(reach_model):
    learner = live(reach_model)
    packets = feed(learner, stream(DEMO_KNOCK))
    assert latent_error(reach_model, packets[0], DEMO_KNOCK) > 0.6
    assert latent_error(reach_model, packets[-1], DEMO_KNOCK) < 0.25
    assert (learner.report().state, learner.report().view_shifted) == ("recovered", True)

    packets += feed(learner, stream("none", episodes=2))
    assert latent_error(reach_model, packets[-1], "none") < 0.1
    assert [Packet.from_bytes(packet).header.version for packet in packets] == list(range(1, len(packets) + 1))
    assert learner.report().state == "steady"
    assert learner.report().rollbacks > 0


def test_no_all_clear_comes_before_it_is_earned_and_a_frozen_learner_has_no_loss(reach_model):
    def states(transitions):
        for transition in transitions:
            feed(learner, [transition])
            yield learner.report().state

    learner = live(reach_model)
    feed(learner, stream("novel", episodes=2))
    assert learner.report().state == "recovered"
    # The camera passes through its training place. The monitor's median takes up to 12 frames to follow a move.
    told = list(states([*stream("none")[:15], *stream("pose:roll_deg=120", episodes=1)[:20]]))
    assert set(told[12:]) == {"recovering"}

    learner.enabled = False
    assert (learner.report().loss, learner.report().view_untried) == (None, False)
    feed(learner, stream("novel", episodes=1)[:20])
    assert (learner.report().loss, learner.report().view_untried) == (None, True)


@pytest.mark.parametrize(("before", "state"), [("none", "steady"), ("fov", "recovered")])
def test_a_knock_while_the_arm_rests_is_not_called_recovered(before, state, reach_model):
    def resting(shift):
        ends = [step.after for step in stream(shift)[40:50]] * 5
        return [Transition(a, np.zeros(2, np.float32), replace(b, state=a.state)) for a, b in pairwise(ends)]

    learner = live(reach_model)
    feed(learner, stream(before) + resting(before))
    assert learner.report().state == state
    feed(learner, resting(DEMO_KNOCK))
    assert (learner.report().state, "must move" in learner.report().reason) == ("recovering", True)
    feed(learner, stream(DEMO_KNOCK))
    assert learner.report().state == "recovered"


@pytest.mark.slow
def test_a_learner_with_time_for_one_update_in_five_steps_still_recovers(reach_model):
    learner = live(reach_model)
    for step, transition in enumerate(stream(DEMO_KNOCK, episodes=8)):
        learner.observe(transition)
        if step % 5 == 0:
            learner.update()
    assert latent_error(reach_model, learner.take_packet(), DEMO_KNOCK) < 0.3


@pytest.fixture(scope="module")
def plain_model():
    return load_model(shipped_models()["xarm-reach"].parent / "plain/xarm-reach")


@pytest.mark.parametrize("shift", ["pose:fov_deg=70", "pose:roll_deg=45"])
def test_with_nothing_prepared_it_learns_a_warp(shift, plain_model):
    first, *_, last = feed(live(plain_model), stream(shift, episodes=12))
    assert latent_error(plain_model, last, shift) < 0.8 * latent_error(plain_model, first, shift)


@pytest.mark.parametrize("shift", ["moving", "shaking"])
def test_with_nothing_prepared_it_waits_for_a_moving_camera_to_stop(shift, plain_model):
    learner = live(plain_model)
    assert len(feed(learner, stream(shift, episodes=6))) == 1
    assert (learner.report().state, "camera is moving" in learner.report().reason) == ("paused", True)
    feed(learner, stream("none", episodes=6))
    assert learner.report().state == "steady"


@pytest.fixture(scope="module")
def stacking_model():
    return load_model(shipped_models()["finger-spin"].parent / "plain/finger-spin")


def test_for_a_model_that_sees_several_frames_it_goes_on_learning_while_the_camera_shakes(stacking_model):
    (episode,) = teacher_episodes("finger-spin", "shaking", [0])
    learner = live(stacking_model)
    feed(learner, islice(episode.transitions(3), 40))
    assert (learner.report().state, learner.report().updates > 20) == ("recovering", True)


def test_such_a_trainee_learns_a_warp_for_each_frame_and_a_restart_forgets_it(stacking_model):
    def error():
        return (trainee.stn(shaken) - still)[..., 10:-10, 10:-10].square().mean()

    still = torch.linspace(0, 1, 84).expand(2, 3, 84, 84)
    shaken = warp(still, from_offsets(torch.tensor([[0, 0, slide, 0, 0, 0, 0, 0] for slide in (0.1, -0.1)])))
    torch.manual_seed(0)
    trainee = Trainee(Eyes(stacking_model, "steadying"), LiveSettings(warp_rate=0.02))
    at_first = error().item()
    for _ in range(100):
        trainee.descend(1000 * error())
    assert error() < 0.1 * at_first  # no one warp helps both frames
    with torch.no_grad():
        trainee.restart_warp(torch.eye(3), "fixed")
    assert error().item() == at_first


def test_a_fixed_warp_that_was_saved_for_such_a_model_is_carried_on_unchanged(stacking_model):
    saved = Eyes(stacking_model, "fixed").requires_grad_(False)
    saved.image_stn.aim(from_offsets(torch.linspace(-0.1, 0.1, 8)), follows=False)
    for parameter in saved.parameters():
        parameter.add_(0.01)
    learner = live(stacking_model)
    learner.resume_from(Packet.of(saved, stacking_model.base_hash(), "earlier", 7).to_bytes())
    resumed = EyesCache(stacking_model).filled(Packet.from_bytes(learner.take_packet()))
    stacks = torch.from_numpy(np.stack([random_frame(stacking_model, seed) for seed in range(3)]))[None]
    assert resumed.layout == "steadying"
    torch.testing.assert_close(resumed(stacks), saved(stacks))


def test_an_unchanged_view_settles_and_is_left_alone(reach_model):
    learner = live(reach_model)
    packets = feed(learner, stream("none"))
    assert max(latent_error(reach_model, packet, "none") for packet in packets) < 0.1
    assert (learner.report().state, learner.report().view_shifted) == ("steady", False)
    assert learner.report().updates < 50


def test_a_move_is_reported_within_a_second_with_its_size(reach_model):
    learner = Learner(reach_model, "none", None)
    feed(learner, stream("none", episodes=2))
    assert learner.report().view_shifted is False
    feed(learner, stream("pose:pan_deg=5", episodes=1)[:25])
    assert learner.report().view_shifted
    assert learner.report().view_shift_px == pytest.approx(np.radians(5) * 42 / np.tan(np.radians(25)), rel=0.25)


@pytest.mark.parametrize("fault", ["rates 1000 times too high", "actions of other frames"])
def test_the_guard_lets_no_harm_through(fault, reach_model):
    settings, transitions = LiveSettings(), stream("shaking")
    if fault.startswith("rates"):
        settings = LiveSettings(warp_rate=1000 * settings.warp_rate, encoder_rate=1000 * settings.encoder_rate)
    else:
        others = np.random.default_rng(0).permutation([step.action for step in transitions])
        transitions = [replace(step, action=action) for step, action in zip(transitions, others, strict=True)]
    learner = Learner(reach_model, "live", settings)
    first, *later = (latent_error(reach_model, packet, "shaking") for packet in feed(learner, transitions))
    assert learner.report().updates > 10
    assert max(later, default=0) < 1.2 * first


def test_the_guard_refuses_collapsed_eyes_although_their_dynamics_loss_is_lower(reach_model):
    """With no state term to expose them, and on a view that the published eyes cannot read."""
    objective = PreparedObjective(reach_model.world, reach_model.preparation, LiveSettings(state_weight=0), "cpu")
    batch = Batch.of(spans_of(stream("pose:roll_deg=150+shaking"), reach_model.config.action)[::4], "cpu")
    collapsed, published = Candidate(warm_eyes(reach_model)), Candidate(warm_eyes(reach_model))
    last_layer = collapsed.eyes.encoder.head[-1]
    last_layer.bias.copy_(reach_model.encoder(to_images(torch.from_numpy(stream("none")[9].after.stack))[None])[0])
    last_layer.weight.zero_()
    guard = Guard(objective, [published])
    for _ in range(5):
        guard.judge(batch, [collapsed])
    assert collapsed.loss < 0.5 * published.loss
    assert guard.incumbent is published


@pytest.mark.parametrize(
    ("paint", "word"),
    [
        (lambda stack: stack // 40, "covered"),
        (lambda stack: (stack.astype(int) * 4).clip(0, 255).astype(np.uint8), "saturated"),
        (lambda stack: stream("none")[0].before.stack, "frozen"),
    ],
)
def test_an_unfit_image_pauses_learning_and_says_why(paint, word, reach_model):
    learner = live(reach_model)
    assert len(feed(learner, repainted(stream("none")[:14], paint))) == 1
    assert (learner.report().state, learner.report().updates) == ("paused", 0)
    assert word in learner.report().reason
    feed(learner, stream("none", episodes=1))
    assert learner.report().state == "steady"


def test_an_idle_arm_pauses_learning_and_says_why(reach_model):
    learner, moving = live(reach_model), stream(DEMO_KNOCK)[:20]
    idle = [replace(moving[-1], action=np.zeros(2, np.float32))] * 30
    feed(learner, moving + idle)
    updates = learner.report().updates
    feed(learner, idle)
    assert learner.report().updates == updates > 0
    assert "idle" in learner.report().reason


@pytest.mark.parametrize(("shift", "advice"), [("pose:pan_deg=33", "left"), ("pose:pan_deg=-33", "right")])
@pytest.mark.slow
def test_a_hopeless_view_asks_for_a_remount_and_says_which_way(shift, advice, reach_model):
    learner = live(reach_model)
    feed(learner, stream(shift, episodes=9))
    assert learner.report().state == "unrecoverable"
    assert f"turn it {advice}" in learner.report().reason


def test_a_restart_carries_on_from_memory_which_only_its_own_model_opens(reach_model, push_model, tmp_path):
    path, first, second = tmp_path / "memory.safetensors", live(reach_model), live(reach_model)
    memory, last = Memory(path, first), feed(first, stream(DEMO_KNOCK, episodes=2))[-1]
    memory.keep(last)
    memory.save()
    memory.keep(packet_of(reach_model, nudge=np.nan).to_bytes())
    memory.save()
    Memory(path, second)
    saved, resumed = Packet.from_bytes(last), Packet.from_bytes(second.take_packet())
    torch.testing.assert_close(resumed.tensors, saved.tensors, atol=0, rtol=0)
    assert resumed.header.version == saved.header.version + 1 > 2

    for learner, message in (
        (live(push_model), "for model"),
        (Learner(reach_model, "movie", MovieSettings()), "layout"),
    ):
        with pytest.raises(ConfigError, match=message):
            Memory(path, learner)
    assert path.read_bytes() == last


@pytest.mark.parametrize(("axis", "setting"), [(2, "left_right"), (1, "top_bottom")])
def test_a_mirrored_picture_of_a_symmetric_scene_is_named_from_the_robots_motion(axis, setting, reach_model):
    learner = live(reach_model, search=False)
    feed(learner, repainted(stream("none")[:50], lambda stack: np.flip(stack, axis).copy()))
    assert learner.report().state == "unrecoverable"
    assert f"camera.mirror to {setting}" in learner.report().reason
    feed(learner, stream("none", episodes=2))
    assert learner.report().state == "steady"


class Scripted:
    """An objective whose losses are given, to put the guard where real eyes seldom take it."""

    def __init__(self, losses):
        self.losses = losses

    def score(self, eyes, batch):
        return Score(self.losses[eyes], 0.1)


@pytest.mark.parametrize(("adapted_loss", "goes_back"), [(9.0, True), (12.0, True), (6.0, False), (4.0, False)])
def test_when_all_eyes_are_lost_the_guard_goes_back_to_the_originals_unless_they_are_far_worse(
    adapted_loss, goes_back, reach_model
):
    original, adapted = Candidate(warm_eyes(reach_model)), Candidate(warm_eyes(reach_model))
    guard = Guard(Scripted({original.eyes: 14.0, adapted.eyes: adapted_loss}), [original])
    guard.install(adapted)
    for _ in range(4):
        guard.judge(None, [])
    assert (guard.incumbent is original) == goes_back


@pytest.mark.parametrize(("trainee_loss", "wins"), [(3.0, False), (1.5, True)])
def test_behind_a_corrector_in_3d_only_a_clear_win_replaces_the_geometry(trainee_loss, wins, reach_model):
    original, trainee = Candidate(warm_eyes(reach_model)), Candidate(warm_eyes(reach_model))
    losses = defaultdict(lambda: trainee_loss, {original.eyes: 4.0})
    guard = Guard(Scripted(losses), [original])
    for _ in range(4):
        guard.judge(None, [trainee], corrected=True, in_3d=True)
    assert (guard.incumbent is not original) == wins
