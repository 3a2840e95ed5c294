"""How good a model is in a built-in domain, a .POMDP file or a Gymnasium environment."""

from copy import replace
from math import isnan, sqrt
from typing import Any

from msgspec import Struct

from regorl.domains.domain import Domain
from regorl.domains.lookup import resolve
from regorl.domains.process import OutOfReach
from regorl.domains.simulation import Simulation
from regorl.domains.values import Actor, by_rollouts, holds_numbers
from regorl.errors import RegorlError


class Evaluation(Struct, frozen=True):
    """Expected, undiscounted returns per episode."""

    domain: str
    horizon: int | None  # None where the environment ends its own episodes
    value: float
    logged: float
    optimum: float | None = None  # None where it is unknown
    score: float | None = None  # None without an optimum or a reference above `logged`
    standard_error: float | None = None  # of `value`; None where it is exact
    episodes: int | None = None  # the rollouts behind `value`, and behind `logged` where that is not exact
    reference: float | None = None  # in a domain with numbers, of a rule that knows the process


def evaluate(
    model: Actor, source: Any, /, *, episodes: int = 1000, seed: int = 0, **parameters: Any
) -> Evaluation:
    """Exact where all states can be listed, else by `episodes` rollouts. See `resolve` for the source."""
    domain = resolve(source, **parameters)
    if isinstance(domain, Domain) and not holds_numbers(model):
        return _scored(Evaluation(domain.name, domain.horizon, domain.value(model), domain.logged), domain)
    if episodes < 2:
        raise RegorlError(f"a standard error needs at least 2 episodes, not {episodes}")
    if isinstance(domain, Domain):
        returns, logged = by_rollouts(domain, model, episodes, seed), domain.logged
    else:
        returns = domain.returns(model, episodes, seed)
        logged = float(domain.returns(None, episodes, seed).mean())
    error = float(returns.std(ddof=1)) / sqrt(episodes)
    found = Evaluation(
        domain.name, domain.horizon, float(returns.mean()), logged, None, None, error, episodes
    )
    if isinstance(domain, Simulation):
        reference = domain.reference_on(episodes, seed)
        score = (found.value - logged) / (reference - logged) if reference > logged else None
        return replace(found, reference=reference, score=score)
    return _scored(found, domain) if isinstance(domain, Domain) else found


def _scored(found: Evaluation, domain: Domain) -> Evaluation:
    try:
        score = domain.score_of(found.value)
    except OutOfReach:
        return found
    return replace(found, optimum=domain.optimum, score=None if isnan(score) else score)
