"""What an assessment reports."""

from msgspec import Struct


class Estimate(Struct, frozen=True, forbid_unknown_fields=True):
    """An expected return per episode, with its interval."""

    value: float
    lower: float
    upper: float


class Fit(Struct, frozen=True, forbid_unknown_fields=True):
    """How well one notion of state predicts steps that it was not fitted to."""

    name: str  # "learned memory", "no memory", "last 1 step", ...
    log_likelihood: float  # per step, in nats; higher is better


class HistoryCheck(Struct, frozen=True, forbid_unknown_fields=True):
    """Does history matter, and do the learned states hold all of it that does?"""

    fits: tuple[Fit, ...]
    matters: bool  # some memory predicts clearly better than none
    unexplained: bool  # recent steps still predict outcomes once the learned state is known


class Assessment(Struct, frozen=True, forbid_unknown_fields=True):
    """The expected return per episode of the model's own policy, over its horizon and with its discount."""

    value: float
    lower: float
    upper: float
    confidence: float  # of each interval, 1 - delta
    logged: float  # the log's mean return
    logged_lower: float
    logged_upper: float
    memoryless: Estimate | None  # the policy learned without memory
    improves: bool  # True only when the evidence shows that the policy beats the log
    verdict: str
    episodes: int
    episodes_needed: int | None  # when the data cannot tell: roughly how many episodes in all would
    unsupported: float  # the chance that an episode under the policy reaches a choice that the log never made
    history: HistoryCheck | None
