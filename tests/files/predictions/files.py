from pathlib import Path

import cmdl


def read(text, name="file.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return cmdl.read_predictions(name, **options)
