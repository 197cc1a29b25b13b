"""Damages saved runs at random, under a cap on memory. Each must open soundly or be refused."""

import io
import json
import random
import resource
import shutil
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np

from cmdl import CmdlError, CmdlWarning, Run
from tests.helpers import ROOT

HEADROOM = 512 * 2**20
ODD_VALUES = [None, True, -1, 0, 1, 2, 9, 2**31, 10**30, 0.5, 1e308, float("nan"), "", "x", {}]
ODD_VALUES += [[], [9], [-1, -1], [None], ["a", "a"], [[1]], [0.5] * 3, "entities", "multilabel"]
ODD_NUMBERS = [-2, -1, 0, 1, 2, 3, 255, 2**31 - 1, 2**62, 1e308, np.nan, np.inf]


def odd_json(rng, text):
    content = json.loads(text)
    key = rng.choice([*content, "costs", "scheme", "group_unit"])
    content[key] = rng.choice(ODD_VALUES)
    if rng.random() < 0.1:
        del content[key]
    return json.dumps(content).encode()


def odd_array(rng, array):
    choice = rng.randrange(6)
    if choice == 0 or array.dtype.kind not in "iuf" or not array.size:
        others = [np.zeros((0, 3)), np.array(b"[[1]]"), np.array(["a"]), np.array(7), np.eye(3)]
        return rng.choice(others)
    if choice == 1:
        return rng.choice([array[..., 1:], array[None], array.T, array[..., ::-1]])
    if choice == 2:
        with np.errstate(all="ignore"):
            return array.astype(rng.choice(["?", "i1", "u8", ">i4", "f2", "f8", "c8", "M8[s]"]))
    value = rng.choice(ODD_NUMBERS)
    changed = array.astype(np.result_type(array, np.array(value)), order="C")
    changed.flat[rng.randrange(array.size)] = value
    return changed


def odd_record(rng, data):
    if rng.random() < 0.1:
        start = rng.randrange(len(data))
        return data[:start] + rng.randbytes(rng.randrange(5)) + data[start + rng.randrange(5) :]
    with np.load(io.BytesIO(data)) as stored:
        arrays = dict(stored)
    name = rng.choice(list(arrays))
    if rng.random() < 0.4:
        arrays["meta"] = np.array(odd_json(rng, arrays["meta"].item()))
    elif rng.random() < 0.15:
        del arrays[name]
    else:
        arrays[name] = odd_array(rng, arrays[name])
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def with_member(data, name, shape, megabytes):
    """One array's header promises a shape, and that many megabytes of zeros follow."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w", 8, True, 1) as new:
        for other in set(old.namelist()) - {name}:
            new.writestr(other, old.read(other))
        with new.open(name, "w") as member:
            header = {"descr": "|u1", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            for _ in range(megabytes):
                member.write(bytes(2**20))
    return buffer.getvalue()


def use(run):
    run.to_frame()
    for split in run:
        for cm in run[split]:
            str(cm.report())
            if cm.result.samples is not None:
                repr(cm.mistakes())
            for name in cm.result.slice_names:
                cm.by(name).to_frame()


def opens(header, record):
    shutil.rmtree("log", ignore_errors=True)
    Path("log/val").mkdir(parents=True)
    Path("log/run.json").write_bytes(header)
    Path("log/val/epoch-0000.npz").write_bytes(record)
    try:
        use(Run.load("log"))
    except CmdlError as error:
        assert "\n" not in str(error) and len(str(error)) < 600, error
        assert not isinstance(error.__cause__, MemoryError), error
        return False
    return True


def cap_memory():
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    cap = pages * resource.getpagesize() + HEADROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def main(trials):
    fixtures = ROOT / "tests/fixtures"
    header = (fixtures / "format-2/run-001/run.json").read_bytes()
    records = [path.read_bytes() for path in sorted(fixtures.glob("format-*/*/*/*.npz"))]
    assert all(opens(header, record) for record in records)
    if sys.platform == "linux":
        cap_memory()
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", CmdlWarning)

    assert not opens(header, with_member(records[0], "matrix_at.npy", (3, 10**12), 0))
    assert not opens(header, with_member(records[0], "matrix_at.npy", (3, 2**25), 96))
    opened = 0
    for seed in range(trials):
        rng = random.Random(seed)
        record = rng.choice(records)
        try:
            if rng.random() < 0.1:
                opened += opens(odd_json(rng, header), record)
            else:
                opened += opens(header, odd_record(rng, record))
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise
    print(opened)


if __name__ == "__main__":
    main(int(sys.argv[1]))
