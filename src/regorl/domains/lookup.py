"""From a name and parameters to a domain."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import msgspec
import numpy as np

from regorl.domains.catalogue import REGISTRY
from regorl.domains.catalogue.parameters import Horizon
from regorl.domains.domain import Domain
from regorl.domains.pomdp import read_pomdp
from regorl.errors import RegorlError

_NOISES = {
    "reward_noise": Annotated[float, msgspec.Meta(ge=0, le=1e9)],
    "noise_columns": Annotated[int, msgspec.Meta(ge=0, le=100)],
}


def get(name: str | os.PathLike[str], /, **parameters: Any) -> Domain:
    """A built-in domain by name, or a .POMDP file by path.

    Each takes `horizon`, `reward_noise` and `noise_columns` beside its own parameters.
    """
    name = os.fspath(name)

    def from_file(horizon: Horizon = 10) -> Domain:
        return Domain(read_pomdp(Path(name)), horizon)

    if not is_exact(name):
        raise RegorlError(f"there is no domain {name!r}; give a .POMDP file or one of {', '.join(REGISTRY)}")
    definition = REGISTRY.get(name, from_file)
    types = get_type_hints(definition, include_extras=True) | _NOISES
    del types["return"]
    given = checked(name, parameters, types)
    noises = {key: given.pop(key) for key in _NOISES if key in given}
    return replace(definition(**given), name=name, **noises)


def is_exact(name: str) -> bool:
    """Whether the name is one for `get`, and not that of a Gymnasium environment."""
    return name in REGISTRY or name.lower().endswith(".pomdp") or Path(name).is_file()


def checked(name: str, parameters: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are not None, each as its type. Text is parsed, as from a command line."""
    converted = {}
    for key, value in parameters.items():
        if key not in types:
            raise RegorlError(f"{name} has no parameter {key!r}; it has {', '.join(types)}")
        if value is not None:
            try:
                plain = value.item() if isinstance(value, np.generic) else value
                converted[key] = msgspec.convert(plain, types[key], strict=False)
            except msgspec.ValidationError as error:
                raise RegorlError(f"{name} cannot take {key}={value!r}: {error}") from None
    return converted
