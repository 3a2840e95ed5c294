"""The result of learning: acting on it, saving it and loading it."""
