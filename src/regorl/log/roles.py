"""Which columns of a table play which role."""

from msgspec import Struct


class Roles(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The column names behind each role. A model keeps them, to read later logs the same way."""

    episode: tuple[str, ...] = ()
    step: str | None = None
    observation: tuple[str, ...] = ()
    next_observation: tuple[str, ...] = ()
    action: str | None = None
    reward: str | None = None
    terminated: str | None = None
    truncated: str | None = None
    group: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    probability: str | None = None
    allowed: str | None = None
