"""One default learner: automata and numbers compete, and the winner's world is a table or a regression.

Trees score classes and regressions score densities, so both are judged on the same classes: the reward's,
the ending, and the labels of the columns that both predict. The automata that the trees find are offered
to the regressions, and stay in the memory if they pay there.
"""

from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from regorl.errors import RegorlError
from regorl.learners.auto.learn import Findings, find_structures, searched_steps
from regorl.learners.auto.regression.leftover import leaves_room
from regorl.learners.auto.regression.library import LAGS, Library
from regorl.learners.auto.regression.search import (
    Found,
    completed,
    gains_by_automata,
    search_regressions,
    search_returns,
)
from regorl.learners.auto.search import PLENTY
from regorl.learners.prior.parts import NO_PRIOR, Prior
from regorl.log.episodes import Episodes, Log
from regorl.log.sample import first_steps, sample
from regorl.memory.component import Component
from regorl.memory.events import REWARD
from regorl.memory.kinds.map import Map
from regorl.memory.numbers import Belief, Delay, Elapsed, Finite, Latest
from regorl.memory.rewards import reward_classes
from regorl.settings import Settings
from regorl.support.arrays import Floats, entropy
from regorl.world.counting import Counter
from regorl.world.regression.fit import fit_world
from regorl.world.regression.panel import Panel
from regorl.world.regression.world import RegressionWorld
from regorl.world.structure import END, Feature

FIT_STEPS, FIT_CELLS = 200_000, 10_000_000  # that a regression's coefficients are fitted to
SQUARABLE = 1e120  # regressions square the rewards, so any beyond this size are left to the trees
HEAT_STEPS = 5_000  # on which regressions must keep up with the trees of a discrete log, to go on
# The share of the effort that automata get on a log with numbers: if a column has labels, and if none has.
LABELLED_EFFORT, LEAST_EFFORT = 0.3, 0.1
# If numbers and people explain more of the reward's variance than this, their part is taken out for them.
BLURRED = 0.05
# Giving up exact planning takes some nats and a share of the trees' gain.
# The share is larger if a table could hold the state.
LEAD, HANDICAP, TABLE_HANDICAP = 3.0, 0.02, 0.08


class Regressed(NamedTuple):
    world: RegressionWorld
    panel: Panel  # that the search read
    components: tuple[Component, ...]  # in the world's memory
    prior: Prior = NO_PRIOR


def find_world(
    log: Log, settings: Settings, count: Counter, columns: Sequence[int] = (), prior: Prior = NO_PRIOR
) -> Findings | Regressed:
    """A world of regressions also gets a law for each of `columns`."""
    episodes = _searched(log, settings)
    if np.isnan(episodes.rewards).all():
        raise RegorlError("the log has too few measured rewards to learn from")
    rewards = prior.rewards or reward_classes(episodes.rewards)
    if not 1 / SQUARABLE < rewards.unit < SQUARABLE:
        return find_structures(log, settings, count, prior)
    if rewards.exact and not any(column.cuts for column in log.vocabulary.columns):
        return _of_labels(log, episodes, settings, count, columns, prior)
    return _of_numbers(log, Panel.of(episodes, log.vocabulary, rewards), settings, count, columns, prior)


def find_regressions(log: Log, settings: Settings, like: Regressed) -> Regressed:
    """The search again on another log, such as a fold. It is offered the automata and the prior of `like`."""
    panel = like.panel.on(_searched(log, settings))
    found = search_regressions(Library(panel, like.components, prior=like.prior), settings.seed)
    return _refitted(found.world, panel, log, settings, like.prior)


def _of_labels(
    log: Log, episodes: Episodes, settings: Settings, count: Counter, columns: Sequence[int], prior: Prior
) -> Findings | Regressed:
    """The trees go first, and win unless regressions do clearly better."""
    trees = find_structures(log, settings, count, prior)
    parts, panel = (
        trees.best.automaton.components,
        Panel.of(episodes, log.vocabulary, trees.best.automaton.rewards),
    )
    heat = panel.on(first_steps(episodes, HEAT_STEPS))
    library, plenty = Library(heat, parts, prior=prior), panel.size >= PLENTY and not trees.memorises_schedule
    mapped = any(isinstance(part, Map) for part in parts)  # too large to offer to a regression
    if mapped or (plenty and parts and not leaves_room(trees.best.dependencies, library)):
        return trees
    first = search_returns(library)
    numeric = _is_numeric(first.world)
    behind = (parts and not numeric) or _lead(first, heat, trees, log, -TABLE_HANDICAP * numeric) < 0
    if behind and not trees.memorises_schedule:
        return trees
    found = search_regressions(Library(panel, parts, prior=prior), settings.seed, columns)
    # People who differ must not pass for memory that a policy could steer, however well a table mimics them.
    people = (
        found.world.layout.filters and not _components(found.world) and not _steers_labels(found.world, panel)
    )
    handicap = (
        -TABLE_HANDICAP
        if people
        else _handicap(found.world) * bool(parts or _steers_labels(found.world, panel))
    )
    return (
        _refitted(found.world, panel, log, settings, prior)
        if _lead(found, panel, trees, log, handicap) > LEAD
        else trees
    )


def _of_numbers(
    log: Log, panel: Panel, settings: Settings, count: Counter, columns: Sequence[int], prior: Prior
) -> Findings | Regressed:
    """The regressions go first, and win unless there are labels to steer and the trees keep up."""
    found = search_regressions(Library(panel, prior=prior), settings.seed, columns)
    trees, parts = None, list[Component]()
    labelled = any(not column.cuts and len(column.labels) > 1 for column in log.vocabulary.observation)
    brief = replace(settings, effort=settings.effort * (LABELLED_EFFORT if labelled else LEAST_EFFORT))
    if (blur := _blur(found.world, panel)).var() <= BLURRED * np.nanvar(panel.rewards) or found.scheduled:
        if _is_numeric(found.world):  # the trees will probably lose, so they get no pass over the whole log
            searched = Log.of(panel.steps.episodes, log.vocabulary, log.roles)
            trees = find_structures(searched, brief, Counter(searched), prior)
        else:
            trees = find_structures(log, settings, count, prior)
        parts += trees.best.automaton.components
        panel = Panel.of(panel.steps.episodes, log.vocabulary, trees.best.automaton.rewards)
    elif log.longest > 2:
        sharper = Log.of(
            replace(panel.steps.episodes, rewards=panel.rewards - blur), log.vocabulary, log.roles
        )
        proposed = find_structures(sharper, brief, Counter(sharper)).best.automaton.components
        parts += [part for part in proposed if REWARD not in part.reads]
    believes = any(isinstance(memory, Belief) for memory in found.world.layout.places)
    library = Library(panel, parts, prior=prior)
    # Several numbers may have mimicked an automaton so well that it seems to add nothing.
    mimicked = trees and library.automata and _lead(found, panel, trees, log, TABLE_HANDICAP) < LEAD
    if not (believes or found.scheduled) and (mimicked or gains_by_automata(found.world, library)):
        rival = search_returns(library)
        # An automaton must pay for its description by what it predicts beyond the numbers.
        price = sum(
            part.cost(panel.steps) for part in _components(rival.world) if part not in prior.components
        )
        if price and sum(gain[0] - found.gains[field][0] for field, gain in rival.gains.items()) > price:
            found = completed(library, rival, columns)
    if not trees and (_components(found.world) or _steers_labels(found.world, panel)):
        # The numbers, or the people, may only have stood in for an automaton.
        trees = find_structures(log, settings, count, prior)
        panel = Panel.of(panel.steps.episodes, log.vocabulary, trees.best.automaton.rewards)
    if trees:
        plans = _steers_labels(found.world, panel) or len(_components(found.world)) > 1
        if _lead(found, panel, trees, log, _handicap(found.world) if plans else -TABLE_HANDICAP) < (
            LEAD if plans else -LEAD
        ):
            partial = not trees.sampled and trees.steps.count < log.steps
            return find_structures(log, settings, count, prior) if partial else trees
    return _refitted(found.world, panel, log, settings, prior)


def _blur(world: RegressionWorld, panel: Panel) -> Floats:
    """[S] What measured columns and the person add to each expected reward."""
    states, layout = world.trace(panel), world.layout
    slots = [
        place.start for m, place in layout.places.items() if isinstance(m, Latest) and not m.signal.is_flag
    ]
    slots += [slot for place in layout.filters.values() for slot in range(place.start, place.stop, 2)]
    typical = states.copy()
    typical[slots] = states[slots].mean(axis=1, keepdims=True)
    return world.reward(states, panel.actions) - world.reward(typical, panel.actions)


def _is_numeric(world: RegressionWorld) -> bool:
    """Whether no table could hold its memory."""
    listed = (
        memory.back <= LAGS[-1] + 1
        if isinstance(memory, Delay)
        else isinstance(memory, Latest | Elapsed | Finite)
        for memory in world.layout.places
    )
    return bool(world.layout.filters) or not all(listed)


def _steers_labels(world: RegressionWorld, panel: Panel) -> bool:
    return any(field > REWARD and panel.is_labelled(field) for field in world.steered)


def _handicap(world: RegressionWorld) -> float:
    return HANDICAP if _is_numeric(world) and not _components(world) else TABLE_HANDICAP


def _components(world: RegressionWorld) -> tuple[Component, ...]:
    return tuple(memory.component for memory in world.layout.places if isinstance(memory, Finite))


def _searched(log: Log, settings: Settings) -> Episodes:
    return sample(log, searched_steps(settings), settings.seed)


def _refitted(world: RegressionWorld, panel: Panel, log: Log, settings: Settings, prior: Prior) -> Regressed:
    steps = min(FIT_STEPS, FIT_CELLS // len(log.vocabulary.columns))
    if panel.size < min(log.steps, steps / 2):
        world = fit_world(world, panel.on(sample(log, steps, settings.seed)))
    return Regressed(world, panel, _components(world), prior)


def _lead(found: Found, panel: Panel, trees: Findings, log: Log, handicap: float) -> float:
    """By how many nats the regressions beat the trees on the panel, less a share of the trees' gain."""
    if found.scheduled and trees.memorises_schedule:
        return np.inf
    world, states, lead = found.world, found.world.trace(panel), 0.0
    shared = set[Feature](_components(world))
    for law in world.laws:
        features = trees.best.dependencies.get(law.field)
        if features is None or (law.field > REWARD and not panel.is_labelled(law.field)):
            continue
        theirs = (
            trees.scorer.fit(law.field, features)
            * panel.size
            / (log.steps if trees.sampled else trees.steps.count)
        )
        net, gross = found.gains[law.field]
        if law.field > REWARD:
            lead += min(net - theirs, 0)
            continue
        # A term's price counts as far as the classes show its gain.
        if law.field == END:
            ours = net + _final_gain(world, panel)
        else:
            ours = _class_gain(world, states, panel) * max(net, 0) / max(gross, 1e-9)
        lead += ours - theirs - handicap * abs(theirs)
        lead += sum(trees.scorer.cost(f) for f in features if not isinstance(f, int) and f not in shared)
        shared |= set(features)
    return lead


def _final_gain(world: RegressionWorld, panel: Panel) -> float:
    """What the rewards that always end an episode tell of the ending, in nats."""
    return entropy(panel.steps.ends) - entropy(panel.steps.ends[~world.ends_with(panel.rewards)])


def _class_gain(world: RegressionWorld, states: Floats, panel: Panel) -> float:
    """The log-likelihood of the rewards' classes under the world, over that under their frequencies."""
    law, measured = world.laws[0], ~np.isnan(panel.rewards)
    classes, edges = panel.steps[REWARD][measured], np.array([-np.inf, *panel.steps.rewards.cuts, np.inf])
    predicted = world.predictions(law, states[:, measured], panel.actions[measured])
    chances = law.below(edges[classes + 1], *predicted) - law.below(edges[classes], *predicted)
    return float(np.log(0.999 * chances / (np.bincount(classes) / len(classes))[classes] + 0.001).sum())
