"""RegORL with d3rlpy's discrete conservative Q-learning as its offline MDP solver.

d3rlpy pins an old Gymnasium, so give it an environment of its own. From the repository's root:

    python -m venv ../d3rlpy && ../d3rlpy/bin/pip install d3rlpy .
    ../d3rlpy/bin/python examples/d3rlpy_solver.py
"""

import d3rlpy
import numpy as np

import regorl
from regorl.planning.solver import MarkovLog


def conservative_q_learning(data: MarkovLog) -> np.ndarray:
    """Returns an action for each step and state."""
    horizon, states = data.settings.horizon, data.state_count

    def features(step: np.ndarray, state: np.ndarray) -> np.ndarray:
        return np.hstack([np.eye(horizon, dtype=np.float32)[step], np.eye(states, dtype=np.float32)[state]])

    dataset = d3rlpy.dataset.MDPDataset(
        observations=features(data.steps, data.states),
        actions=data.actions,
        rewards=data.rewards.astype(np.float32),
        terminals=data.terminal,
        timeouts=(data.next_states < 0) & ~data.terminal,
        action_space=d3rlpy.ActionSpace.DISCRETE,
        action_size=data.action_count,
    )
    d3rlpy.seed(data.settings.seed)
    learner = d3rlpy.algos.DiscreteCQLConfig(
        gamma=data.settings.discount, learning_rate=1e-3, batch_size=64, target_update_interval=100
    ).create()
    quiet = {"logger_adapter": d3rlpy.logging.NoopAdapterFactory(), "show_progress": False}
    learner.fit(dataset, n_steps=1_000, n_steps_per_epoch=1_000, **quiet)
    steps, every_state = np.divmod(np.arange(horizon * states), states)
    return learner.predict(features(steps, every_state)).reshape(horizon, states)


if __name__ == "__main__":
    domain = regorl.domains.get("rotating-bandit", arms=2, good=0.95, bad=0.05, horizon=3)
    for method, episodes in (("adact-h", 40_000), ("auto", 400)):
        model = regorl.learn(domain.simulate(episodes), method=method, solver=conservative_q_learning)
        print(f"{method}, {episodes:,} episodes: score {domain.score(model):.3f}")
