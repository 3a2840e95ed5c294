"""From files and data frames to batches of integer-coded episodes."""
