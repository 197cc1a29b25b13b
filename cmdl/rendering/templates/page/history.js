// The charts of scores and confusions by epoch.

const MOST_COLOURED_SIDES = 8;

// With few sides each keeps its colour everywhere. Among many, only the two on show have one.
function sideColour(index) {
  if (view.sides.length <= MOST_COLOURED_SIDES) return lineColour(index);
  const place = state.pair.indexOf(index);
  return place < 0 ? null : lineColour(place);
}

function historyLines(chart) {
  const lines = chart.lines.map((line) => {
    const colour = line.side === null ? lineColour(line.colour) : sideColour(line.side);
    const drawn = { ...line, x: line.epochs, y: line.values };
    if (!colour) return { ...drawn, name: null, colour: "var(--rule-strong)" };
    return { ...drawn, colour, hasDots: true };
  });
  return lines.sort((first, second) => Number(first.name !== null) - Number(second.name !== null));
}

function historyChart(chart, yRange, width) {
  const lines = historyLines(chart);
  const named = lines.filter((line) => line.name);
  const epochs = [...new Set(lines.flatMap((line) => [...line.x]))].sort(
    (first, second) => first - second,
  );
  const spell = chart.unit ? amount : (value) => value.toFixed(4);
  const valueAt = (line, epoch) => {
    const value = line.y[line.x.indexOf(epoch)];
    return Number.isFinite(value) ? spell(value) : DASH;
  };
  const describe = (x) => {
    const epoch = epochs.reduce((best, each) =>
      Math.abs(each - x) < Math.abs(best - x) ? each : best,
    );
    return [`Epoch ${epoch}`, ...named.map((line) => `${line.name}: ${valueAt(line, epoch)}`)];
  };
  const figure = lineChart(
    {
      title: chart.title,
      xTitle: "epoch",
      yTitle: chart.unit,
      xRange: extentOf(epochs, 0.02),
      xStep: 1,
      yRange,
      lines,
      describe,
      marker: view.stops[state.stop],
    },
    width,
  );

  const toggle = (event) => {
    const rows = epochs.map((epoch) => [
      String(epoch),
      ...named.map((line) => valueAt(line, epoch)),
    ]);
    event.target.append(table(["epoch", ...named.map((line) => line.name)], rows));
  };
  const details = html("details", {}, html("summary", {}, "As a table"));
  details.addEventListener("toggle", toggle, { once: true });
  figure.append(details);
  return figure;
}

function drawHistory() {
  const isShown = (chart) => chart.side === null || shownSides().includes(view.sides[chart.side]);
  const charts = view.charts.filter(isShown);
  byId("history").hidden = !charts.length;
  if (!charts.length) return;

  // The charts of confusions share an axis, so that sides can be compared by eye.
  const valuesOf = (chart) => chart.lines.flatMap((line) => [...line.values]);
  const confusions = charts.filter((chart) => chart.unit).flatMap(valuesOf);
  const sharedRange = [0, 1.05 * largest(confusions.filter(Number.isFinite)) || 1];
  const width = arrangeCharts(byId("history-charts"), charts.length);
  refill(
    byId("history-charts"),
    charts.map((chart) => {
      const yRange = chart.unit ? sharedRange : extentOf(valuesOf(chart), 0.06);
      return historyChart(chart, yRange, width);
    }),
  );
  byId("history-note").textContent = view.historyNote;
}
