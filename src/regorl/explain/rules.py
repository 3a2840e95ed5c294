"""A list of rules in the user's own words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from regorl.explain.effects import short
from regorl.explain.quantities import Told, quantities
from regorl.explain.words import taking
from regorl.memory.events import ACTION
from regorl.memory.words import Words, one_of
from regorl.model.names import Names
from regorl.model.record import Record
from regorl.planning.numeric import NumericPolicy, Rule
from regorl.support.text import percent
from regorl.world.regression.terms import Chosen, variables_of

LEGEND = "Toss-up means that the log cannot tell the advice from the next best action."
BONUS = (
    "The bonus is for actions that this episode has not yet tried much. It shrinks with each try, and as the "
    "end nears."
)
NOTHING = 1e-3  # of the gain over the log


@dataclass(frozen=True)
class Line:
    advice: str
    conditions: list[str]  # all of which must hold
    share: float  # of the policy's steps
    toss_up: bool

    @property
    def condition(self) -> str:
        return " and ".join(self.conditions)

    @property
    def marked(self) -> str:
        return self.advice + " (toss-up)" * self.toss_up


@dataclass(frozen=True)
class RuleList:
    preface: str  # if the lines are only near the policy: how near
    lines: list[Line]  # the first that holds decides
    notes: list[str]
    barred: bool  # whether the last line has exceptions that are not listed

    @property
    def sentences(self) -> list[str]:
        """As someone would say them, while they are few."""
        match self.lines:
            case [only] if self.barred:
                return [f"Take {only.marked} wherever the log tried it."]
            case [only]:
                return [f"Always take {only.marked}."]
            case [first, last]:
                return [f"Take {first.marked} if {first.condition}. Otherwise take {last.marked}."]
            case [exception, second, last] if exception.marked == last.marked:
                rule = f"Take {second.marked} if {second.condition}, unless {exception.condition}."
                return [f"{rule} Otherwise take {last.marked}."]
        first, *middle, last = self.lines
        return [
            f"If {first.condition}, take {first.marked}.",
            *(f"Else if {line.condition}, take {line.marked}." for line in middle),
            f"Otherwise take {last.marked}.",
        ]


def rule_list(model: Record) -> RuleList:
    policy, insight = model.policy, model.training.insight
    assert isinstance(policy, NumericPolicy)
    rules = (insight and insight.nearest) or policy.rules
    lines, last = list(_lines(rules, model)), rules[-1].action
    notes = [LEGEND] * any(line.toss_up for line in lines)
    if any(rule.action == "greedy" for rule in rules) and (told := _matched(model)):
        notes += [f"These go together{told.pairing}."] * bool(told.pairs)
        notes.append("Where none fits, it takes the highest expected reward.")
    notes += [BONUS] * bool(insight and insight.optimistic and last == "planned")
    notes += ["It keeps to the actions that the log tried in such a state."] * bool(policy.world.untried)
    # A file may lack the detours, so the world has the last word on whether an action is ever closed.
    closed = (v.amounts for v in variables_of(policy.world.untried) if isinstance(v, Chosen))
    barred = (
        isinstance(last, int) and any(each[last] for each in closed) and not (insight and insight.detours)
    )
    return RuleList(_preface(model, policy), lines, notes, barred)


def _preface(model: Record, policy: NumericPolicy) -> str:
    if not (insight := model.training.insight) or not insight.nearest:
        return ""
    greedy = policy.rules[-1].action == "greedy"
    takes = f"{'mostly ' * bool(policy.rules[1:])}takes the highest expected reward at each step"
    if insight.given_up <= NOTHING * abs(model.assessment.gain):
        told = takes if greedy else "takes the highest expected return"
        return f"The policy {told}. This short form does as well in the learned world:"
    told = f"{takes}. The nearest list of rules" if greedy else "has no short form. The nearest one"
    return f"The policy {told} gives up {short(insight.given_up)} an episode in the learned world:"


def _lines(rules: Sequence[Rule], model: Record) -> Iterator[Line]:
    """Each rule, after the cases in which the agent overrides it."""
    names, insight = Names.of(model), model.training.insight
    for own, rule in enumerate(rules):
        share = rule.share
        for detour in (each for each in (insight.detours if insight else ()) if each.rule == own):
            conditions = names.conditions(rule.conditions + detour.conditions, rules[:own])
            yield Line(_best_of(detour.actions, names.words), conditions, rule.share * detour.share, False)
            share = max(share - rule.share * detour.share, 0)
            if not detour.conditions:
                break
        else:
            conditions = names.conditions(rule.conditions, rules[:own])
            yield Line(_advice(rule, model, names.words), conditions, share, own in model.training.toss_ups)


def _best_of(actions: Sequence[int], words: Words) -> str:
    if len(actions) == 1:
        return taking(actions[0], words)
    return f"the best other {words.name(ACTION)} ({one_of(list(map(words.action, sorted(actions))), 4)})"


def _advice(rule: Rule, model: Record, words: Words) -> str:
    if isinstance(rule.action, int):
        return taking(rule.action, words)
    action, insight = words.name(ACTION), model.training.insight
    if rule.action == "planned":
        if insight and insight.optimistic:
            return f"the {action} for which the best guess of its reward plus a bonus is highest"
        return f"the {action} with the highest expected return"
    best = f"the {action} with the highest expected reward at this step"
    if not (told := _matched(model)) or not (match := told.quantity.match):
        return best
    if match.greedy < 1:
        return f"{best} (in {percent(match.greedy)} of cases the one that {told.matching})"
    return f"the {action} that {told.matching}"


def _matched(model: Record) -> Told | None:
    """The memory that the action with the highest expected reward mostly names, if there is one."""
    return next((t for t in quantities(model) if t.quantity.match and t.quantity.match.is_greedy), None)
