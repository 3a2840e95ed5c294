"""The built-in domains by name. Each is a function whose keywords are its parameters."""

from collections.abc import Callable

from regorl.domains.catalogue import bandits, machines, mazes
from regorl.domains.domain import Domain


def _by_name(*definitions: Callable[..., Domain]) -> dict[str, Callable[..., Domain]]:
    return {definition.__name__.replace("_", "-"): definition for definition in definitions}


BENCHMARK = _by_name(
    bandits.rotating_bandit,
    bandits.malfunction_bandit,
    bandits.cheat_bandit,
    mazes.corridor,
    mazes.t_maze,
    mazes.noisy_t_maze,
    mazes.cookie,
    mazes.cheese,
    mazes.mini_hall,
    machines.parity,
    mazes.slippery_grid,
    machines.random,
)
REGISTRY = BENCHMARK | _by_name(
    machines.random_mdp,
)
