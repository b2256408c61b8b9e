"""Fits a tabletop model's heads. The policy head copies the good episodes, the dynamics learns from all, and the value
from the best stretches of the good ones. So the planner is quicker than the person whom the head copies.
"""

import copy
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from movie_ros.model.config import ModelConfig
from movie_ros.model.tabletop import UNIT_M, Tabletop
from movie_ros.training.optimise import Progress, minimise
from movie_ros.training.tabletop.placing import refined_homography, table_homography
from movie_ros.training.tabletop.steps import Steps, Turns, drawn
from movie_ros.training.world import MIN_SPREAD

BATCH = 256
RATE = 3e-3
FIRST_FRAMES = 3
IDLE_BELOW = 0.08  # of full speed
SETTLED_BELOW = 0.01  # a step's change in the rest of the state, such as a gripper's opening
SYMMETRY_ALLOWANCE = 1.1  # held-out episodes seldom show the rare layouts, where symmetry helps most
VALUE_STEPS = 8
EXPECTILE = 0.8
# The value is minus the work that is left: this for each step, and as much again for each step's worth of travel.
STEP_COST = 0.01
TRAVEL_COST = 0.05
# A planner seeks out states that no episode shows, where the value is a guess. So it is pressed down there.
PESSIMISM = 0.03
STRAY_COST = 1.0
FAVOUR = 1.5  # the weight of a step grows by e to this power, for each standard deviation of progress
MAX_WEIGHT = 5.0
FAVOURED_ROWS = 200_000
TARGET_RATE = 0.03
THINGS_ROOM = 1.0  # beyond where they were ever seen, in the latent's unit


def lay_out(world: Tabletop, steps: Steps, config: ModelConfig, moving: Sequence[bool]) -> None:
    """Sets all that takes no gradient: the scales, a first guess at the things' places, and what the axes do."""
    names = config.observation.state_names
    world.state_mean = steps.states.mean(0)
    world.state_scale = steps.states.std(0).clamp(min=MIN_SPREAD)
    world.state_scale[:2] = UNIT_M
    paths = (steps.states[:, :2] - world.state_mean[:2]) / UNIT_M
    heights = steps.states[:, [name == "tcp_z" for name in names]] / UNIT_M
    good = [steps.episodes == number for number in steps.episodes[steps.good].unique()]
    for thing, moves in enumerate(moving):
        pixels = steps.features[:, 2 * thing : 2 * thing + 2]
        starts = torch.stack([pixels[rows][:FIRST_FRAMES].mean(0) for rows in good])
        visiting = [paths[rows].numpy() for rows in good]
        homography = table_homography(starts.numpy(), visiting)
        if moves and heights.numel():  # the tool comes down to a thing that it lifts, and again where it leaves it
            ends = torch.stack([pixels[rows][-FIRST_FRAMES:].mean(0) for rows in good])
            visiting = [torch.cat([paths, heights - heights.amin(0)], 1)[rows].numpy() for rows in good]
            homography = refined_homography(homography, torch.cat([starts, ends]).numpy(), 2 * visiting)
        world.homographies.data[thing] = torch.from_numpy(homography)
        world.changing[2 + 2 * thing : 4 + 2 * thing] = float(moves)
    for number, axis in enumerate(config.action.axes):
        if axis.name.startswith("tcp_v") and axis.low == -axis.high and (name := f"tcp_{axis.name[-1]}") in names:
            channel = names.index(name)
            column = channel if channel < 2 else channel + 2 * world.things
            world.drive[number, column] = axis.high * config.action.period_s / world.state_scale[channel]
            world.changing[column] = 0


def fit_head(world: Tabletop, steps: Steps, config: ModelConfig, updates: int, progress: Progress) -> None:
    """Also finds whether the job is the same anywhere on the table and any way round, by which copies it better."""
    rows = _worth_copying(steps, config)
    trained = rows[~steps.held_out[rows]]
    held_out = rows[steps.held_out[rows]]
    placed = copy.deepcopy(world)
    world.placed[:] = 0
    may_turn = not any(axis.name.startswith("tcp_w") for axis in config.action.axes)
    parts = _parts(progress, 5)
    # The pixel of a thing that is carried through the air is no guide to the table.
    carried = world.changing[2 : 2 + 2 * world.things : 2] * ("tcp_z" in config.observation.state_names)
    keeping = world.homographies.requires_grad_().register_hook(
        lambda gradient: gradient * (1 - carried)[:, None, None]
    )
    if may_turn and len(trained) and len(held_out):
        _clone(world, steps, trained, updates // 4, parts[0])
        # Only with the right places is the job the same any way round, so copying it mends them.
        _clone(world, steps, trained, updates // 2, parts[1], places=True)
        _clone(placed, steps, trained, updates // 2, parts[2])
        with torch.no_grad():
            symmetric = _misses(world, steps, held_out) < SYMMETRY_ALLOWANCE * _misses(placed, steps, held_out)
    else:
        symmetric = torch.tensor(False)
    if not symmetric:
        world.load_state_dict(placed.state_dict())
    _clone(world, steps, rows, updates // 4, parts[3], places=True)
    keeping.remove()
    _clone(world, steps, rows, updates // 4, parts[4])


def favour_progress(world: Tabletop, steps: Steps, config: ModelConfig, updates: int, progress: Progress) -> None:
    """Copies again, now mostly the steps that got on with the job, or the head would dither as the person did."""
    rows = _worth_copying(steps, config)
    with torch.no_grad():
        values = world.values(_latents(world, steps), steps.actions).mean(0)
    gains = values[rows + steps.left[rows].clamp(max=VALUE_STEPS)] - values[rows]
    weights = (FAVOUR * (gains - gains.mean()) / gains.std().clamp(min=1e-6)).exp().clamp(max=MAX_WEIGHT)
    # Once the job is done, staying so is all the progress that there is.
    weights = torch.where(steps.to_do[rows] > VALUE_STEPS, weights, weights.clamp(min=1))
    _clone(world, steps, rows[torch.multinomial(weights, FAVOURED_ROWS, replacement=True)], updates, progress)


def fit_dynamics(world: Tabletop, steps: Steps, config: ModelConfig, updates: int, progress: Progress) -> None:
    latents = _latents(world, steps)
    world.lowest = latents.amin(0)
    world.highest = latents.amax(0)
    world.lowest[2 : 2 + 2 * world.things] -= THINGS_ROOM
    world.highest[2 : 2 + 2 * world.things] += THINGS_ROOM
    ahead = config.planner.horizon - 1
    rows = (steps.left >= ahead).nonzero()[:, 0]

    def loss() -> Tensor:
        first = drawn(rows, BATCH // 2)
        turns = _turns(world, len(first))
        latent = turns.latents(latents[first])
        for action in turns.actions(steps.actions[first + torch.arange(ahead)[:, None]]):
            latent = latent + world.change(latent, action)
        misses = world.changing * (latent - turns.latents(latents[first + ahead]))
        return F.smooth_l1_loss(misses, torch.zeros_like(misses), beta=0.05)

    minimise(loss, world.dynamics.parameters(), updates, RATE, progress)


def fit_value(world: Tabletop, steps: Steps, config: ModelConfig, updates: int, progress: Progress) -> None:
    """An upper expectile, so that a state is worth what the quicker ways on from it show, and not the dithering."""
    latents = _latents(world, steps)
    target = copy.deepcopy(world)
    costs = STEP_COST + TRAVEL_COST * _speeds(steps, config)
    spent = F.pad(costs.double().cumsum(0), (1, 0))
    rows = steps.good.nonzero()[:, 0]

    def loss() -> Tensor:
        first = drawn(rows, BATCH)
        last = first + steps.to_do[first].clamp(max=VALUE_STEPS)
        turns = _turns(world, BATCH)
        with torch.no_grad():
            torch._foreach_lerp_(
                list(target.value_heads.parameters()), list(world.value_heads.parameters()), TARGET_RATE
            )
            later = target.values(turns.latents(latents[last]), steps.actions[last]).mean(0).clamp(max=0)
            returns = (spent[first] - spent[last]).float() + (steps.to_do[last] > 0) * later
        errors = returns - world.values(turns.latents(latents[first]), steps.actions[first])
        fit = (torch.where(errors > 0, EXPECTILE, 1 - EXPECTILE) * errors.square()).mean()
        strays = world.values(
            turns.latents(_strayed(latents[first], latents[drawn(rows, BATCH)])), steps.actions[first]
        )
        return fit + PESSIMISM * (strays - returns + STRAY_COST).relu().mean()

    minimise(loss, world.value_heads.parameters(), updates, RATE * 2 / 3, progress)


def _strayed(latents: Tensor, others: Tensor) -> Tensor:
    """Each with some of its numbers gone part of the way to another's, or as far the other way."""
    shares = (2 * torch.rand_like(latents) - 0.7) * (torch.rand_like(latents) < 0.4)
    return latents.lerp(others, shares)


def _parts(progress: Progress, count: int) -> list[Progress]:
    def part(number: int) -> Progress:
        return lambda fraction, measures: progress((number + fraction) / count, measures)

    return list(map(part, range(count)))


def _speeds(steps: Steps, config: ModelConfig) -> Tensor:
    moved = [axis.name != "gripper" for axis in config.action.axes]
    return torch.as_tensor(steps.actions[:, moved].norm(dim=1))


def _worth_copying(steps: Steps, config: ModelConfig) -> Tensor:
    """The rows of the good episodes, without the pauses in which the person thought."""
    settled = (steps.states[:, 2:].diff(dim=0, append=steps.states[-1:, 2:]).abs() < SETTLED_BELOW).all(1)
    paused = (_speeds(steps, config) < IDLE_BELOW) & settled & (steps.to_do > VALUE_STEPS)
    return (steps.good & ~paused).nonzero()[:, 0]


def _turns(world: Tabletop, count: int) -> Turns:
    return Turns(count, world.things, symmetric=not world.placed)


@torch.no_grad()
def _latents(world: Tabletop, steps: Steps) -> Tensor:
    return world.latent(steps.features, steps.states)[:, : world.size]


def _misses(world: Tabletop, steps: Steps, rows: Tensor) -> Tensor:
    turns = _turns(world, len(rows))
    latents = turns.latents(world.latent(steps.features[rows], steps.states[rows]))
    actions = turns.actions(steps.actions[rows])
    return (world.policy(latents, torch.zeros_like(actions), 0.0) - actions).square().mean()


def _clone(
    world: Tabletop, steps: Steps, rows: Tensor, updates: int, progress: Progress, *, places: bool = False
) -> None:
    parameters = [*world.policy_head.parameters(), *([world.homographies] if places else [])]
    world.homographies.requires_grad_(places)
    minimise(
        lambda: _misses(world, steps, drawn(rows, BATCH)), parameters, updates, RATE / 2 if places else RATE, progress
    )
