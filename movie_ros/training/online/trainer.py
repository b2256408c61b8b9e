"""The loop of acting and updating. It can be killed at any time, and carries on to the same model."""

import time
import timeit
from collections.abc import Callable, Sequence

import numpy as np
import safetensors.torch
import torch

from movie_ros.core.environment import Environment, episode_seed
from movie_ros.core.errors import ConfigError
from movie_ros.core.files import write_atomically
from movie_ros.model.config import ModelConfig, PlannerConfig
from movie_ros.model.folder import Model
from movie_ros.recording.episodes import Description, Episode, Policy, read_episode, record
from movie_ros.training.acting import measure, planning_policy, random_policy, rhythmic_policy
from movie_ros.training.online.agent import Agent
from movie_ros.training.online.recipe import OnlineRecipe
from movie_ros.training.online.recorded_update import RecordedUpdate
from movie_ros.training.online.replay import ReplayBuffer, Slices
from movie_ros.training.online.tdmpc import POLICY_STD, TdMpcAgent
from movie_ros.training.online.tdmpc2 import TdMpc2Agent
from movie_ros.training.online.vigmo import VigmoAgent
from movie_ros.training.optimise import has_bfloat16, without_denormals
from movie_ros.training.stages import Stages, read_stage

SAVE_PERIOD_S = 30.0
# The planner's least spread at the first step, and the part of `anneal_steps` that it falls over.
START_MIN_STD = {"tdmpc": (0.5, 1.0), "modem": (0.1, 0.5)}
DEMONSTRATION_SHARES = 0.75, 0.25  # of a batch, at first and after twice `anneal_steps`


def _between(start: float, end: float, fraction: float) -> float:
    return start + (end - start) * min(fraction, 1.0)


def _agent_of(config: ModelConfig, recipe: OnlineRecipe) -> Agent:
    if config.backbone.kind == "tdmpc2":
        if recipe.thin_targets:
            raise ConfigError("thin_targets is for the recipes tdmpc and modem. Leave it out.")
        return TdMpc2Agent(config, recipe.rate) if recipe.vigmo == "off" else VigmoAgent(config, recipe)
    if recipe.vigmo != "off":
        raise ConfigError(f"vigmo={recipe.vigmo} needs TD-MPC2. Use --recipe vigmo.")
    return TdMpcAgent(config, recipe.rate, thinned=recipe.thin_targets, rare_reward=recipe.rare_reward)


def _agent_on(device: str, config: ModelConfig, recipe: OnlineRecipe) -> Agent:
    agent = _agent_of(config, recipe).to(device)
    if recipe.encoder_rate:
        agent.set_encoder_rate(recipe.encoder_rate)
    if recipe.bfloat16 and has_bfloat16(torch.device(device)):
        agent.online.image_dtype = agent.target.image_dtype = torch.bfloat16
    return agent


def _update_of(agent: Agent, device: str) -> Callable[[Slices], tuple[dict[str, float], torch.Tensor | None]]:
    """TD-MPC's cannot be recorded: its priorities go back to the CPU before the next batch is drawn."""
    return RecordedUpdate(agent, device) if device == "cuda" and isinstance(agent, TdMpc2Agent) else agent.update


def timed_update_and_step(
    env: Environment, config: ModelConfig, recipe: OnlineRecipe, device: str
) -> tuple[float, float]:
    """In seconds, each the second of its kind: the first sets libraries up."""
    agent = _agent_on(device, config, recipe)
    replay = ReplayBuffer(config.planner.horizon, config.observation.frame_stack, recipe.replay_steps, device)
    replay.add(record(env, random_policy(config.action.size, np.random.default_rng(0)), seed=0))
    policy = planning_policy(agent.model, device)
    update = _update_of(agent, device)
    works = (
        lambda: update(replay.sample(recipe.batch)[0]),
        lambda: env.step(policy(0, env.frame(), env.robot_state())),
    )
    update_s, step_s = (timeit.repeat(work, repeat=2, number=1)[1] for work in works)
    return update_s, step_s


class Trainer:
    def __init__(
        self,
        env: Environment,
        config: ModelConfig,
        recipe: OnlineRecipe,
        stages: Stages,
        demonstrations: Sequence[Episode] = (),
    ) -> None:
        self._env = env
        self._config = config
        self._recipe = recipe
        self._stages = stages
        self._kind = config.backbone.kind
        stages.begin("weights")
        self._agent = _agent_on(stages.device, config, recipe)
        self._learn = _update_of(self._agent, stages.device)
        shape = config.planner.horizon, config.observation.frame_stack, recipe.replay_steps, stages.device
        self._replay = ReplayBuffer(*shape)
        self._shown = ReplayBuffer(*shape)
        for episode in demonstrations:
            self._shown.add(episode)
        if self._kind == "modem" and not len(self._shown.priorities):
            raise ConfigError(f"MoDem needs demonstrations of at least {config.planner.horizon} steps: give --data.")
        self._episodes = 0
        self._steps = 0
        self._checkpoint = stages.folder / "checkpoint.safetensors"

    def train(self) -> Model:
        recipe = self._recipe
        stages = self._stages
        if self._checkpoint.exists():
            self._restore()
        elif isinstance(self._agent, TdMpcAgent) and self._shown.episodes:
            self._clone(self._agent)
        started_s = saved_s = time.process_time()
        earlier_s = stages.cpu_s
        while self._steps < recipe.steps:
            evaluations = self._steps // recipe.evaluate_every_steps
            self._run_episode()
            self._catch_up()
            self._agent.require_finite()  # a recorded update leaves its own check to the next
            finished = self._steps >= recipe.steps
            if finished or self._steps // recipe.evaluate_every_steps > evaluations:
                measures = measure(self._env, self._policy(self._config.planner), recipe.evaluation_episodes)
                stages.evaluated(self._episodes, measures)
            if finished or time.process_time() - saved_s > SAVE_PERIOD_S:
                saved_s = time.process_time()
                stages.cpu_s = earlier_s + saved_s - started_s
                self._save()
        self._agent.cpu()
        return self._agent.model

    def _clone(self, agent: TdMpcAgent) -> None:
        progress = self._stages.begin("cloning")
        recipe = self._recipe
        optimiser = torch.optim.Adam(agent.online.parameters(), recipe.rate)
        updates = recipe.cloning_passes * sum(len(episode.actions) for episode in self._shown.episodes)
        for update in range(1, updates + 1):
            progress(update / updates, {"loss": agent.clone(self._shown.sample(recipe.batch)[0], optimiser)})

    def _run_episode(self) -> None:
        tries = self._recipe.seed_tries
        numbers = range(tries * self._episodes, tries * (self._episodes + 1))
        played = map(self._played, numbers if self._steps < self._recipe.seed_steps else numbers[:1])
        episode = max(played, key=lambda one: one.marked_rewards().sum())
        write_atomically(self._stages.folder / f"{self._episodes}.npz", episode.to_bytes())
        self._replay.add(episode)
        self._episodes = self._episodes + 1
        self._steps = self._steps + len(episode.actions)

    def _played(self, number: int) -> Episode:
        seed = episode_seed(self._stages.seed, number, training=True)
        torch.manual_seed(seed)
        return record(self._env, self._explorer(seed), seed, delayed=True)

    def _explorer(self, seed: int) -> Policy:
        planner = self._config.planner
        rng = np.random.default_rng([seed, 4])
        if self._steps < self._recipe.seed_steps:
            if self._kind != "modem":
                return (rhythmic_policy if self._recipe.rare_reward else random_policy)(self._config.action.size, rng)
            return self._policy(planner.model_copy(update={"iterations": 0, "start_std": POLICY_STD}), rng)
        if self._kind in START_MIN_STD:
            (start_std, part) = START_MIN_STD[self._kind]
            annealed = self._steps / self._recipe.anneal_steps
            horizon = int(_between(1, planner.horizon, annealed))
            min_std = _between(start_std, planner.min_std, annealed / part)
            planner = planner.model_copy(update={"horizon": horizon, "min_std": min_std})
        return self._policy(planner, rng)

    def _policy(self, planner: PlannerConfig, exploration: np.random.Generator | None = None) -> Policy:
        return planning_policy(self._agent.model.with_planner(planner), self._stages.device, exploration)

    def _catch_up(self) -> None:
        """One update for each step so far, once seeding is over."""
        recipe = self._recipe
        progress = self._stages.progress("training")
        if self._steps < min(recipe.seed_steps, recipe.steps):
            return self._stages.progress("seeding")(self._steps / recipe.seed_steps, {})
        if not len(self._replay.priorities):
            raise ConfigError(f"No episode has lasted the planner's horizon of {self._config.planner.horizon} steps.")
        for update in range(int(self._agent.updates) + 1, self._steps + 1):
            if recipe.cooling_steps:
                self._agent.scale_rates(_between(0, 1, max(recipe.steps - update, 0) / recipe.cooling_steps))
            progress(min(update / recipe.steps, 1.0), self._update())
        return None

    @without_denormals()
    def _update(self) -> dict[str, float]:
        batch = self._recipe.batch
        shown = 0
        if self._shown.episodes:
            shown = max(int(batch * _between(*DEMONSTRATION_SHARES, self._steps / self._recipe.anneal_steps / 2)), 1)
        slices, index = self._replay.sample(batch - shown)
        if shown:
            shown_slices, shown_index = self._shown.sample(shown)
            slices = slices.joined(shown_slices)
        losses, priorities = self._learn(slices)
        if priorities is not None:
            self._replay.priorities[index] = priorities[: len(index)]
            if shown:
                self._shown.priorities[shown_index] = priorities[len(index) :]
        return losses

    def _save(self) -> None:
        first_kept = self._episodes - len(self._replay.episodes)
        tensors = self._agent.saved() | {
            "counts": torch.tensor([first_kept, self._episodes, self._steps, round(self._stages.cpu_s)]),
            "priorities": self._replay.priorities.clone(),
            "shown priorities": self._shown.priorities,
        }
        write_atomically(self._checkpoint, safetensors.torch.save(tensors))
        for path in self._stages.folder.glob("*.npz"):
            if int(path.stem) < first_kept:
                path.unlink()

    def _restore(self) -> None:
        tensors = read_stage(self._checkpoint)
        config = self._config
        self._agent.restore(tensors)
        first_kept, self._episodes, self._steps, self._stages.cpu_s = tensors["counts"].tolist()
        description = Description(task=config.task, observation=config.observation, action=config.action)
        for number in range(first_kept, self._episodes):
            self._replay.add(read_episode(self._stages.folder / f"{number}.npz", description))
        self._replay.priorities = tensors["priorities"]
        self._shown.priorities = tensors["shown priorities"]
