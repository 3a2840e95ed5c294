"""Small logs written out in plain Python."""

import random

import polars as pl

import regorl


def table(episodes):
    """Episodes given as lists of (observation, action, reward)."""
    rows = [
        (number, step, *row) for number, episode in enumerate(episodes) for step, row in enumerate(episode)
    ]
    columns = ["episode", "step", "observation", "action", "reward"]
    return pl.DataFrame(rows, schema=columns, orient="row", schema_overrides={"reward": pl.Float64})


def log_of(episodes, **roles):
    return regorl.read_log(table(episodes), **roles)


def one_step(**rewards):
    """One episode for each reward of each action."""
    return [[("here", action, reward)] for action, paid in rewards.items() for reward in paid]


def noise(count, mean, spread, seed):
    draws = random.Random(seed)
    return [draws.gauss(mean, spread) for _ in range(count)]
