"""Predicting what follows a step, from counts: the score of the search and the model of the planner."""
