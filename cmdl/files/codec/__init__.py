"""The stored form of a result, for runs and checkpoints."""
