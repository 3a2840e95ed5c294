"""From an automaton and episodes to a policy."""
