"""Which of several processes writes and prints."""

import json
import os
import sys


def is_first_rank() -> bool:
    """Looks only at the frameworks that are already imported."""
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return bool(torch.get_rank() == 0)
    jax = sys.modules.get("jax")
    if jax and jax.distributed.is_initialized():
        return bool(jax.process_index() == 0)
    if "tensorflow" in sys.modules and "TF_CONFIG" in os.environ:
        config = json.loads(os.environ["TF_CONFIG"] or "{}")
        task = config.get("task", {})
        first = "chief" if "chief" in config.get("cluster", {}) else "worker"
        return bool(task.get("type", first) == first and task.get("index", 0) == 0)
    return True
