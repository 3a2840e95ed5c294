"""Each logged episode played again under a policy, with the luck that it had (Buesing et al., 2019).

If the world is right, that luck is independent of the logged actions, so the replays have the policy's own
law. They share the person and the weather with the logged episodes, which therefore cancel in a gain.
"""

from copy import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regorl.log.labels import MISSING, UNSEEN, Vocabulary
from regorl.memory.events import ACTION, REWARD, Event, after, before, column_of
from regorl.memory.numbers.signals import Coded
from regorl.memory.steps import Steps
from regorl.planning.numeric import NumericPolicy
from regorl.planning.policy import Policy
from regorl.support.arrays import Floats, Ints, ranges
from regorl.world.regression.panel import Panel
from regorl.world.regression.world import RegressionWorld
from regorl.world.structure import END


class Replays(NamedTuple):
    panel: Panel
    states: Floats  # [slots, S] the world's
    chances: Floats  # [S] the policy's probability of the action that it took
    owners: Ints  # [S] the logged episode behind each step


class Counterfactuals:
    def __init__(self, world: RegressionWorld, panel: Panel, states: Floats, owners: Ints, seed: int) -> None:
        """`states` are the world's on the panel. `owners` lists the logged episode of each replay."""
        self.world, self.panel, self.states, self.owners, self.seed = world, panel, states, owners, seed

    def under(self, policy: Policy, known: Vocabulary, lengths: Ints) -> Replays:
        """Each replay stops at its length, or where the process ends. `known` is the policy's vocabulary."""
        world, steps, logged, n = self.world, self.panel.steps, self.panel.steps.episodes, len(self.owners)
        luck, dice = np.random.default_rng([self.seed, 3]).spawn(2)
        firsts, had = logged.offsets[self.owners], logged.lengths[self.owners]
        begins = had.cumsum() - had
        sizes = Steps(logged, known, policy.automaton.rewards).sizes
        is_own = isinstance(policy, NumericPolicy) and policy.world is world  # so its state is the world's
        drawn = [law.field for law in world.laws[2:]]
        coders = {field: Coded.of(steps, field) for field in drawn}

        def seen_at(rows: Ints, columns: int) -> Event:
            codes, numbers = (
                {after(c): read(before(c))[rows] for c in range(columns)}
                for read in (steps.__getitem__, steps.number)
            )
            return Event(codes, numbers)

        def as_known(event: Event) -> Event:
            return Event(
                {f: np.where(c < sizes[f - (f > REWARD)], c, UNSEEN) for f, c in event.items()}, event.numbers
            )

        event, running, record = seen_at(firsts, len(known.columns)), np.ones(n, bool), []
        states, held = world.start(event, n), policy.start(as_known(event))
        for step in range(lengths.max()):
            rows = firsts + step % had
            held = list(states) if is_own else [np.broadcast_to(each, n) for each in held]
            allowed = np.ones((n, world.actions), bool) if logged.allowed is None else logged.allowed[rows]
            chances = policy.probabilities(held, step, allowed[:, : policy.actions])
            actions = (chances / dice.exponential(size=chances.shape)).argmax(axis=1)
            actions = np.where(chances.any(axis=1), actions, allowed.argmax(axis=1))
            met = np.where(step < had, self._luck[:, begins + step % had], luck.random((world.dice, n)))
            outcome = world.draw(states, actions, met)
            shown = [event[field] for field in drawn], [event.number(field) for field in drawn]
            taken = chances[np.arange(n), actions.clip(max=policy.actions - 1)]
            record.append(
                (
                    running,
                    rows,
                    actions,
                    outcome[REWARD],
                    outcome[END],
                    taken,
                    *(np.reshape(x, (-1, n)).T for x in shown),
                )
            )
            if not (running := running & (outcome[END] == 0) & (step + 1 < lengths)).any():
                break
            event = seen_at(firsts + (step + 1) % had, steps.observed)
            event.numbers |= {field: outcome[field] for field in (REWARD, *drawn)}
            event |= {field: coder(outcome) for field, coder in coders.items()} | {ACTION: actions}
            states = world.advance(states, event)
            event[REWARD] = policy.automaton.rewards.codes(outcome[REWARD])
            held = held if is_own else policy.advance(held, as_known(event))

        kept, *columns = (np.stack(column, axis=1) for column in zip(*record, strict=True))
        rows, actions, rewards, ends, chances, codes, numbers = (column[kept] for column in columns)
        counts = kept.sum(axis=1)
        copied = replace(logged, probabilities=None).picked(self.owners, rows, counts)
        observations = copied.observations.astype(np.int32)
        observations[:, [column_of(field) for field in drawn]] = codes
        episodes = replace(
            copied,
            observations=observations,
            actions=actions,
            rewards=rewards,
            finals=np.full_like(copied.finals, MISSING),
            terminated=ends[counts.cumsum() - 1] > 0,
        )
        panel = self.panel.on(episodes)
        panel.steps.numbers |= {
            before(column_of(field)): x for field, x in zip(drawn, numbers.T, strict=True)
        }
        return Replays(panel, world.trace(panel), chances, self.owners.repeat(counts))

    @cached_property
    def _luck(self) -> Floats:
        """[dice, steps] That of each replay's logged episode in turn, as far as the log shows it."""
        world, panel, logged = self.world, self.panel, self.panel.steps.episodes
        rows = ranges(logged.offsets[self.owners], logged.lengths[self.owners])
        luck = np.random.default_rng([self.seed, 4]).random((world.dice, len(rows)))
        for law, dice in zip(world.laws, world.dice_of, strict=True):
            values, shown = panel.outcome(law.field)
            predicted, unknown = world.predictions(law, self.states, panel.actions)
            unknown = [np.broadcast_to(each, panel.size)[rows] for each in unknown]
            inferred = law.luck_of(values[rows], predicted[:, rows], unknown, luck[dice])
            if law.field == END:  # an ending that came with its reward tells nothing of this law
                shown = shown & ~world.ends_with(panel.rewards)
            luck[dice] = np.where(shown[rows], inferred, luck[dice])
        return luck
