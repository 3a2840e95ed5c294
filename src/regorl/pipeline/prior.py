"""From what a user gives as `memory` to a prior on this log, and from the verdicts on it to notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from os import PathLike
from pathlib import Path

import numpy as np

from regorl.assessment.assess import assessed_sample
from regorl.errors import RegorlError
from regorl.learners.auto.learn import searched_sample
from regorl.learners.prior.conditions import Conditions, reward_cuts
from regorl.learners.prior.parts import Finding, Part, Prior, Verdict
from regorl.learners.prior.recode import Misfit, Recoder
from regorl.learners.prior.text import read_text
from regorl.log.episodes import Log
from regorl.log.sample import checksum
from regorl.memory.events import REWARD
from regorl.memory.numbers import Belief, Finite, Memory
from regorl.memory.rewards import MOST_EXACT, RewardClasses
from regorl.memory.steps import Steps
from regorl.memory.words import Words
from regorl.model import file
from regorl.model.names import Names
from regorl.model.record import Record
from regorl.pipeline.fitted import Fitted
from regorl.settings import Settings
from regorl.support.arrays import Floats
from regorl.support.text import listed, number
from regorl.world.regression.terms import Variable, variables_of
from regorl.world.regression.world import RegressionWorld

type Given = str | Sequence[str] | PathLike[str] | Record

MAX_TEXT = 200_000  # characters
SAME_LOG = "The given model was learned from this same log, so the evidence for its memory is overstated."


def opened(memory: Given) -> str | Record:
    """The text or the model. A string is a file's name if there is such a file, or if it is a single word."""
    if isinstance(memory, str) and (Path(memory).is_file() or len(memory.split()) == 1):
        memory = Path(memory)
    if isinstance(memory, PathLike):
        memory = _from_file(Path(memory))
    elif isinstance(memory, list | tuple) and all(isinstance(line, str) for line in memory):
        memory = "\n".join(memory)
    if not isinstance(memory, str | Record):
        raise RegorlError(
            f"memory must be text, a list of lines, a model or a file, not a {type(memory).__name__}"
        )
    if isinstance(memory, str) and len(memory) > MAX_TEXT:
        raise RegorlError(f"memory has more than the limit of {MAX_TEXT:,} characters")
    return memory


def prior_of(memory: str | Record, log: Log, settings: Settings) -> Prior:
    episodes, rewards = searched_sample(log, settings)
    if isinstance(memory, str):
        paid = log.roles.reward or "reward"
        rewards = _also_cut(rewards, reward_cuts(memory, paid), episodes.rewards)
        return read_text(memory, Conditions(log.vocabulary, rewards, paid))
    if any(REWARD in part.reads for part in memory.automaton.components):
        rewards = _also_cut(rewards, memory.automaton.rewards.cuts, episodes.rewards)
    prior = _recoded(memory, Steps(episodes, log.vocabulary, rewards))
    if prior.parts and memory.training.checksum == checksum(assessed_sample(log)):
        return replace(prior, notes=(*prior.notes, SAME_LOG))
    return prior


def notes_on(prior: Prior, verdicts: dict[Part, Verdict], fitted: Fitted) -> Iterator[str]:
    """What the log says of each part, and whether the model has it."""
    components: Sequence[object] = fitted.policy.automaton.components
    for part in prior.parts:
        finding, evidence, in_terms = verdicts[part]
        kept = "It is kept" + " on trust" * (finding == Finding.OPEN)
        if part.component in components:
            states = listed((f"{code} for {name}" for code, name in enumerate(part.states)), most=12)
            fate = f"{kept} as memory {components.index(part.component) + 1}" + f", with {states}" * bool(
                states
            )
        else:
            fate = kept if in_terms and fitted.world else "It is left out"
        told = "" if evidence is None else f" (evidence: {number(round(evidence, 2))} nats)"
        yield f"Given {part.name}: {finding}{told}. {fate}."
    yield from prior.notes


def _from_file(path: Path) -> str | Record:
    from regorl.log.content import encoding_of  # which loads Polars

    try:
        with path.open("rb") as source:
            head = source.read(4 * MAX_TEXT + 1)
    except OSError as error:
        raise RegorlError(f"cannot read the memory file {path}: {error.strerror}") from None
    text = head.decode(encoding_of(head), errors="replace")  # the head may end within a character
    if "\0" in text:
        raise RegorlError(f"the memory file {path} is neither a model nor text")
    return file.read(path, Record) if text.lstrip().startswith("{") else text


def _also_cut(classes: RewardClasses, cuts: Iterable[float], rewards: Floats) -> RewardClasses:
    """Classes that are ranges, cut also where the given memory tells rewards apart."""
    if classes.exact or not (cuts := set(cuts)):
        return classes
    if len(cuts) > 2 * MOST_EXACT:
        raise RegorlError(f"memory compares the reward with more than the limit of {MOST_EXACT} numbers")
    ordered, edges = np.sort(rewards[~np.isnan(rewards)]), np.array(sorted({*classes.cuts, *cuts}))
    starts, firsts = np.unique(np.searchsorted(ordered, edges), return_index=True)
    inner = (starts > 0) & (starts < len(ordered))  # no class may be empty
    means = (float(each.mean().clip(each[0], each[-1])) for each in np.split(ordered, starts[inner]))
    return RewardClasses(tuple(edges[firsts[inner]].tolist()), tuple(means), exact=False)


def _recoded(model: Record, steps: Steps) -> Prior:
    recoder, parts, notes = Recoder(Words(model.vocabulary, model.automaton.rewards), steps), [], []
    for part in _parts_of(model):
        try:
            component = part.component and recoder.component(part.component)
            parts.append(Part(part.name, component, tuple(map(recoder.variable, part.variables))))
        except Misfit:
            notes.append(
                f"Given {part.name}: this log lacks a column or a label that it reads. It is left out."
            )
    return Prior(
        tuple(parts), steps.rewards, tuple(notes) or ("The given model has no memory.",) * (not parts)
    )


def _parts_of(model: Record) -> Iterator[Part]:
    """Its automata, then its numeric memories. Estimates of a person are fitted afresh."""
    for place, component in enumerate(model.automaton.components, 1):
        yield Part(f"memory {place}", component)
    if not isinstance(world := model.world, RegressionWorld):
        return
    names, readers = Names.of(model), defaultdict[tuple[Memory, ...], list[Variable]](list)
    for variable in variables_of(term for law in world.laws for term in law.terms):
        readers[variable.memories].append(variable)
    for memories, variables in readers.items():
        slots = tuple(world.layout.places[memory].start for memory in memories)
        if slots and not names.is_present(slots[0]) and not isinstance(memories[0], Finite):
            name = "hidden stages" if isinstance(memories[0], Belief) else names.each(slots)
            yield Part(f"memory of {name}", variables=tuple(variables))
