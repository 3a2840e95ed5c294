"""A policy's gain over the log in a world of regressions, corrected by that world's errors on the log.

    gain = mean over episodes of Σₜ γᵗ·[r̂ + θ·ψ] in the replay, less the same in the logged episode

Here r̂ is the world's expected reward, and θ regresses its errors on terms ψ that are more generous than its
own and include the logging policy's propensities. It is the one-step estimator of double reinforcement
learning (Kallus and Uehara, 2020), with the density ratio linear in ψ (Chernozhukov, Newey and Singh, 2022).
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from regorl.assessment.counterfactual import Counterfactuals
from regorl.assessment.dynamics_error import dynamics_errors
from regorl.assessment.gain import Influence, Support
from regorl.assessment.overlap import support
from regorl.assessment.propensity import Propensity, stabilised_weights
from regorl.log.labels import Vocabulary
from regorl.memory.steps import Steps
from regorl.planning.policy import Policy
from regorl.settings import Settings
from regorl.support.arrays import Flags, Floats, Ints, tally
from regorl.world.regression.estimate import Estimate
from regorl.world.regression.filtering import LANES
from regorl.world.regression.logged import rows_of
from regorl.world.regression.panel import Panel
from regorl.world.regression.terms import Adjustment
from regorl.world.regression.world import RegressionWorld

REPLAYED_STEPS = 30_000  # a smaller log is replayed several times
MOST_REPLAYS = 8
BLOCK = 2_000  # steps at once, which bounds the memory
PRIOR = 1.0  # in rows: so a term that the log never varies may be as large as the noise


class Debiased:
    def __init__(
        self, world: RegressionWorld, panel: Panel, adjustment: Adjustment, settings: Settings
    ) -> None:
        self.world, self.panel, self.settings, self.states = world, panel, settings, world.trace(panel)
        episodes = panel.steps.episodes
        self._terms = tuple(
            dict.fromkeys([(), *adjustment.controls, *adjustment.effects, *world.laws[0].terms])
        )
        self._controls = ((), *adjustment.controls, *adjustment.chooser)
        self._logger = Propensity(panel, panel.columns(self._controls))
        self.propensities = self._logger(panel, panel.columns(self._controls))
        self._weights = stabilised_weights(panel, self.propensities)
        self._owners = np.arange(len(episodes)).repeat(episodes.lengths)
        self.predicted = world.reward(self.states, panel.actions)

        replays = min(-(-REPLAYED_STEPS // (len(episodes) * settings.horizon)), MOST_REPLAYS)
        self._replays, owners = replays, np.arange(len(episodes)).repeat(replays)
        self._counterfactuals = Counterfactuals(world, panel, self.states, owners, settings.seed)
        # An episode that was cut short stops there in its replay too, and the others count for more.
        cut = ~episodes.terminated & (episodes.lengths < episodes.lengths.max())
        self._lengths = np.where(cut, episodes.lengths, settings.horizon).clip(max=settings.horizon)[owners]
        reached = np.bincount(episodes.lengths - 1)[::-1].cumsum()[::-1]
        stopped = np.bincount(episodes.lengths - 1, episodes.terminated)
        lost = np.bincount(episodes.lengths - 1, cut) / np.maximum(reached - stopped, 1)
        self._uncut = np.cumprod([1, *(1 - lost[:-1])])  # Kaplan and Meier (1958)
        self._going = 1 - stopped[-1] / reached[-1]

    def gain(self, policy: Policy, known: Vocabulary) -> tuple[Influence, Support]:
        """`known` is the policy's vocabulary."""
        panel, episodes = self.panel, self.panel.steps.episodes
        replays = self._counterfactuals.under(policy, known, self._lengths)
        ours, theirs = self._counted(replays.panel, replays.owners) / self._replays, self._logged_counts
        expected = self.world.reward(replays.states, replays.panel.actions)
        paired = tally(replays.owners, ours * expected) - tally(self._owners, theirs * self.predicted)
        drawn = np.zeros(panel.size)
        drawn[episodes.offsets[:-1]] = (paired - paired.mean()) / len(paired)
        total = Influence(float(paired.mean()), 0 * drawn, 0.0, drawn)

        propensities = self._logger(replays.panel, replays.panel.columns(self._controls))
        usual = propensities[replays.panel.actions, np.arange(replays.panel.size)]
        # An outcome that comes only at some steps, as a final test does, is corrected there alone.
        paid = ~np.isnan(panel.rewards)
        moved, shown = dynamics_errors(self.world, panel, self.states, replays, expected, self.settings)
        varies = np.array([self._varying_steps(panel.rewards, paid), self._varying_steps(moved, shown)])
        counts = ours * varies.take(replays.panel.times, axis=1, mode="clip")
        replayed = chain(self._described(replays.panel, expected, propensities), [replays.chances, usual])
        squares, *sums = np.transpose([(term * term @ ours, *(counts @ term)) for term in replayed])

        (logged, whitened), sizes = self._designs, np.sqrt(squares / ours.sum())
        logged[-2:] = self._advice(policy, known)
        whitened[-2:] = self._innovations(logged[-2:])
        for design, errors, rows, steps, ours_in_all in zip(
            (whitened, logged),
            (panel.rewards - self.predicted, moved),
            (paid, shown),
            varies[:, panel.times],
            sums,
            strict=True,
        ):
            if (rows & steps).any():
                shift = (ours_in_all - logged @ (theirs * steps)) / len(paired)
                total += self._corrected(design, errors, rows & steps, shift, sizes)
        return total, support(replays, ours / len(paired), usual, panel)

    def _advice(self, policy: Policy, known: Vocabulary) -> tuple[Floats, Floats]:
        """[S] The policy's probability of each logged action, and the logger's of the policy's action."""
        actions = self.panel.actions
        advised = policy.along(Steps(self.panel.steps.episodes, known, policy.automaton.rewards))
        agrees = (actions < policy.actions) * advised[
            np.arange(len(actions)), actions.clip(max=policy.actions - 1)
        ]
        return agrees, np.einsum("ij,ji->i", advised, self.propensities[: policy.actions])

    def _corrected(
        self, design: Floats, errors: Floats, rows: Flags, shift: Floats, sizes: Floats
    ) -> Influence:
        """θ·shift, where θ is the weighted least-squares fit of the errors, with HC3 influences.

        Its prior goes by each term's size in the log, or by its `sizes` in the replays if those are larger.
        """
        scales = (
            np.maximum(np.sqrt(np.array([term * term @ rows for term in design]) / rows.sum()), sizes)
            + 1e-150
        )
        roots, errors = np.sqrt(self._weights * rows), np.where(rows, errors, 0)
        blocks = [slice(first, first + BLOCK) for first in range(0, len(rows), BLOCK)]

        def scaled(block: slice) -> Floats:
            return design[:, block] * np.outer(1 / scales, roots[block])

        inverse = np.linalg.inv(sum((x @ x.T for x in map(scaled, blocks)), PRIOR * np.eye(len(design))))
        coefficients = inverse @ (design @ (self._weights * errors) / scales) / scales
        direction = inverse @ (shift / scales)
        leverage = np.concatenate([np.einsum("ij,ij->j", inverse @ x, x) for x in map(scaled, blocks)])
        residuals = rows * (errors - coefficients @ design)
        influence = direction / scales @ design * self._weights * residuals / (1 - leverage.clip(max=0.9))
        unseen = PRIOR * float(residuals[rows].var() * direction @ direction)
        return Influence(float(coefficients @ shift), influence, unseen, 0 * influence)

    def _varying_steps(self, values: Floats, shown: Flags) -> Flags:
        """The steps at which the values differ. A single value does not show that they would not."""
        times, values, examples = self.panel.times[shown], values[shown], np.zeros(len(self._uncut))
        examples[times] = values
        varies = np.bincount(times, minlength=len(examples)) == 1
        varies[times[np.abs(values - examples[times]) > 1e-9 * np.abs(values).max(initial=0)]] = True
        return varies

    def _counted(self, panel: Panel, owners: Ints) -> Floats:
        """[S] The discount, over the chance that the logged episode was not yet cut short."""
        last, times = self.panel.steps.episodes.lengths[owners] - 1, panel.times
        return (
            (times < self.settings.horizon)
            * self.settings.discount**times
            / self._uncut[np.minimum(times, last)]
        )

    @cached_property
    def _logged_counts(self) -> Floats:
        """Past the longest episode, the log's last step repeats."""
        counts, longest = self._counted(self.panel, self._owners), len(self._uncut)
        beyond = (self._going * self.settings.discount) ** np.arange(
            max(self.settings.horizon - longest, 0) + 1
        )
        return counts * np.where(self.panel.times == longest - 1, beyond.sum(), 1)

    @cached_property
    def _designs(self) -> tuple[Floats, Floats]:
        """ψ at the logged steps, and its innovations. Each policy fills in their last two terms."""
        logged = np.zeros((len(self._terms) + len(self._logger.fitted) + 3, self.panel.size))
        for row, term in enumerate(self._described(self.panel, self.predicted, self.propensities)):
            logged[row] = term
        whitened = np.empty_like(logged) if self._filter else logged
        for first in range(0, len(logged) * bool(self._filter), LANES):
            whitened[first : first + LANES] = self._innovations(logged[first : first + LANES])
        return logged, whitened

    def _described(self, panel: Panel, predicted: Floats, propensities: Floats) -> Iterator[Floats]:
        """ψ: the terms, the world's prediction, and the propensities."""
        yield from panel.columns(self._terms)
        yield predicted - self.predicted.mean()
        yield from propensities[self._logger.fitted]

    @cached_property
    def _filter(self) -> Estimate | None:
        """The first of the reward's regressions that tracks the person."""
        for regression, rows in rows_of(self.world.laws[0], self.panel, self.world.laws[0]):
            if regression.people and len(rows):
                terms, coefficients = rows.design(regression.terms), np.array(regression.coefficients)
                return Estimate(rows, terms, coefficients, regression.people, np.zeros(len(terms)))
        return None

    def _innovations(self, design: Floats) -> Floats:
        """The terms less what the world's filter would put down to the person, as its errors are."""
        left = design.copy()
        if fit := self._filter:
            for term, new in zip(left, fit.innovations(design.take(fit.rows.index, axis=1)), strict=True):
                term[fit.rows.index] = new
        return left
