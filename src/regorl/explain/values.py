"""An assessment in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from regorl.assessment.result import Assessment, Estimate, HistoryCheck
from regorl.explain.memory import Memory
from regorl.support.text import counted, number, percent, rounded

LEARNED = "The learned policy"


@dataclass(frozen=True)
class Return:
    name: str
    estimate: Estimate
    value: str
    interval: str


def returns(assessment: Assessment, name: str = LEARNED, other: str = "the other policy") -> list[Return]:
    """The policy first and the log last, with as many decimals as the narrowest interval deserves."""
    named = {
        name: Estimate(assessment.value, assessment.lower, assessment.upper),
        "Learned without memory": assessment.memoryless,
        f"Against: {other}": assessment.against,
        "The log": Estimate(assessment.logged, assessment.logged_lower, assessment.logged_upper),
    }
    if named["Learned without memory"] == named[name]:
        del named["Learned without memory"]
    estimates = {name: estimate for name, estimate in named.items() if estimate}
    narrowest = min((e.upper - e.lower for e in estimates.values() if e.upper > e.lower), default=0)
    return [told(name, estimate, narrowest) for name, estimate in estimates.items()]


def completed(assessment: Assessment) -> list[str]:
    """A sentence, if the gain is visibly not the difference of the returns that are shown."""
    base, width = assessment.value - assessment.gain, assessment.gain_upper - assessment.gain_lower
    if assessment.against or abs(base - assessment.logged) <= max(width / 10, 1e-6 * abs(base)):
        return []
    return [f"The gain is counted from {rounded(width)(base)}, the log's return if every episode had run on."]


def measure(horizon: int, discount: float, assessment: Assessment) -> str:
    """What the returns are returns of."""
    discounted = f", discounted by {discount:g} a step" * (discount != 1)
    intervals = f"{100 * assessment.confidence:g}% intervals"
    return f"over at most {counted(horizon, 'step')}{discounted}, with {intervals}"


def unsupported(assessment: Assessment) -> str:
    if not assessment.unsupported:
        return "The policy is expected to keep to choices that the log has tried."
    chance = percent(assessment.unsupported)
    return f"The policy is expected to make a choice that the log hardly ever made in {chance} of episodes."


def gain(assessment: Assessment) -> Return:
    rival = "the other policy" if assessment.against else "the log"
    return told(f"Gain over {rival}", Estimate(assessment.gain, assessment.gain_lower, assessment.gain_upper))


def told(name: str, estimate: Estimate, width: float | None = None) -> Return:
    if not estimate.is_bounded:
        return Return(name, estimate, number(estimate.value), "unbounded")
    shown = rounded(estimate.upper - estimate.lower if width is None else width)
    return Return(
        name, estimate, shown(estimate.value), f"{shown(estimate.lower)} to {shown(estimate.upper)}"
    )


def memory_verdict(memories: Sequence[Memory], assessment: Assessment) -> str:
    """Whether history matters for the decision. Empty if the policy has memory whose worth is unknown."""
    if not gain(assessment).estimate.is_bounded:
        return ""
    if not any(memory.decisive for memory in memories):
        return "As far as this log shows, history does not matter for the decision."
    if not (added := assessment.memory_gain):
        return ""
    shown = told("", added)
    amount = f"memory adds {shown.value} an episode ({shown.interval})"
    if added.lower > 0:
        return f"History matters for the decision: {amount}."
    if added.upper <= 0:
        return f"History does not help the decision: {amount}."
    return f"The log cannot tell whether history matters for the decision: {amount}."


def history_verdict(check: HistoryCheck) -> str:
    matters = (
        "History matters: memory predicts this log clearly better than none."
        if check.matters
        else "This log does not show that history matters."
    )
    left = (
        "Recent steps still predict outcomes once the learned state is known, so some memory is missing."
        if check.unexplained
        else "No dependence on recent steps was found beyond the learned state."
    )
    return f"{matters} {left}"
