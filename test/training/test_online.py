import copy
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from movie_ros import load_model
from movie_ros.cli.collect import collect
from movie_ros.cli.train import train
from movie_ros.core.errors import ConfigError
from movie_ros.model.layers import to_images
from movie_ros.model.tensors import tensors_of
from movie_ros.planning.backends import resolve_device
from movie_ros.recording.episodes import Episode, record
from movie_ros.runtimes.recorded_graph import disagreement
from movie_ros.training import augment
from movie_ros.training.acting import random_policy, rhythmic_policy
from movie_ros.training.augment import randomly_shifted
from movie_ros.training.online import tdmpc, trainer
from movie_ros.training.online.recipe import online_config, online_recipe
from movie_ros.training.online.recorded_update import RecordedUpdate
from movie_ros.training.online.replay import ReplayBuffer, Slices
from movie_ros.training.online.tdmpc import TdMpcAgent, target_shares
from movie_ros.training.online.tdmpc2 import TdMpc2Agent, two_hot
from movie_ros.training.stages import Stages
from sim_bridge.tasks import make_env

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU"))]


def numbered(steps, first=0, terminal=False):
    """Every frame, action and reward holds its step's number."""
    numbers = first + np.arange(steps + 1, dtype=np.float32)
    images = np.broadcast_to(numbers.astype(np.uint8)[:, None, None, None], (steps + 1, 2, 2, 3))
    return Episode(images, numbers[:, None], numbers[:-1, None], numbers[:-1], None, terminal)


@given(st.lists(st.tuples(st.integers(3, 9), st.booleans()), min_size=1, max_size=6), st.integers(1, 30))
def test_a_slice_keeps_within_one_episode_and_stands_still_past_its_end(shapes, capacity):
    replay = ReplayBuffer(horizon=3, frame_stack=2, capacity_steps=capacity, device="cpu")
    for index, (steps, terminal) in enumerate(shapes):
        replay.add(numbered(steps, 10 * index, terminal))
    assert len(replay.priorities) <= capacity or len(replay.episodes) == 1
    slices, _ = replay.sample(20)
    for stacks, rewards, continues in zip(slices.stacks.unbind(1), slices.rewards.T, slices.continues.T, strict=True):
        start = int(stacks[0, 1, 0, 0, 0])
        (steps, terminal), first = shapes[start // 10], start // 10 * 10
        times = [min(start + later, first + steps) for later in range(4)]
        assert stacks[..., 0, 0, 0].tolist() == [[max(time - 1, first), time] for time in times]
        assert rewards.tolist() == [time * (time < first + steps) for time in times[:-1]]
        assert continues.tolist() == [not (terminal and time == first + steps) for time in times[1:]]


def test_priorities_set_the_chances_and_the_weights_undo_them():
    replay = ReplayBuffer(horizon=1, frame_stack=1, capacity_steps=99, device="cpu")
    replay.add(numbered(2))
    replay.priorities[1] = 32.0
    slices, index = replay.sample(2000)
    assert index.float().mean().item() == pytest.approx(8 / 9, abs=0.02)
    assert slices.weights[index == 1][0].item() == pytest.approx(8**-0.4)


@given(st.floats(-2e4, 2e4))
def test_two_hot_decodes_to_its_value(value):
    bins = torch.linspace(-10, 10, 101)
    shares = two_hot(torch.tensor(value), bins)
    assert shares.sum().item() == pytest.approx(1, abs=1e-4)
    assert (shares @ bins).item() == pytest.approx(np.sign(value) * np.log1p(abs(value)), abs=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("kind", "side_px", "encoder_size"), [("tdmpc", 84, 72722), ("modem", 224, 78514)])
def test_published_tdmpc_and_modem_learn_a_batch(kind, side_px, encoder_size, device):
    agent = learned_batch(TdMpcAgent, kind, device)
    assert agent.model.config.observation.width_px == side_px
    assert sum(one.numel() for one in agent.model.encoder.parameters()) == encoder_size


@pytest.mark.parametrize("device", DEVICES)
def test_published_tdmpc2_learns_a_batch(device):
    agent = learned_batch(TdMpc2Agent, "tdmpc2", device)
    assert sum(one.numel() for one in agent.online.parameters()) == pytest.approx(4.9e6, rel=0.03)


def learned_batch(agent_type, kind, device):
    with closing(make_env("xarm-reach")) as env:
        config = online_config(kind, "published", "xarm-reach", env)
        env.observation_spec, env.episode_steps = config.observation, 6
        replay = ReplayBuffer(config.planner.horizon, config.observation.frame_stack, 99, device)
        replay.add(record(env, random_policy(2, np.random.default_rng(0)), 0))
    agent, (slices, _) = agent_type(config, 3e-4).to(device), replay.sample(2)
    before = {name: one.clone() for name, one in agent.named_parameters()}
    losses = [agent.update(slices)[0] for _ in range(4)]
    assert losses[-1]["reward"] < losses[0]["reward"]
    assert losses[-1]["value"] < losses[0]["value"]
    assert [name for name, one in agent.named_parameters() if torch.equal(one, before[name])] == []
    return agent


@given(st.integers(1, 5), st.integers(2, 300))
def test_thinned_steps_stand_for_the_whole_batch(horizon, batch):
    shares = target_shares(horizon, batch, thinned=True)
    torch.testing.assert_close(shares.sum(1), torch.full((horizon,), float(batch)))
    assert (shares > 0).sum(1).tolist() == [-(-batch // 2**step) for step in range(horizon)]


def test_thinning_leaves_the_expected_gradient_as_it_is(monkeypatch):
    """Over every way of turning one batch round, each slice has each place once."""
    monkeypatch.setattr("movie_ros.training.online.agent.randomly_shifted", lambda stacks, _: to_images(stacks))
    monkeypatch.setattr(tdmpc, "POLICY_STD", 0.0)
    config, replay = one_random_episode()
    slices, _ = replay.sample(4)
    trained = TdMpcAgent(config, 1e-3)
    for _ in range(3):  # the value heads start at zero
        trained.update(slices)

    def gradient(turn, thinned):
        agent = TdMpcAgent(config, 1e-3, thinned=thinned)
        agent.load_state_dict(trained.state_dict())
        agent.max_gradient_norm = float("inf")
        agent.update(Slices(*(column.roll(turn, min(column.ndim - 1, 1)) for column in vars(slices).values())))
        return torch.cat([one.grad.flatten() for one in agent.model.encoder.parameters()])

    whole = gradient(0, thinned=False)
    thinned = torch.stack([gradient(turn, thinned=True) for turn in range(4)])
    assert (thinned[0] - whole).norm() > 0.01 * whole.norm()
    assert (thinned.mean(0) - whole).norm() < 1e-4 * whole.norm()


def test_only_the_best_of_each_seeding_episodes_tries_is_learned_from(tmp_path, monkeypatch):
    played = []
    learned_from = []
    monkeypatch.setattr(trainer, "record", lambda *args, **named: played.append(record(*args, **named)) or played[-1])
    add = ReplayBuffer.add
    monkeypatch.setattr(ReplayBuffer, "add", lambda self, one: learned_from.append(one) or add(self, one))
    tiny = {"steps": 12, "seed_steps": 8, "seed_tries": 3, "batch": 2, "evaluation_episodes": 1}
    with closing(make_env("xarm-reach")) as env:
        config = online_config("tdmpc", "reduced", "xarm-reach", env)
        env.observation_spec, env.episode_steps = config.observation, 4
        recipe = online_recipe("tdmpc", "reduced", 4, tiny)
        trainer.Trainer(env, config, recipe, Stages(tmp_path, 0, {}, lambda *_: None)).train()
    returns = [episode.rewards.sum() for episode in played]
    assert len(set(returns)) == 3 + 3 + 1
    assert [episode.rewards.sum() for episode in learned_from] == [max(returns[:3]), max(returns[3:6]), returns[6]]


def test_rhythms_swing_a_hanging_pendulum_higher_than_white_noise_does():
    def highest(policy_type, env, seed):
        policy = policy_type(1, np.random.default_rng(seed))
        env.reset(0)
        env.data.qpos[:] = np.pi
        heights = []
        for step in range(150):
            env.quick_step(policy(step, None, None))
            heights.append(np.cos(env.data.qpos[0]))
        return max(heights)

    with closing(make_env("pendulum-swingup")) as env:
        noise, rhythms = ([highest(kind, env, seed) for seed in range(40)] for kind in (random_policy, rhythmic_policy))
    assert max(noise) < 0 < max(rhythms)


@pytest.mark.parametrize("rare_reward", [False, True])
def test_for_a_rare_reward_a_saturated_policy_comes_back(rare_reward):
    config, replay = one_random_episode()
    agent = TdMpcAgent(config, 1e-2, rare_reward=rare_reward)
    last_bias = list(agent.model.world.policy_head.parameters())[-1].detach().fill_(20.0)
    for _ in range(3):
        agent.update(replay.sample(4)[0])
    assert (last_bias < 19.99).tolist() == [rare_reward] * 2


def one_random_episode(kind="tdmpc", device="cpu"):
    with closing(make_env("xarm-reach")) as env:
        config = online_config(kind, "reduced", "xarm-reach", env)
        env.observation_spec, env.episode_steps = config.observation, 12
        replay = ReplayBuffer(config.planner.horizon, 1, 99, device)
        replay.add(record(env, random_policy(2, np.random.default_rng(0)), 0))
    return config, replay


def test_the_rates_fall_to_zero_over_the_cooling_steps(tmp_path, monkeypatch):
    rates = []

    def note_rates(self):
        self._agent.updates += 1
        rates.append([group["lr"] for one in self._agent.optimisers.values() for group in one.param_groups])
        return {}

    monkeypatch.setattr(trainer.Trainer, "_update", note_rates)
    tiny = {"steps": 8, "seed_steps": 4, "cooling_steps": 4, "encoder_rate": 1e-4, "evaluation_episodes": 1}
    with closing(make_env("xarm-reach")) as env:
        config = online_config("tdmpc", "reduced", "xarm-reach", env)
        env.observation_spec, env.episode_steps = config.observation, 4
        recipe = online_recipe("tdmpc", "reduced", 4, tiny)
        trainer.Trainer(env, config, recipe, Stages(tmp_path, 0, {}, lambda *_: None)).train()
    np.testing.assert_allclose(rates, np.outer([1, 1, 1, 1, 0.75, 0.5, 0.25, 0], [1e-4, 1e-3, 1e-3]))


def test_a_discount_and_a_pull_to_the_policy_head_are_saved_with_the_planner(tmp_path, monkeypatch):
    monkeypatch.setattr("sim_bridge.tasks.dmcontrol.scene.CONTROL_STEPS", 24)
    tiny = ["steps=6", "seed_steps=6", "batch=2", "evaluation_episodes=1", "test_episodes=1"]
    train("pendulum-swingup", tmp_path, "tdmpc", overrides=[*tiny, "discount=0.8", "prior_weight=2"])
    planner = load_model(tmp_path).config.planner
    assert (planner.discount, planner.prior_weight) == (0.8, 2)


def test_the_encoder_learns_at_its_own_rate():
    config, replay = one_random_episode()
    agent = trainer._agent_on("cpu", config, online_recipe("tdmpc", "reduced", 6, {"encoder_rate": 1e-5}))
    weights = [next(network.parameters()) for network in (agent.model.encoder, agent.model.world.dynamics)]
    before = [weight.detach().clone() for weight in weights]
    agent.update(replay.sample(4)[0])
    first_steps = [(weight - old).abs().max().item() for weight, old in zip(weights, before, strict=True)]
    assert first_steps == pytest.approx([1e-5, 1e-3], rel=0.02)  # Adam's first step is its rate


@pytest.mark.parametrize("device", DEVICES)
def test_a_recorded_update_learns_what_the_eager_one_does(device, monkeypatch):
    """On the CPU a trace stands in, which cannot hold OpenCV's shifts."""
    if resolve_device(device) == "cpu":
        monkeypatch.setattr("movie_ros.training.online.agent.randomly_shifted", lambda stacks, _: to_images(stacks))
    config, replay = one_random_episode("tdmpc2", device)
    recipe = online_recipe("tdmpc2" if device == "cpu" else "vigmo", "reduced", 12)
    eager, recorded = (trainer._agent_on(device, config, recipe) for _ in range(2))
    recorded.load_state_dict(eager.state_dict())
    first = copy.deepcopy(tensors_of(eager.online))
    update = RecordedUpdate(recorded, device)
    expected, found = [], []
    for seed, share in enumerate([0, 1, 0.5, 0.1, 1]):  # recording draws numbers too, so the first changes no weight
        slices, _ = replay.sample(4)
        for agent, learn, losses in ((eager, eager.update, expected), (recorded, update, found)):
            agent.scale_rates(share)
            torch.manual_seed(seed)
            losses.append(learn(slices)[0])
            if not share:
                for optimiser in agent.optimisers.values():
                    for state in optimiser.state.values():
                        assert state["step"] == 1
                        state["exp_avg"].zero_()
                        state["exp_avg_sq"].zero_()
    assert found[0] == {}
    assert found[2:] == [pytest.approx(losses, rel=0.01, abs=1e-6) for losses in expected[1:-1]]
    moves = [[tensor - first[name] for name, tensor in tensors_of(agent.online).items()] for agent in (recorded, eager)]
    assert disagreement(*moves) < 0.02
    assert recorded.updates == 5


def test_training_that_diverges_says_so():
    config, replay = one_random_episode()
    slices, _ = replay.sample(4)
    with pytest.raises(ConfigError, match="diverged at update 1"):
        TdMpcAgent(config, 1e-3).update(replace(slices, rewards=slices.rewards * torch.nan))


def test_a_last_update_that_diverges_is_not_saved_although_its_losses_are_never_read(tmp_path, monkeypatch):
    """A recorded update reads them in the next call."""

    def unread_update_of(agent, _):
        def update(slices):
            agent.learn(replace(slices, rewards=slices.rewards * (torch.nan if agent.updates == 7 else 1)))
            return {}, None

        return update

    monkeypatch.setattr(trainer, "_update_of", unread_update_of)
    monkeypatch.setattr("sim_bridge.tasks.xarm.reach.Reach.episode_steps", 8)
    with pytest.raises(ConfigError, match="diverged at update 8"):
        train(task="xarm-reach", out=tmp_path / "model", recipe="tdmpc2", overrides=["steps=8", "batch=4"])
    assert list(tmp_path.rglob("*.safetensors")) == []


@pytest.mark.parametrize("recipe", ["modem", "tdmpc2", "vigmo"])
@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_model(recipe, tmp_path, monkeypatch):
    settings = ["steps=24", "seed_steps=8", "batch=4", "evaluation_episodes=1", "test_episodes=1", "replay_steps=9"]
    monkeypatch.setattr("sim_bridge.tasks.xarm.reach.Reach.episode_steps", 8)
    monkeypatch.setattr(trainer, "SAVE_PERIOD_S", 0)
    monkeypatch.setattr("sim_bridge.scoring.scores", lambda *_: {"metric": "", "planner": 0, "return": 0})
    options = {"task": "xarm-reach", "recipe": recipe, "overrides": settings}
    if recipe == "vigmo":
        settings.append("vigmo=curl")  # which has weights of its own to restore
    if recipe == "modem":
        settings.append("thin_targets=true")
        options["data"] = tmp_path / "shown"
        collect(options["data"], "xarm-reach", episodes=1)
    train(out=tmp_path / "whole", **options)
    with monkeypatch.context() as patch:
        patch.setattr(trainer, "measure", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            train(out=tmp_path / "broken", **options)
    played = []
    monkeypatch.setattr(trainer, "record", lambda *args, **kwargs: played.append(1) or record(*args, **kwargs))
    train(out=tmp_path / "broken", **options)
    assert len(played) == 1
    assert load_model(tmp_path / "broken").config.sha256 == load_model(tmp_path / "whole").config.sha256


def test_shifted_stacks_in_bfloat16_are_the_float_ones_rounded():
    stacks = torch.from_numpy(np.random.default_rng(0).integers(256, size=(5, 3, 42, 63, 3), dtype=np.uint8))
    shifted = {}
    for dtype in (torch.float32, torch.bfloat16):
        torch.manual_seed(0)
        shifted[dtype] = randomly_shifted(stacks, dtype)
    assert len(shifted[torch.float32].unique()) == 256
    assert torch.equal(shifted[torch.bfloat16], shifted[torch.float32].bfloat16())


@given(st.integers(1, 3), st.integers(21, 50), st.integers(21, 50))
def test_a_gpus_shifts_are_the_cpus(size, height, width):
    stacks = torch.randint(256, (9, size, height, width, 3), dtype=torch.uint8)
    corners = torch.randint(5, (9, 2))
    assert torch.equal(augment._cropped_at_once(stacks, 2, corners), augment._cropped_in_turn(stacks, 2, corners))
