"""From counts to scores. Every formula also takes a stack of tables, for resampling."""
