"""The HTML report and the diagrams in it."""
