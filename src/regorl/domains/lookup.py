"""From a name and parameters to a domain."""

from dataclasses import replace
from typing import Annotated, Any, get_type_hints

import msgspec
import numpy as np

from regorl.domains.catalogue import REGISTRY
from regorl.domains.domain import Domain
from regorl.errors import RegorlError

_NOISES = {
    "reward_noise": Annotated[float, msgspec.Meta(ge=0, le=1e9)],
    "noise_columns": Annotated[int, msgspec.Meta(ge=0, le=100)],
}


def get(name: str, /, **parameters: Any) -> Domain:
    """A built-in domain. Each takes `horizon`, `reward_noise` and `noise_columns` beside its own parameters."""
    if name not in REGISTRY:
        raise RegorlError(f"there is no domain {name!r}; choose from {', '.join(REGISTRY)}")
    definition = REGISTRY[name]
    types = get_type_hints(definition, include_extras=True) | _NOISES
    del types["return"]
    given = checked(name, parameters, types)
    noises = {key: given.pop(key) for key in _NOISES if key in given}
    return replace(definition(**given), name=name, **noises)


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
