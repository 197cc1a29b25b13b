"""Which of several processes writes and prints."""

import json
import os
import sys


def is_first_rank() -> bool:
    """Looks only at the frameworks that are already imported."""
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return bool(torch.get_rank() == 0)
    xla = sys.modules.get("torch_xla.runtime")  # it need not start torch.distributed
    if xla and xla.world_size() > 1:
        return bool(xla.global_ordinal() == 0)
    jax = sys.modules.get("jax")
    if jax and jax.distributed.is_initialized():
        return bool(jax.process_index() == 0)
    if "tensorflow" in sys.modules and os.environ.get("TF_CONFIG"):
        return _is_first_in_cluster(os.environ["TF_CONFIG"])
    return True


def _is_first_in_cluster(tf_config: str) -> bool:
    config = json.loads(tf_config)
    task = config.get("task", {})
    leader = "chief" if "chief" in config.get("cluster", {}) else "worker"
    return bool(task.get("type", leader) == leader and task.get("index", 0) == 0)
