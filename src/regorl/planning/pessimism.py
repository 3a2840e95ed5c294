"""What a plan pays for going where the log is thin, in memory too."""

import numpy as np

from regorl.memory.events import REWARD
from regorl.support.arrays import Floats, Ints
from regorl.world.regression.logged import rows_of
from regorl.world.regression.panel import Panel
from regorl.world.regression.predictor import Predictor
from regorl.world.regression.terms import Own, variables_of
from regorl.world.regression.world import RegressionWorld

CAUTION = 0.5  # standard errors
EDGE = 0.002  # the share of logged steps beyond each end of the range that they show


class Pessimism:
    """The penalty has two parts.

    One is σ·√(xᵀΛₐ⁻¹x), with x the memory and Λₐ its Gram matrix over the steps that took the action: the
    standard error of a reward linear in x (Jin, Yang and Wang, 2021). The other takes back whatever the
    world promises by a term beyond its logged range. Harms are extrapolated, even where a hinge levels them
    off, and gains are not.
    """

    def __init__(self, world: RegressionWorld, panel: Panel) -> None:
        places, self._world = world.layout.places, world
        self._slots = [
            0,
            *(slot for m, place in places.items() for slot in range(place.start, place.start + m.shown)),
        ]
        logged = np.array([np.ones(panel.size), *(held for m in places for held in m.unroll_shown(panel))])
        self._centre = logged.mean(axis=1, keepdims=True) * (np.array(self._slots) > 0)[:, None]
        self._scale = np.ptp(logged, axis=1, keepdims=True)
        self._scale[self._scale == 0] = 1
        rows = (logged - self._centre) / self._scale
        self._concerning = np.searchsorted(self._slots, _concerning(world, self._slots))
        prior = rows @ rows.T / panel.size  # one average step
        taken = ((own, rows[:, panel.actions == action][own]) for action, own in enumerate(self._concerning))
        grams = [x @ x.T + prior[np.ix_(own, own)] for own, x in taken]
        self._inverses = np.linalg.pinv(grams, 1e-10, hermitian=True)
        rewards = panel.rewards[measured := ~np.isnan(panel.rewards)]
        self._usual = np.quantile(logged, [EDGE, 1 - EDGE], axis=1, keepdims=True)
        rows = rows[:, measured]
        self._trend = np.linalg.lstsq(rows @ rows.T, rows @ rewards, rcond=1e-10)[0] / self._scale[:, 0]
        self._noise = np.abs(rewards - np.median(rewards)).mean()

        self._ranges = []
        for regression, fitted in rows_of(world.laws[0], panel, world.laws[0]):
            design = fitted.design(regression.terms) if len(fitted) else np.ones((len(regression.terms), 1))
            low, high = design.min(axis=1, keepdims=True), design.max(axis=1, keepdims=True)
            self._ranges.append((Predictor.of_terms(regression.terms, world.layout), low, high))

    def __call__(self, states: Floats, actions: Ints) -> Floats:
        """[n] For one action in each state."""
        rows, law = (states[self._slots] - self._centre) / self._scale, self._world.laws[0]
        variances = np.empty(len(actions))
        for action, (own, inverse) in enumerate(zip(self._concerning, self._inverses, strict=True)):
            taken = rows.take(some := np.flatnonzero(actions == action), axis=1)[own]
            variances[some] = np.einsum("ij,ij->j", inverse @ taken, taken)
        inside = self._world.taken(REWARD, states, actions)
        rewards = law.mean(inside) + np.zeros(len(actions))
        for predicted, regression, (terms_in, low, high) in zip(
            inside, law.regressions, self._ranges, strict=True
        ):
            terms = terms_in.taken(states, actions)
            predicted += np.array(regression.coefficients) @ (terms.clip(low, high) - terms)
        promised = np.maximum(rewards - law.mean(inside), self._levelled(states, actions, rewards))
        return CAUTION * self._noise * np.sqrt(np.abs(variances)) + promised

    def _levelled(self, states: Floats, actions: Ints, rewards: Floats) -> Floats:
        """The harm that the log's linear trend foresees beyond its edge, and that the world leaves out."""
        held, left_out = states[self._slots], np.zeros_like(rewards)
        harms = self._trend @ (held - (edge := held.clip(*self._usual)))
        if len(beyond := np.flatnonzero(harms < 0)):
            within = states[:, beyond]
            within[self._slots] = edge[:, beyond]
            left_out[beyond] = rewards[beyond] - self._world.reward(within, actions[beyond]) - harms[beyond]
        return left_out.clip(0)


def _concerning(world: RegressionWorld, slots: list[int]) -> Ints:
    """[actions, k] The slots, less those that are another action's own memory."""
    variables = variables_of(term for law in world.laws for term in law.terms)
    families = [[world.layout.places[m].start for m in v.memories] for v in variables if isinstance(v, Own)]
    shared = [slot for slot in slots if not any(slot in family for family in families)]
    return np.array([[*shared, *(family[action] for family in families)] for action in range(world.actions)])
