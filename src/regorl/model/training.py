"""What a model remembers of how it was learned."""

from msgspec import Struct


class Training(Struct, frozen=True, forbid_unknown_fields=True):
    method: str
    seed: int
    delta: float
    discount: float
    episodes: int
    steps: int
    longest: int
    evidence: tuple[
        float, ...
    ] = ()  # per component, in nats beyond its description; empty for the paper's methods
    notes: tuple[
        str, ...
    ] = ()  # sentences that the user should read, such as a guarantee that does not apply
