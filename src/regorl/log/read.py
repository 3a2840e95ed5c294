"""Reading a log: open its tables, find the roles, settle the vocabulary, and assemble the episodes."""

import copy
import inspect
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Any

from regorl.errors import RegorlError
from regorl.log import batches, notes
from regorl.log.bins import Bins
from regorl.log.endings import QUESTION, UNSETTLED, settle_endings, settle_finals
from regorl.log.episodes import Log
from regorl.log.header import Naming, asked_for, chosen, position, resolve
from regorl.log.join import join
from regorl.log.labels import Vocabulary
from regorl.log.leaks import on_first_batch
from regorl.log.recode import recode
from regorl.log.reopen import Reopen, reopener
from regorl.log.roles import CHOICES, OPTIONS, ROLES, Roles
from regorl.log.shapes import reshaped
from regorl.log.sources import is_frame, open_tables
from regorl.log.survey import Survey, naming_rows, settle, survey
from regorl.log.table import Doubt, Table
from regorl.support.workers import require_polars_threads

type Columns = str | Sequence[str] | None

REQUIRED = frozenset({"episode", "action", "reward"})


def read_log(source: Any, *, bins: Bins = None, **keywords: Any) -> Log:
    """Read a log with one row per decision. See docs/logs.md.

    `source` is a file, a folder, a glob, a list of those, a pandas or Polars frame, or a list of episodes.
    A list of Logs or frames is joined into one log, in which their episodes stay distinct.
    Each role names its column and defaults to the column of its own name; "" turns an optional role off.
    `reward` and `cost` take columns, or a dict of their weights, and `action_costs` a dict of amounts.
    `stages` is for a row for each subject, and `decisions` and `outcomes` for a log of events.
    `bins` cuts numeric observations or actions into ranges: a number of quantile bins (0 for none) or a
    list of cut points, for all numeric columns or in a dict by column.
    `endings` says what an early end means, where no column does: "terminated" if the process ended, or
    "truncated" if only the logging did. Without it, the episodes' last steps must explain their ends.
    `blank_rewards` is "zero" if a blank means that nothing was paid, or "unmeasured" if it is unknown.
    """
    if _several(source):
        return join([read_log(each, bins=bins, **keywords) for each in source])
    if not isinstance(source, Log):
        return _settled(_read(source, keywords, REQUIRED, bins))
    if asked_for(keywords) or chosen(keywords) or bins is not None:
        raise RegorlError("this log has been read already, so its roles and bins are fixed")
    return source


def _several(source: Any) -> bool:
    """Whether it lists whole logs, rather than the files or the episodes of one."""
    return isinstance(source, list | tuple) and any(isinstance(x, Log) or is_frame(x) for x in source[:100])


def _listing_keywords(signature: inspect.Signature) -> inspect.Signature:
    source, bins, _ = signature.parameters.values()
    types: dict[str, Any] = {name: Columns if role.several else str | None for name, role in ROLES.items()}
    types |= dict.fromkeys(CHOICES, str | None) | dict.fromkeys([*OPTIONS, "reward"], Any)
    keywords = (bins.replace(name=name, annotation=annotation) for name, annotation in types.items())
    return signature.replace(parameters=[source, *keywords, bins])


read_log.__signature__ = _listing_keywords(inspect.signature(read_log))  # type: ignore[attr-defined]


def read_for_inspection(source: Any, *, bins: Bins = None, **keywords: Any) -> Log:
    """`read_log`, but endings may stay unsettled, and without a reward column every reward is 0."""
    return _read(source, keywords, REQUIRED - {"reward"}, bins)


def read_like(
    source: Any, vocabulary: Vocabulary, roles: Roles, *, need_endings: bool = True, **overrides: Any
) -> Log:
    """Read a log in a model's codes, by default with its roles. New labels get codes after known ones.

    Without `need_endings`, early ends that no column or choice accounts for are taken as truncated.
    """
    if overrides.pop("bins", None) is not None:
        raise RegorlError("a model's bins are fixed when it is learned")
    if _several(source):
        logs = [read_like(each, vocabulary, roles, need_endings=need_endings, **overrides) for each in source]
        return recode(join(logs), vocabulary)
    if isinstance(source, Log):
        return recode(read_log(source, **overrides), vocabulary)
    asked = asked_for(overrides)
    if not vocabulary.context and "context" not in asked:
        overrides["context"] = ""
    # The model needs what it was learned from; the other roles may be absent.
    required = set(REQUIRED) | ({"context"} if vocabulary.context else set())
    if any(column.labels != (None,) for column in vocabulary.observation):
        seen = "next_observation" if roles.next_observation and not roles.observation else "observation"
        required |= set() if asked.keys() & {"observation", "next_observation"} else {seen}
    log = _read(source, overrides, required, known=vocabulary, earlier=roles, infer_endings=need_endings)
    return _settled(log) if need_endings else log


def _settled(log: Log) -> Log:
    if log.endings == UNSETTLED:
        raise RegorlError(QUESTION)
    return log


def _read(
    source: Any,
    keywords: dict[str, Any],
    required: Set[str],
    bins: Bins = None,
    known: Vocabulary | None = None,
    earlier: Roles = Roles(),  # noqa: B008
    infer_endings: bool = True,
) -> Log:
    """`known` and `earlier` are the vocabulary and the roles of a model's own log."""
    require_polars_threads()
    asked, usual = asked_for(keywords), earlier.columns()
    choices: dict[str, Any] = {name: getattr(earlier, name) for name in CHOICES} | chosen(keywords)
    encoding, zero_blanks = next(iter(asked.pop("encoding", ())), None), choices["blank_rewards"] == "zero"
    naming = Naming(dict(earlier.recipe) | asked, usual, known is not None, zero_blanks)
    source = list(source) if isinstance(source, Iterator) else source
    opened = open_tables(source, naming.wanted, encoding)
    if not opened[0].header:
        raise RegorlError("the log has no rows")
    made = (*usual.get("action", ()), *usual.get("reward", ()), *usual.get("observation", ()))
    if earlier.recipe and all(position(opened[0], name) is not None for name in made):
        # It has been reshaped already, as what `transform` writes has.
        naming = copy.replace(naming, asked=asked)

    tables, shaped, roles, found, written = _surveyed(opened, naming, required, choices)
    if roles.terminated and keywords.get("endings"):
        raise RegorlError(
            f"column {roles.terminated!r} already says how episodes end. Leave out --endings, or turn the "
            "column off with --terminated ''"
        )
    coding = settle(found, roles, bins, known)
    with naming_rows(found.parts):
        counted = (batches.streamed if found.ids else batches.in_memory)(found, coding)
    each, unlogged, ties, gaps, joins = zip(*(counts for _, counts in counted), strict=True)
    lengths = sum(each, Counter[int]())
    sizes = lengths.total(), sum(length * count for length, count in lengths.items()), max(lengths)
    log = Log(coding.vocabulary, roles, [batch for batch, _ in counted], *sizes)
    said = (
        *notes.on_roles(roles, tables[0].header, shaped.asked, usual),
        *notes.on_files(opened),
        *shaped.notes,
        *found.notes,
        *notes.on_rows(sum(ties), sum(gaps), sum(joins)),
        *notes.on_labels(coding.vocabulary, own_bins=bins is None and known is None),
        *(() if known else on_first_batch(log)),
    )
    reopen = reopener(source, opened, naming.wanted, encoding)
    if shaped != naming:
        reopen = partial(_reshaped_again, reopen, naming, **written)
    log = settle_finals(copy.replace(log, notes=said, reopen=reopen), sum(unlogged))
    return settle_endings(log, log.episodes - lengths[log.longest], infer_endings)


def _surveyed(
    opened: list[Table], naming: Naming, required: Set[str], choices: dict[str, Any], **tried: Any
) -> tuple[list[Table], Naming, Roles, Survey, dict[str, Any]]:
    """Where a piece can be read in two ways, each is `tried`: the rest of the log may allow only one."""
    written = {name: choices[name] for name in ("decimal", "dates")} | tried
    try:
        tables, shaped = reshaped([copy.replace(table, **written) for table in opened], naming)
        recipe = tuple(
            (key, names)
            for key, names in naming.asked.items()
            if key in OPTIONS or shaped.asked[key] != names
        )
        roles = copy.replace(_roles(tables, shaped, required), **choices, recipe=recipe)
        return tables, shaped, roles, survey(tables, roles), written
    except Doubt as doubt:
        results = []
        for value in CHOICES[doubt.choice].values if not written[doubt.choice] else ():
            with suppress(RegorlError):
                results.append(_surveyed(opened, naming, required, choices, **tried, **{doubt.choice: value}))
        if len(results) != 1:
            raise
        return results[0]


def _reshaped_again(reopen: Reopen, naming: Naming, decimal: str | None, dates: str | None) -> list[Table]:
    tables = [copy.replace(table, decimal=decimal, dates=dates) for table in reopen()]
    return tables and reshaped(tables, naming)[0]


def _roles(tables: list[Table], naming: Naming, required: Set[str]) -> Roles:
    roles = resolve(tables[0], naming, required)
    for table in tables[1:]:
        ours, theirs = roles.columns(), resolve(table, naming, required).columns()
        if differing := [role for role in ours | theirs if ours.get(role) != theirs.get(role)]:
            raise RegorlError(f"only one of {tables[0].name} and {table.name} has a {differing[0]} column")
    return roles
