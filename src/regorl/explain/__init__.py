"""A model in plain words, with the user's labels. The terminal and the page both say these."""
