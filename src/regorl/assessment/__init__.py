"""How good a policy is, judged from a log alone."""
