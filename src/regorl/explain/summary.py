"""A model as a screen of plain text."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any

from regorl.assessment.result import Assessment
from regorl.explain import values
from regorl.explain.memory import NO_MEMORY, Memory, memories
from regorl.explain.policy import MOST_PLANS, Brief, Group
from regorl.explain.rules import rule_list
from regorl.explain.words import StateWords, taking
from regorl.memory.events import ACTION, before
from regorl.model.record import Record
from regorl.planning.numeric import NumericPolicy
from regorl.support.text import counted, listed, number, percent, printable

WIDTH = 100
SCREEN = 40  # lines
MOST_HISTORIES, FEW_HISTORIES = 8, 2
POLICY_LINES = 14
MOST_NUMBERS = 3  # of the numeric memories, the most decisive


def summary(model: Record) -> str:
    told = memories(model)
    later = [
        section("Policy", [*_policy(model), *filter(None, [values.memory_verdict(told, model.assessment)])]),
        assessed(model.assessment, model.horizon, model.training.discount),
        section("Notes", model.training.notes),
    ]
    for histories in (MOST_HISTORIES, FEW_HISTORIES):
        sections = section("Log", [source(model)]), section("Memory", _memories(told, histories)), *later
        if (text := "\n\n".join(filter(None, sections))).count("\n") < SCREEN:
            break
    return text


def as_data(model: Record) -> dict[str, Any]:
    """The same, for programs."""
    training, numeric = model.training, isinstance(model.policy, NumericPolicy)
    actions = max(model.policy.actions, MOST_PLANS)
    return {
        "method": training.method,
        "episodes": training.episodes,
        "steps": training.steps,
        "horizon": model.horizon,
        "states": len(model.policy.advice),
        "memory": memories(model),
        "policy": rule_list(model).lines if numeric else Brief(model).groups(20, actions)[0],
        "assessment": model.assessment,
        "notes": training.notes,
    }


def source(model: Record) -> str:
    """What the model was learned from."""
    training, vocabulary, words = model.training, model.vocabulary, StateWords.of(model)
    fields = ACTION, *map(before, range(len(vocabulary.columns)))
    sizes = []
    for name, column in zip(map(words.name, fields), (vocabulary.action, *vocabulary.columns), strict=True):
        count = len(column.labels)
        if column.labels == (None,):  # it stands in for the observation of a log that has none
            continue
        if name in ("action", "observation") and not column.cuts:
            sizes.append(counted(count, name))
        else:
            sizes.append(name if column.numeric else f"{name} ({counted(count, 'value')})")
    paid = printable(model.roles.reward or "reward")
    return (
        f"{counted(training.episodes, 'episode')} of up to {counted(training.longest, 'step')}, "
        f"{training.steps:,} in all, with {listed(sizes, most=6)}."
        + f" The reward is {paid}."
        * (paid.lower() not in ("reward", "rewards"))
    )


def assessed(assessment: Assessment, horizon: int, discount: float, *names: str) -> str:
    """`names` are those of the policy, and of the one that it is compared with."""
    rows = [(told.name, told.value, f"({told.interval})") for told in values.returns(assessment, *names)]
    lines = [*table(rows), *values.completed(assessment), assessment.verdict]
    if assessment.unsupported >= 0.01:
        lines.append(values.unsupported(assessment))
    told = section(f"Expected return per episode, {values.measure(horizon, discount, assessment)}", lines)
    if assessment.history is None:
        return told
    fits = table([(fit.name, f"{fit.log_likelihood:z.4f}", "") for fit in assessment.history.fits])
    title = "Held-out log-likelihood per step (higher is better)"
    return f"{told}\n\n{section(title, [*fits, values.history_verdict(assessment.history)])}"


def section(title: str, lines: Sequence[str]) -> str:
    """A title over indented, wrapped lines; nothing when there are no lines."""

    def wrapped(line: str) -> str:
        text = printable(line)
        indent = " " * (2 + len(text) - len(text.lstrip()))
        hanging = f"{indent}  " if text.endswith((".", ":")) else f"{indent}    "
        return fill(
            f"  {text}", WIDTH, subsequent_indent=hanging, break_on_hyphens=False, break_long_words=False
        )

    return "\n".join([title, *map(wrapped, lines)]) if lines else ""


def table(rows: Sequence[tuple[str, str, str]]) -> list[str]:
    """Rows of a name, a number and a remark, aligned."""
    names, numbers = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    return [f"{name:<{names}}  {value:>{numbers}}  {remark}".rstrip() for name, value, remark in rows]


def _memories(told: list[Memory], histories: int) -> list[str]:
    decisive = [memory for memory in told if memory.decisive]
    minor = [memory for memory in decisive if not memory.is_automaton][MOST_NUMBERS:]
    lines = [line for memory in decisive if memory not in minor for line in _memory(memory, histories)]
    if minor:
        lines.append(f"Less decisive: {listed((memory.name for memory in minor), most=2)}.")
    lines += [_in_a_line(memory) for memory in told if memory.is_automaton and not memory.decisive]
    if idle := [memory.name for memory in told if not memory.is_automaton and not memory.decisive]:
        lines.append(f"No effect on the decision: {listed(idle, most=2)}.")
    return lines or [NO_MEMORY]


def _in_a_line(memory: Memory) -> str:
    """An automaton's name does not say what it holds, so as much of that is told as fits."""
    holds = " ".join(memory.sentences).removeprefix(memory.name)
    line = shorten(f"{memory.name} changes no decision. It{holds}", WIDTH - 2, placeholder=" …")
    return line[: line.rindex(". ") + 2] + "…" if line.endswith("…") else line


def _memory(memory: Memory, histories: int) -> list[str]:
    evidence = [] if memory.evidence is None else [f"Evidence: {number(memory.evidence)} nats."]
    if memory.evidence is not None and memory.evidence < 0:
        evidence.append("That is no proof; it is kept because it was given, or settles close choices.")
    first, *rest = memory.sentences + evidence
    lines = (
        [first, *(f"  {sentence}" for sentence in rest)]
        if len(rest) > 2 and memory.histories
        else [" ".join([first, *rest])]
    )
    if memory.needs_histories:
        commonest = sorted(memory.histories, key=lambda history: -history.share)[:histories]
        shown = [history for history in memory.histories if history in commonest]
        lines += [f"  state {history.value}, for example: {'; '.join(history.steps)}" for history in shown]
        if len(memory.histories) > len(shown):
            lines.append("  The report has examples of more states.")
    return lines


def _policy(model: Record) -> list[str]:
    if isinstance(model.policy, NumericPolicy):
        rules = rule_list(model)
        return [*filter(None, [rules.preface]), *rules.sentences, *rules.notes]
    brief = Brief(model)
    groups, left_out = brief.groups(conditions=3, most=MOST_PLANS)
    if [group.conditions for group in groups] == [["always"]] and max(map(len, brief.plans)) == 1:
        return [f"Always take {taking(brief.plans[0][0][1], brief.words)}.", *brief.toss_ups]
    lines = [line for group in groups for line in _group(group, brief.words)]
    if section("", lines).count("\n") > POLICY_LINES:
        groups, left_out = brief.groups(conditions=1, most=MOST_PLANS)
        lines = [line for group in groups for line in _group(group, brief.words)]
    if left_out:
        rest = percent(max(1 - sum(group.share for group in groups), 0))
        lines.append(f"Other states call for {counted(left_out, 'other action')}, in {rest} of steps.")
    return [*lines, *brief.toss_ups, brief.scope]


def _group(group: Group, words: StateWords) -> list[str]:
    take = f"Take {words.name(ACTION)} {group.advice}"
    where = group.alternatives
    return [take, *(f"  {line}" for line in where)] if group.conditions[1:] else [", ".join([take, *where])]
