"""From counts to scores, intervals and tests. Every formula also takes a stack of tables."""
