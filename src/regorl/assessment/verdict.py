"""From the evidence to an assessment: the returns, the gain, and what they mean in words."""

from copy import replace
from math import ceil, floor, hypot, log10

from regorl.assessment.baseline import Baseline
from regorl.assessment.gain import Evidence
from regorl.assessment.result import UNBOUNDED, Assessment, Estimate, HistoryCheck
from regorl.memory.events import ACTION
from regorl.memory.words import Words
from regorl.support.text import percent, rounded

ROUNDING = 1e-9  # relative to the returns
FAINTEST = 1 / 8  # a gain this small beside its margin gives no idea of the data needed
SPARE = 1.5  # times the size at which the interval would only just clear zero
NEARBY = 4  # times the log's size. An interval of every possible return shows no further ahead
THIN = 0.02  # of a policy's steps: with so many unsupported, the verdict names them


def assessment_of(
    evidence: Evidence,
    logged: Baseline,
    words: Words,
    episodes: int,
    delta: float,
    history: HistoryCheck | None = None,
) -> Assessment:
    def absolute(*gains: Estimate) -> Estimate:
        """The return that has these gains over the log's, all taken to err independently."""
        value = float(logged.completed[0]) + sum(gain.value for gain in gains)
        below, above = (
            hypot(logged.margin, *(end - g.value for g in gains for end in [(g.lower, g.upper)[side]]))
            for side in (0, 1)
        )
        return _within(Estimate(value, value - below, value + above), *logged.limits)

    gain, base, memory = evidence.gain, evidence.base, evidence.over_memoryless
    if not (evidence.value or base):
        gain = _within(gain, *(limit - float(logged.completed[0]) for limit in logged.limits))
    tiny = ROUNDING * (abs(logged.mean) + abs(gain.upper))
    gain = Estimate(*(0.0 if abs(x) <= tiny else float(x) for x in (gain.value, gain.lower, gain.upper)))
    value = evidence.value or absolute(gain, *filter(None, [base]))
    memoryless = evidence.memoryless or (
        memory and absolute(gain, Estimate(-memory.value, -memory.upper, -memory.lower))
    )
    more_helps = gain.value > FAINTEST * evidence.error and not (evidence.lasting or _gaps(evidence, words))
    needed = _round_up(episodes * _growth(gain, evidence.error)) if gain.lower <= 0 and more_helps else None
    if evidence.vacuous and needed and needed > NEARBY * episodes:
        needed = None
    rival = "the other policy" if base else "the log"
    shown = rounded(gain.upper - gain.lower)
    interval = f"{100 * (1 - delta):g}% interval {shown(gain.lower)} to {shown(gain.upper)}"
    lead = f"The gain over {rival} is {shown(gain.value)} an episode ({interval})."
    found = Assessment(
        value=float(value.value),
        lower=float(value.lower),
        upper=float(value.upper),
        confidence=1 - delta,
        logged=logged.mean,
        logged_lower=logged.mean - logged.margin,
        logged_upper=logged.mean + logged.margin,
        gain=gain.value,
        gain_lower=gain.lower,
        gain_upper=gain.upper,
        memoryless=memoryless,
        improves=gain.lower > 0,
        verdict=" ".join([lead, *_sentences(gain, evidence, words, rival, needed, episodes)]),
        episodes=episodes,
        episodes_needed=needed,
        unsupported=evidence.unsupported,
        history=history,
        memory_gain=memory,
        against=base and absolute(base),
        overlap=evidence.overlap,
        check=evidence.check,
    )
    return found if evidence.bounded else _unbounded(found, rival)


def _within(found: Estimate, least: float, most: float) -> Estimate:
    """An estimate that regressions took past what is possible moves back, with both its margins."""
    shift = min(max(found.value, least), most) - found.value
    lower, upper = found.lower + min(shift, 0), found.upper + max(shift, 0)
    return Estimate(found.value + shift, max(lower, least), min(upper, most))


def _unbounded(found: Assessment, rival: str) -> Assessment:
    """The same points, with intervals that rule nothing out."""
    return replace(
        found,
        lower=-UNBOUNDED,
        upper=UNBOUNDED,
        logged_lower=-UNBOUNDED,
        logged_upper=UNBOUNDED,
        gain_lower=-UNBOUNDED,
        gain_upper=UNBOUNDED,
        memoryless=None,
        memory_gain=None,
        against=found.against and Estimate(found.against.value, -UNBOUNDED, UNBOUNDED),
        improves=False,
        episodes_needed=None,
        check=None,
        verdict=f"The data cannot tell whether the policy improves on {rival}. The log has too few rewards "
        "to show what they can be, so no interval has ends.",
    )


def _sentences(
    gain: Estimate, evidence: Evidence, words: Words, rival: str, needed: int | None, episodes: int
) -> list[str]:
    if gain.lower > 0:
        return [f"The policy improves on {rival}."]
    if gain.upper < 0:
        return [f"The policy does worse than {rival}."]
    if gain.lower == gain.upper:
        return [f"As far as these episodes show, the policy earns the same as {rival}."]
    told = [f"The data cannot tell whether the policy improves on {rival}.", *_gaps(evidence, words)]
    if evidence.lasting:
        told.append(
            "The logged choices follow a lasting trait that also sways the reward, so only episodes that "
            "agree with the policy from their start count. Some choices made at random would help."
        )
    elif evidence.disputed:
        told.append("Matching more of the history changes the estimate, so the memory may be incomplete.")
    if evidence.check and not evidence.check.passed:
        told.append(
            "The learned world fails its check against the logged rewards, so a column may be missing."
        )
    if needed:
        enough = f"roughly {needed:,} would show it, and the log has {episodes:,}"
        told.append(f"There are too few episodes: if the estimated gain is real, {enough}.")
    if len(told) == 1 and evidence.vacuous:
        told.append("There are too few episodes to rule out any return, or to say how many would do.")
    if len(told) == 1:
        told.append("Any gain is small beside the noise, so more episodes like these may not settle it.")
    return told


def _gaps(evidence: Evidence, words: Words) -> list[str]:
    if sum(row.unsupported for row in evidence.overlap) < THIN:
        return []
    row = max(evidence.overlap, key=lambda row: row.unsupported)
    action, where = (
        f"{words.name(ACTION)} {words.action(row.action)}",
        f" where {row.where}" * bool(row.where),
    )
    return [
        f"There is too little overlap: in {percent(row.unsupported)} of its steps the policy takes "
        f"{action}{where}, and there the log hardly ever does. Try it there more often."
    ]


def _growth(gain: Estimate, error: float) -> float:
    """How many times larger a log would show the gain.

    In a log k times as large, the sampling error is a / √k, and the rest of the way to the interval's lower
    end is about b / k. This solves a / √k + b / k = gain.
    """
    half, rest = error / gain.value / 2, max(gain.value - gain.lower - error, 0) / gain.value
    return SPARE * max(half + (half**2 + rest) ** 0.5, 1) ** 2


def _round_up(count: float) -> int:
    """To two significant figures."""
    step = 10 ** max(floor(log10(count)) - 1, 0)
    return ceil(count / step) * step
