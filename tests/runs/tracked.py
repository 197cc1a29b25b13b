"""Reading back what the real tracker clients wrote."""

import json
from pathlib import Path

PNG = b"\x89PNG"


def from_tensorboard(folder, key="val_macro_f1"):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload()
    return (
        [event.value for event in events.Scalars(key)],
        [event.encoded_image_string for event in events.Images("val/heatmap")],
        [event.tensor_proto.string_val[0].decode() for event in events.Tensors("val/report")],
    )


def mlflow_uri():
    return f"sqlite:///{Path('mlflow.db').absolute()}"


def from_mlflow(run_id, key="val_macro_f1"):
    import mlflow

    client = mlflow.MlflowClient(mlflow_uri())
    files = Path(client.download_artifacts(run_id, "cmdl/val"))
    return (
        [metric.value for metric in client.get_metric_history(run_id, key)],
        [path.read_bytes() for path in files.glob("*heatmap.png")],
        [path.read_text() for path in files.glob("*report.txt")],
    )


def wandb_rows(run):
    """An offline run is a log of protocol buffers, each behind seven bytes of framing."""
    import wandb
    from wandb.proto.wandb_internal_pb2 import Record

    files = Path(run.dir)
    run.finish()
    wandb.teardown()  # its service may still be writing until then
    log, at, pending, rows = next(files.parent.glob("*.wandb")).read_bytes(), 7, b"", []
    while at + 7 <= len(log):
        if (left := -at % 2**15) and left < 7:  # frames do not straddle a block
            at += left
            continue
        size, kind = int.from_bytes(log[at + 4 : at + 6], "little"), log[at + 6]
        pending, at = pending + log[at + 7 : at + 7 + size], at + 7 + size
        if kind in (1, 4):  # a whole record, or the last part of one
            items, pending = Record.FromString(pending).history.item, b""
            rows.append({i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in items})
    return rows


def from_wandb(run, key="cmdl/val_macro_f1"):
    files = Path(run.dir)
    rows = wandb_rows(run)

    def column(name):
        return [row[name] for row in rows if name in row]

    return (
        column(key),
        [(files / path).read_bytes() for path in column("cmdl/val/heatmap.path")],
        [(files / path).read_text() for path in column("cmdl/val/report.path")],
    )


def assert_tracked(found, run):
    scores, pictures, reports = found
    assert [round(score, 5) for score in scores] == run.history("macro_f1").round(5).tolist()
    assert [picture[:4] for picture in pictures] == [PNG] * len(scores)
    assert ["Largest confusions" in report for report in reports] == [True] * len(scores)
