"""A grid of samples."""

from matplotlib.figure import Figure

from cmdl.rendering.figures.canvas import label, names_as_text, new_figure
from cmdl.matrices.predictions import Predictions
from cmdl.rendering.thumbnails import input_at, thumbnail


@names_as_text()
def plot_samples(samples: Predictions, columns: int) -> Figure:
    columns = max(min(columns, len(samples)), 1)
    rows = max(-(-len(samples) // columns), 1)
    figure = new_figure(max(1.3 * columns, 3), 1.55 * rows + 0.3)
    figure.suptitle("true → predicted (confidence)" if len(samples) else "No samples", size=9)
    for at, (index, sureness) in enumerate(zip(samples.index, samples.sureness, strict=True)):
        ax = figure.add_subplot(rows, columns, at + 1)
        ax.imshow(thumbnail(input_at(samples.inputs, index), 160), cmap="gray", vmin=0, vmax=255)
        true, predicted = (label(name, 18) for name in samples.names(at))
        gap = " " if len(true + predicted) < 12 else "\n"
        sure = f" ({sureness:.2f})" if sureness == sureness else ""
        ax.set_title(f"{true}{gap}→ {predicted}{sure}", size=8)
        ax.set_axis_off()
    return figure
