"""Finding the structure of a regression world: the laws that bear on the return, and the terms of each."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np

from regorl.learners.auto.regression.classes import FEW_LABELS, divide
from regorl.learners.auto.regression.library import Library
from regorl.learners.auto.regression.schedule import follows_schedule, heeds_feedback
from regorl.learners.auto.regression.screen import between
from regorl.learners.auto.regression.selection import select, welcomes
from regorl.learners.auto.regression.stages import propose_belief, variables_on
from regorl.memory.events import ACTION, REWARD, after, arrival, column_of
from regorl.memory.kinds import Table
from regorl.memory.numbers import Change, Delay, Elapsed, FadingMean, FadingSum, Finite, Latest
from regorl.support.arrays import Floats
from regorl.world.regression.fit import fit_law
from regorl.world.regression.law import Law, Regression
from regorl.world.regression.logged import rows_of
from regorl.world.regression.panel import Rows
from regorl.world.regression.terms import Chosen, Factor, Held, Term, memories_of, variables_of
from regorl.world.regression.world import RegressionWorld
from regorl.world.structure import END

MOST_LAWS = 10  # further columns are simulated without regard to the past
FEW_ACTIONS = 12  # for a hidden Markov model, which has moves for each
UNTRIED = 12  # how often an action was due, at its usual rate, for its absence to be no accident


@dataclass(frozen=True)
class Found:
    world: RegressionWorld  # fitted to the steps that the search read
    gains: dict[int, Floats]  # for each outcome, in nats over its marginal law: net of its price, and gross
    scheduled: bool = False  # whether the pay-offs drift along one path in all episodes


def search_regressions(library: Library, seed: int, columns: Sequence[int] = ()) -> Found:
    """The laws that bear on the return, and those of `columns`."""
    found = search_returns(library)
    if follows_schedule(found.world, library.panel):
        # That is one draw of luck, so it shows nothing of any one action, or of the time.
        alike = replace(library, exchangeable=True)
        if heeds_feedback((rival := search_returns(alike)).world):
            return replace(completed(alike, rival, columns), scheduled=True)
    found = completed(library, found, columns)
    # Several memories of discrete outcomes, a drift or a table may be feeling for a hidden stage.
    # A belief holds that exactly.
    direct = memories_of(term for law in found.world.laws[:2] for term in law.terms)
    memories = [memory for memory in direct if isinstance(memory, FadingMean | FadingSum | Delay)]
    steps, recalled = library.panel.steps, [memory.signals[0].field for memory in memories]
    recalled += [REWARD for r in found.world.layout.filters if r.people.level.persistence < 1] * 2
    recalled += [
        f for m in direct if isinstance(m, Finite) and isinstance(m.component, Table) for f in m.reads
    ] * 2
    recalled = [
        arrival(field)
        for field in recalled
        if field != ACTION
        and (steps.rewards.exact if field == REWARD else not steps.vocabulary.columns[column_of(field)].cuts)
    ]
    too_much = any(
        memory.width > 8 and not isinstance(memory, Finite) for memory in direct
    )  # for a few stages
    if len(recalled) < 2 or library.panel.choices > FEW_ACTIONS or too_much:
        return found
    fields = [field for field in dict.fromkeys([REWARD, *recalled]) if steps.sizes[field] <= FEW_LABELS][:3]
    belief, price = propose_belief(library.panel, fields, seed)
    library = replace(library, beliefs=list(variables_on(belief, library.panel)))
    rival = completed(
        library, search_returns(library), [column_of(field) for field in found.gains if field > REWARD]
    )
    return (
        rival
        if sum(rival.gains[field][0] - gain[0] for field, gain in found.gains.items()) > price
        else found
    )


def search_returns(library: Library) -> Found:
    """The laws of the reward and the ending alone."""
    reward, paid = search_law(library, REWARD, ())
    ending, ended = search_law(library, END, (reward,))
    return Found(
        RegressionWorld(library.panel.choices, (reward, ending), _untried(library)),
        {REWARD: paid, END: ended},
    )


def gains_by_automata(world: RegressionWorld, library: Library) -> bool:
    """A quick look at whether the library's automata help to predict the reward or the ending."""
    offered = [Held(memory, slot) for memory in library.automata for slot in range(memory.shown)]
    fitted = (each for law in world.laws[:2] for each in rows_of(law, library.panel, world.laws[0]))
    return bool(offered) and any(
        welcomes(regression, rows, library, offered)
        for regression, rows in fitted
        if len(rows) and np.ptp(rows.outcomes)
    )


def completed(library: Library, found: Found, columns: Sequence[int]) -> Found:
    """With a law for each column that the others depend on, directly or through others."""
    laws, gains, observed = list(found.world.laws), dict(found.gains), library.panel.steps.observed

    def lawless(terms: Sequence[Term]) -> list[int]:
        read = {*map(after, columns), *(field for memory in memories_of(terms) for field in memory.reads)}
        return sorted(field for field in read - set(gains) if 0 <= column_of(field) < observed)

    while wanted := lawless([*found.world.untried, *(term for law in laws for term in law.terms)]):
        law, gains[wanted[0]] = search_law(library, wanted[0], laws, _momentum(library, wanted[0]))
        laws.append(law)

    # A kink that shows clearly in a column's law, as where stock runs out, may be the reward's too.
    kinks = [
        f for law in laws[2:] for term in law.terms for f in term if f.shape == "hinge" and len(f.inputs) > 1
    ]
    if kinks:
        hints: list[Factor] = []
        for kink in kinks[:2]:
            hints += kink, Factor(tuple((v, -w) for v, w in kink.inputs), -kink.offset, "hinge")
        reward, gain = search_law(library, REWARD, laws, hints)
        if gain[0] > gains[REWARD][0] and not lawless(reward.terms):
            laws[0], gains[REWARD] = reward, gain
    return Found(replace(found.world, laws=tuple(laws)), gains)


def search_law(
    library: Library, field: int, others: Sequence[Law], hints: Sequence[Factor] = ()
) -> tuple[Law, Floats]:
    """`others` are the laws found so far, the reward's first."""
    known, gains = variables_of(t for law in others if law.field != field for t in law.terms), [np.zeros(2)]

    def revise(regression: Regression, rows: Rows) -> Regression:
        if len(others) < MOST_LAWS or field == REWARD:
            regression, gain = select(rows, library, known, field, hints)
            gains.append(gain)
        return regression

    law = divide(library.panel, field)
    return fit_law(law, library.panel, (*others, law)[0], revise), np.sum(gains, axis=0)


def _momentum(library: Library, field: int) -> list[Factor]:
    """For a column that keeps moving as it just did: its value and its last change.

    Sums of actions may fit the log as well, but they drift off on longer episodes.
    """
    panel = library.panel
    for variable in library.prices:
        if (
            isinstance(variable, Held)
            and isinstance(change := variable.memory, Change)
            and field in change.reads
        ):
            moves, (following, shown) = panel.value(variable), panel.outcome(field)
            later = (following - change.signal(panel))[shown]
            if np.nanvar(later - moves[shown]) < np.nanvar(later) / 2:
                return [Factor(((each, 1.0),), 0.0) for each in (Held(Latest(change.signal)), variable)]
    return []


def _untried(library: Library) -> tuple[Term, ...]:
    """Where the log never shows an action: beyond some value of a column, the step or the last action."""
    panel, terms = library.panel, list[Term]()
    allowed, variables = panel.steps.episodes.allowed, [Held(Elapsed()), *library.present, *library.previous]
    values = np.empty((len(variables), panel.size))
    for row, variable in enumerate(variables):
        values[row] = panel.value(variable)
    extremes = np.concatenate([values.max(axis=1), -values.min(axis=1)])
    for action, indicator in enumerate(np.eye(panel.choices).tolist()):
        taken, chosen = panel.actions == action, Factor(((Chosen(tuple(indicator)), 1.0),), 0.0)
        left = np.ones(panel.size, bool) if allowed is None else allowed[:, action] | taken
        if not taken.any():
            terms.append((chosen,))
            continue
        edges = np.concatenate([(own := values[:, taken]).max(axis=1), -own.min(axis=1)])
        short = [(*divmod(each, len(variables)), edges[each]) for each in np.flatnonzero(edges < extremes)]
        beyond = np.array([(1 - 2 * side) * values[index] > edge for side, index, edge in short])
        while short:
            counts = np.count_nonzero(beyond & left, axis=1)
            if counts.max() * taken.sum() / left.sum() <= UNTRIED + np.log(len(edges)):
                break
            side, index, edge = short[best := int(counts.argmax())]
            knot = between((1 - 2 * side) * values[index], edge)
            terms.append((chosen, Factor(((variables[index], 1.0 - 2 * int(side)),), -knot, "step")))
            left &= ~beyond[best]
    return tuple(terms)
