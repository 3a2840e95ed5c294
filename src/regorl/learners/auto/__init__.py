"""The default learner: small automata that pay for their description by predicting the log better."""
