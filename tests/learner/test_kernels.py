"""The search's kernels against plain Python."""

from collections import Counter, defaultdict
from itertools import pairwise, product
from math import comb, exp, lgamma, log, prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regorl import domains
from regorl.learners.auto.proposing import annealing, hmm, polish, rule_search, table_search
from regorl.learners.auto.proposing.inputs import find_inputs
from regorl.learners.auto.proposing.rule_parts import MOST_STATES, all_effects, find_patterns
from regorl.learners.auto.proposing.surrogate import (
    GRID,
    LOOSE,
    SHARP,
    build_surrogate,
    contexts,
    estimate_gain,
    trimmed,
)
from regorl.learners.auto.sample import Sample
from regorl.learners.auto.score import Scorer
from regorl.memory import table_cost
from regorl.memory.component import RULE_RATE
from regorl.memory.events import ACTION, REWARD, Event, after
from regorl.memory.kinds.rules import Rule, Rules, effect_cost
from regorl.memory.patterns import pattern_cost
from regorl.memory.rewards import reward_classes

quick = settings(max_examples=15, deadline=None, derandomize=True)
generators = st.integers(0, 2**32).map(np.random.default_rng)

LOG = domains.get("random", states=2, horizon=4).simulate(25)
(EPISODES,) = LOG.batches
SPANS = list(pairwise(EPISODES.offsets.tolist()))
SAMPLE = Sample(EPISODES, LOG.vocabulary, reward_classes(EPISODES.rewards))
INPUTS = find_inputs(SAMPLE.steps, (ACTION, after(0)))
PATTERNS, PATTERN_ARRAYS = find_patterns(SAMPLE, (ACTION, REWARD, after(0)))
EFFECTS, EFFECT_ARRAYS = all_effects()
rule_lists = st.lists(
    st.tuples(st.integers(0, len(PATTERNS) - 1), st.integers(0, len(EFFECTS) - 1)), min_size=1, max_size=12
)


@pytest.fixture(scope="module")
def surrogate():
    scorer = Scorer(SAMPLE.outcomes, SAMPLE.values, SAMPLE.cost, SAMPLE.columns)
    found = contexts(scorer, dict.fromkeys(SAMPLE.outcomes, (ACTION,)), (ACTION,))
    return build_surrogate(scorer, EPISODES.offsets, found, 10**9)


def machine(rules):
    return Rules(tuple(Rule(PATTERNS[pattern], EFFECTS[effect]) for pattern, effect in rules))


def bayes_factor(steps):
    """For splitting a context's (state, outcome) pairs on the state."""
    shares = {outcome: n / len(steps) for outcome, n in Counter(outcome for _, outcome in steps).items()}

    def likelihood(outcomes, k):
        return sum(log((k * shares[o] + outcomes[:i].count(o)) / (k + i)) for i, o in enumerate(outcomes))

    children = [[outcome for s, outcome in steps if s == state] for state in dict(steps)]
    together = sum(comb(len(child), 2) for child in children) / comb(len(steps), 2)
    whole, grid, factors = [outcome for _, outcome in steps], np.linspace(0, 1, GRID + 1), []
    for k in (SHARP, LOOSE):
        pooled = [likelihood(whole, (1 + k) / max(chance, 1e-7) - 1) for chance in grid]
        factors.append(
            exp(sum(likelihood(child, k) for child in children) - np.interp(together, grid, pooled))
        )
    return np.mean(factors)


@quick
@given(generators, st.sampled_from([0, 0.5, 1]))
def test_the_gain_follows_its_formula(surrogate, random, informed):
    told = random.random(SAMPLE.steps.count) < informed
    states = np.where(told, SAMPLE.outcomes[REWARD], random.integers(3, size=len(told))).astype(np.int32)
    expected = count = 0
    for outcomes in SAMPLE.outcomes.values():
        split = defaultdict(list)
        for action, state, outcome in zip(SAMPLE.steps[ACTION], states, outcomes, strict=True):
            split[action] += [(state, outcome)] * int(outcome >= 0)
        factors = [bayes_factor(steps) for steps in split.values() if len({o for _, o in steps}) > 1]
        n, count = len(factors), count + len(factors)
        chances = 0, 1 / (n + 2), 1 / 2, (n + 1) / (n + 2)
        expected += max(sum(log(1 - p + p * factor) for factor in factors) for p in chances)
    # Each context takes three approximate logarithms, each good to 0.03.
    assert estimate_gain(surrogate, states) == pytest.approx(expected, abs=0.09 * count)


@quick
@given(rule_lists)
def test_rules_are_tabulated_as_they_advance(rules):
    moves = np.empty((PATTERN_ARRAYS.symbol_count, MOST_STATES), np.uint8)
    size = rule_search._tabulate(np.array(rules), PATTERN_ARRAYS, EFFECT_ARRAYS, moves)
    assert size == machine(rules).size
    for state in range(size):
        assert (moves[PATTERN_ARRAYS.symbols, state] == machine(rules).advance(state, SAMPLE.steps)).all()


@quick
@given(rule_lists, st.booleans())
def test_a_rule_list_is_rated_by_its_gain_and_its_length(surrogate, rules, marking):
    part, states = machine(rules), []
    for start, end in SPANS:
        state = 0
        for row in range(start, end):
            states.append(state == part.size - 1 if marking else state)
            state = part.move(state, Event({field: int(SAMPLE.steps[field][row]) for field in part.reads}))
    lengths = [pattern_cost(r.pattern, SAMPLE.codes) + effect_cost(r.effect, part.size) for r in part.rules]
    cost = RULE_RATE * (log(max(comb(part.size, 2), 1)) + sum(lengths))
    space = rule_search.Space.of(surrogate, PATTERN_ARRAYS, marking)
    found = rule_search.rate(np.array(rules), surrogate, PATTERN_ARRAYS, EFFECT_ARRAYS, space)
    assert found == pytest.approx((estimate_gain(surrogate, np.array(states, np.int32)), cost, part.size))


@quick
@given(generators)
def test_trimming_keeps_every_gain(random):
    outcomes = {REWARD: SAMPLE.outcomes[REWARD] * (EPISODES.times == 1)}
    scorer = Scorer(outcomes, SAMPLE.values, SAMPLE.cost, SAMPLE.columns)
    whole = build_surrogate(scorer, EPISODES.offsets, {REWARD: EPISODES.times}, 10**9)
    (short, kept), states = trimmed(whole), random.integers(2, size=whole.steps) + outcomes[REWARD]
    assert kept.tolist() == np.flatnonzero(EPISODES.times <= 1).tolist()
    assert estimate_gain(short, states[kept]) == pytest.approx(estimate_gain(whole, states))


def propose(rules, size, luck):
    trial = np.zeros((rule_search.MOST_RULES, 2), int)
    return trial[: rule_search._propose(np.array(rules), trial, size, PATTERN_ARRAYS, EFFECT_ARRAYS, luck)]


@quick
@given(rule_lists, generators)
def test_a_proposal_is_one_edit_away(rules, random):
    def shorter(entries):
        return [entries[:place] + entries[place + 1 :] for place in range(len(entries))]

    for _ in range(20):
        found = propose(rules, 3, random.random(4))
        trial = list(map(tuple, found.tolist()))
        replaced = any(ours == theirs for ours, theirs in zip(shorter(rules), shorter(trial), strict=False))
        assert replaced or trial in shorter(rules) or rules in shorter(trial)
        assert len(trial) <= rule_search.MOST_RULES


def test_draws_follow_their_weights():
    drawn = [rule_search._draw(np.cumsum([0.0, 1, 0, 3]), luck / 40) for luck in range(40)]
    assert np.bincount(drawn).tolist() == [0, 10, 0, 30]


@quick
@given(rule_lists, st.integers(0, 2**32))
def test_annealing_follows_its_acceptance_rule(surrogate, start, seed):
    def weigh(rules):
        part = machine(rules)
        lengths = (
            pattern_cost(r.pattern, SAMPLE.codes) + effect_cost(r.effect, part.size) for r in part.rules
        )
        cost = RULE_RATE * (log(max(comb(part.size, 2), 1)) + sum(lengths))
        return estimate_gain(surrogate, SAMPLE.states(part)), cost, part.size

    heats, luck = np.linspace(1, 0, 40), np.random.default_rng(seed).random((40, 5))
    rules, (fit, cost, size) = np.array(start), weigh(start)
    best = fit - cost
    for heat, dice in zip(heats[1:], luck[1:], strict=True):  # the start takes the first heat
        trial = propose(rules, size, dice)
        new_fit, new_cost, new_size = weigh(trial)
        best = max(best, new_fit - new_cost) if len(trial) else best
        temperature = 1 + heat**2 * max(best, 0) / annealing.SCALE
        if dice[4] < exp((new_fit - fit) / temperature - (1 - heat / 2) * (new_cost - cost)):
            rules, fit, cost, size = trial, new_fit, new_cost, new_size
    space = rule_search.Space.of(surrogate, PATTERN_ARRAYS)
    found = rule_search._anneal(surrogate, PATTERN_ARRAYS, EFFECT_ARRAYS, np.array(start), heats, luck, space)
    assert np.subtract(*weigh(found)[:2]) == pytest.approx(best)


@quick
@given(generators, st.integers(0, 2**32))
def test_table_annealing_follows_its_acceptance_rule(surrogate, draws, seed):
    def weigh(moves):
        states = SAMPLE.states(INPUTS.table(moves))
        cost = sum(table_cost.column_cost(row, np.ones(3, bool), np.empty(4)) for row in moves)
        return np.array([estimate_gain(surrogate, states), table_cost.TABLE_RATE * cost])

    start = moves = draws.integers(3, size=(len(INPUTS.codes), 3), dtype=np.uint8)
    heats, random, best = np.linspace(1, 0, 40), np.random.default_rng(seed), np.subtract(*weigh(start))
    for heat in heats:
        trial, place = moves.copy(), (int(random.random() * len(moves)), int(random.random() * 3))
        trial[place] = (moves[place] + 1 + int(random.random() * 2)) % 3
        if random.random() < annealing.acceptance(*weigh(trial) - weigh(moves), heat, best):
            moves, best = trial, max(best, np.subtract(*weigh(trial)))
    luck = np.random.default_rng(seed).random((40, 4))
    found = table_search._anneal(surrogate, INPUTS, start.copy(), heats, luck)
    assert np.subtract(*weigh(found)) == pytest.approx(best)


@quick
@given(generators)
def test_expected_counts_are_sums_over_every_hidden_path(surrogate, random):
    moves = random.dirichlet([5, 5], (len(INPUTS.codes), 2)).astype(np.float32)
    laws = random.uniform(0.2, 1, (len(surrogate.term_starts), 2)).astype(np.float32)
    move_counts, cell_counts = np.zeros(moves.shape), np.zeros(laws.shape)
    for opening, (start, stop) in zip(INPUTS.openings, SPANS, strict=True):
        symbols, weighed = [opening, *INPUTS.symbols[start:stop]], []
        for path in product(range(2), repeat=stop - start + 1):
            taken = list(zip(symbols, (0, *path), path, strict=False))
            shown = [pair for cells in surrogate.cells for pair in zip(cells[start:stop], path, strict=False)]
            weighed.append((prod(moves[m] for m in taken) * prod(laws[c] for c in shown), taken, shown))
        total = sum(weight for weight, *_ in weighed)
        for weight, taken, shown in weighed:
            np.add.at(move_counts, tuple(np.transpose(taken)), weight / total)
            np.add.at(cell_counts, tuple(np.transpose(shown)), weight / total)

    model, counts = hmm.Weights(moves, laws), hmm.Weights(np.zeros_like(moves), np.zeros_like(laws))
    beliefs = np.empty((surrogate.steps, 2), np.float32)
    space = np.empty_like(beliefs)
    hmm._expect(surrogate, INPUTS.symbols, INPUTS.openings, (0, len(SPANS)), model, counts, beliefs, space)
    assert counts.moves == pytest.approx(move_counts, abs=1e-3)
    assert counts.cells == pytest.approx(cell_counts, abs=1e-3)
    assert beliefs.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert beliefs[EPISODES.offsets[:-1]] == pytest.approx(moves[INPUTS.openings, 0])


@quick
@given(generators)
def test_a_moves_gain_is_the_likelihood_of_what_would_follow(surrogate, random):
    moves = random.integers(3, size=(len(INPUTS.codes), 3), dtype=np.uint8)
    laws = -random.random((len(surrogate.term_starts), 3), np.float32)

    def run(state, start, stop):
        for step in range(start, stop):
            yield step, state
            state = moves[INPUTS.symbols[step], state]

    gains, uses, states = np.zeros((len(moves), 3, 3)), np.zeros(moves.shape), []
    for opening, (start, stop) in zip(INPUTS.openings, SPANS, strict=True):
        visited = list(run(moves[opening, 0], start, stop))
        states += [state for _, state in visited]
        for symbol, state, later in [
            (opening, 0, start),
            *((INPUTS.symbols[t], s, t + 1) for t, s in visited),
        ]:
            uses[symbol, state] += later < stop
            for target in range(3):
                rest = run(target, later, stop)
                gains[symbol, state, target] += sum(laws[surrogate.cells[:, t], s].sum() for t, s in rest)
    found, space = (np.zeros_like(gains), np.zeros_like(uses)), np.empty((2, 3), np.float32)
    polish._add_gains(
        surrogate, moves, INPUTS.symbols, INPUTS.openings, np.uint32(states), laws, *found, space
    )
    assert found[0] == pytest.approx(gains, rel=1e-4)
    assert found[1] == pytest.approx(uses)


@quick
@given(generators, st.integers(1, 6))
def test_a_table_costs_what_its_urns_say(random, size):
    moves, used, cost = random.integers(size, size=(4, size)), random.random((4, size)) < 0.7, 0
    for row, taken in zip(moves, used, strict=True):
        urn = dict.fromkeys(range(size), table_cost.TABLE_SPREAD * (1 - table_cost.STAY) / size)
        urn["stay"], length = table_cost.TABLE_SPREAD * table_cost.STAY, 0
        for state in np.flatnonzero(taken):
            target = "stay" if row[state] == state else row[state]
            length -= log(urn[target] / sum(urn.values()))
            urn[target] += 1
        cost += min(length, taken.sum() * log(size)) + table_cost.CODING * (taken.sum() > 1)
    expected = log(max(comb(size, 2), 1)) + max(cost - lgamma(size), cost / 2)
    assert table_cost.moves_cost(moves.astype(np.uint8), used) == pytest.approx(expected)
