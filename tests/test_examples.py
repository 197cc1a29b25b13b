import functools
import gzip
import hashlib
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest

import cmdl
from examples import digits
from tests.helpers import ROOT, python


@pytest.fixture
def idx_folder():
    Path("idx").mkdir()
    rng = np.random.default_rng(0)
    for name in digits.FILES:
        values = rng.integers(10, size=(40, 28, 28) if "images" in name else 40).astype("u1")
        header = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes()
        Path("idx", name).write_bytes(gzip.compress(header + values.tobytes()))
    return Path("idx")


@pytest.fixture
def server(idx_folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=idx_folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_downloads_are_checked(server, idx_folder):
    sums = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in idx_folder.iterdir()
    }
    folder = digits.download(Path("good"), server, sums)
    assert digits.read_idx(folder, "t10k-images").shape == (40, 28, 28)
    with pytest.raises(SystemExit, match="checksum"):
        digits.download(Path("bad"), server)
    assert not list(Path("bad").iterdir())


def test_a_cut_file_is_named():
    Path("train-labels-idx1-ubyte").write_bytes(b"\0\0\x08\x01\0\0\0\x09abc")
    with pytest.raises(SystemExit, match="not a whole IDX file"):
        digits.read_idx(Path(), "train-labels")


def test_several_seeds_on_a_folder_of_idx_files(idx_folder):
    output = python(
        ROOT / "examples/compare_frameworks.py", "--data", idx_folder, "--epochs", 1, "--seeds", 2
    )
    assert "the spread between seeds" in output
    assert output.count("mean of 2 seeds") == 2
    assert cmdl.Run.load("runs/keras-seeds/1")["val"][0].total == 40


def test_screening():
    lines = python(ROOT / "examples/screening.py").splitlines()
    default, cheapest = (float(line.split()[-1]) for line in lines[2:4])
    assert cheapest < default / 2
