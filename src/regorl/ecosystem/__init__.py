"""Gymnasium and Minari. Importing this registers each domain as the environment `regorl/<name>-v0`."""

try:
    import gymnasium
except ImportError as error:
    raise ImportError("regorl.ecosystem needs an extra: pip install 'regorl[gymnasium]'") from error

from regorl.domains import ALL_NAMES
from regorl.ecosystem.datasets import read_minari, write_minari
from regorl.ecosystem.env import DomainEnv
from regorl.ecosystem.wrapper import LearnedState

__all__ = ["DomainEnv", "LearnedState", "read_minari", "write_minari"]

for _name in ALL_NAMES:
    gymnasium.register(f"regorl/{_name}-v0", "regorl.ecosystem:DomainEnv", kwargs={"domain": _name})
