// Line charts.
//
// A chart is {title, xTitle, yTitle, lines, xRange, yRange, marker, hasDiagonal}. A line is
// {name, x, y, colour, dashed, hasDots, point}, where `point` is an [x, y] to mark.

const CHART_MARGIN = { left: 54, right: 14, top: 8, bottom: 38 };
const TICK = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const MOST_DOTS = 30;

// Round numbers that lie within a range.
function ticksWithin([low, high], smallestStep = 0) {
  const roughStep = Math.max((high - low) / 6, smallestStep);
  const magnitude = 10 ** Math.floor(Math.log10(roughStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= roughStep);
  const first = Math.ceil(low / step - 1e-9);
  const last = Math.floor(high / step + 1e-9);
  return range(last - first + 1).map((index) => Number(((first + index) * step).toPrecision(12)));
}

function extentOf(values, padding) {
  const known = values.filter(Number.isFinite);
  if (!known.length) return [0, 1];
  const low = known.reduce((least, value) => Math.min(least, value));
  const high = known.reduce((most, value) => Math.max(most, value));
  const margin = padding * (high - low) || padding * Math.abs(high) || padding;
  return [low - margin, high + margin];
}

function scaleBetween([low, high], start, end) {
  return (value) => start + ((value - low) / (high - low)) * (end - start);
}

function chartAxes(chart, xOf, yOf) {
  const [left, right] = chart.xRange.map(xOf);
  const [bottom, top] = chart.yRange.map(yOf);
  const spell = (tick) => (Math.abs(tick) >= 1000 ? TICK.format(tick) : String(tick));
  const xTicks = ticksWithin(chart.xRange, chart.xStep).map((tick) =>
    svg("text", { x: xOf(tick), y: bottom + 12, "text-anchor": "middle" }, spell(tick)),
  );
  const yTicks = ticksWithin(chart.yRange).flatMap((tick) => [
    svg("line", { x1: left, x2: right, y1: yOf(tick), y2: yOf(tick) }),
    svg("text", { x: left - 6, y: yOf(tick), "text-anchor": "end" }, spell(tick)),
  ]);
  const yTitlePlace = `translate(7 ${(top + bottom) / 2}) rotate(-90)`;
  const markerX = isPresent(chart.marker) && xOf(chart.marker);
  return svg(
    "g",
    { class: "axes" },
    xTicks,
    yTicks,
    svg("text", { x: (left + right) / 2, y: bottom + 29, "text-anchor": "middle" }, chart.xTitle),
    svg("text", { transform: yTitlePlace, "text-anchor": "middle" }, chart.yTitle),
    markerX && svg("line", { class: "guide", x1: markerX, x2: markerX, y1: top, y2: bottom }),
    chart.hasDiagonal && svg("line", { class: "guide", x1: left, x2: right, y1: bottom, y2: top }),
  );
}

function chartLine(line, xOf, yOf) {
  const points = Array.from(line.x, (x, index) => [xOf(x), yOf(line.y[index])]);
  const known = points.filter((point) => point.every(Number.isFinite));
  const circle = ([cx, cy], r, kind) => svg("circle", { cx, cy, r, class: kind });
  const marked = line.point?.every(Number.isFinite) && [xOf(line.point[0]), yOf(line.point[1])];
  return svg(
    "g",
    { class: line.dashed ? "line dashed" : "line", style: `color: ${line.colour}` },
    svg("polyline", {
      points: known.map((point) => point.map((each) => each.toFixed(1))).join(" "),
    }),
    line.hasDots && known.length <= MOST_DOTS && known.map((point) => circle(point, 2.5, "dot")),
    marked && circle(marked, 5, "point"),
  );
}

function chartLegend(lines) {
  const entries = lines
    .filter((line) => line.name)
    .map((line) => {
      const swatch = html("span", {
        class: line.dashed ? "swatch dashed" : "swatch",
        style: `color: ${line.colour}`,
      });
      return html("li", {}, swatch, line.name);
    });
  return html("ul", { class: "legend" }, entries);
}

// `chart.describe`, if there is one, gives the lines of a tooltip for a value of x.
function lineChart(chart, width) {
  const height = clamp(0.62 * width, 200, 260);
  const { left, right, top, bottom } = CHART_MARGIN;
  const xOf = scaleBetween(chart.xRange, left, width - right);
  const yOf = scaleBetween(chart.yRange, height - bottom, top);
  const xAtPixel = scaleBetween([left, width - right], ...chart.xRange);
  const pointermove = (event) => {
    const pixel = event.clientX - event.currentTarget.getBoundingClientRect().left;
    if (chart.describe) showTooltip(event, chart.describe(xAtPixel(pixel)));
  };
  const picture = svg(
    "svg",
    {
      width,
      height,
      role: "img",
      "aria-label": chart.title,
      pointermove,
      pointerleave: hideTooltip,
    },
    chartAxes(chart, xOf, yOf),
    chart.lines.map((line) => chartLine(line, xOf, yOf)),
  );
  return html(
    "figure",
    { class: "chart" },
    html("h3", {}, chart.title),
    picture,
    chartLegend(chart.lines),
  );
}

// Set up a grid for this many charts, with full rows where that can be, and give their width.
function arrangeCharts(grid, count) {
  const most = clamp(Math.floor(grid.clientWidth / 300), 1, 4);
  const rows = Math.ceil(count / most);
  const columns = Math.max(Math.ceil(count / rows), Math.min(most, 2));
  const width = Math.floor((grid.clientWidth - TILE_GAP * (columns - 1)) / columns);
  grid.style.gridTemplateColumns = `repeat(${columns}, ${width}px)`;
  return width;
}
