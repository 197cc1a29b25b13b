import json
from pathlib import Path

import cmdl
from tests.adapters.keras.models import BACKEND
from tests.helpers import ON_CPU, free_port, python, pythons, script, torch_ranks


def assert_one_writer():
    assert [path.name for path in Path("log1").iterdir()] == ["run-001"]
    assert len(cmdl.Run.load("log1")["val"]) == 2


def test_the_backends_own_data_parallelism():
    if BACKEND == "torch":
        torch_ranks("keras_replicas", 2)
    else:
        two_devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
        python(*script("keras_replicas"), **ON_CPU, **two_devices if BACKEND == "jax" else {})
    assert_one_writer()


if BACKEND == "tensorflow":

    def test_several_workers():
        cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
        configs = [{"cluster": cluster, "task": {"type": "worker", "index": at}} for at in range(2)]
        pythons(
            [(script("keras_replicas"), ON_CPU | {"TF_CONFIG": json.dumps(c)}) for c in configs]
        )
        assert_one_writer()
