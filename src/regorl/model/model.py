"""A learned model: memory, a policy on it, and an assessment of that policy."""

from collections.abc import Iterable
from math import isfinite
from typing import Any

from msgspec import Struct

from regorl.assessment.result import Assessment
from regorl.automaton.events import ACTION, REWARD, after
from regorl.automaton.product import Automaton, State
from regorl.errors import RegorlError
from regorl.log.labels import Label, Vocabulary, encode
from regorl.log.roles import Roles
from regorl.model.training import Training
from regorl.planning.policy import Policy


class Model(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    vocabulary: Vocabulary
    roles: Roles
    automaton: Automaton
    policy: Policy
    memoryless: Policy | None  # learned on the same watched columns with no components, for comparison
    training: Training
    assessment: Assessment

    @property
    def horizon(self) -> int:
        return self.policy.horizon

    def start(self, observation: Any = None, context: Any = None) -> State:
        """The state in which an episode opens."""
        seen = encode(self.vocabulary.observation, observation) + encode(self.vocabulary.context, context)
        return tuple(map(int, self.automaton.start(seen)))

    def act(self, state: State, step: int, allowed: Iterable[Any] | None = None) -> Label:
        """The action to take in `state` at `step`, counted from 0, among the `allowed` ones if given."""
        ranking = self.policy.ranking(state, step)
        return self.vocabulary.action.labels[ranking[0]]

    def advance(self, state: State, action: Any, reward: float, observation: Any = None) -> State:
        """The state after taking `action`, being paid `reward` and seeing `observation`."""
        if not isfinite(reward):
            raise RegorlError(f"a reward must be a finite number, not {reward}")
        event = {after(c): code for c, code in enumerate(encode(self.vocabulary.observation, observation))}
        event |= {ACTION: self.vocabulary.action.code(action), REWARD: self.automaton.rewards.code(reward)}
        return tuple(map(int, self.automaton.advance(state, event)))
