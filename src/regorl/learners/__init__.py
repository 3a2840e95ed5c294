"""From episodes to an automaton: the default learner and the published ones."""
