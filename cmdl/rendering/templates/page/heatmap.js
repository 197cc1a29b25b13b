// Draws one panel as a grid of cells, and turns pointing and arrow keys into a choice of cell.

const LABEL_SIZE = 12;
const SMALLEST_TEXT = 7;
const AXIS_TITLE_ROOM = 18;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// Rows of labels keep their names for as long as the heatmap stays of a bearable height.
function labelRowHeight(count) {
  if (count > 100) return Math.max(900 / count, 1);
  return clamp(420 / count, 16, 56);
}

// Sizes and labels, which all panels share.
function layOut(grid, width) {
  const { rows, columns } = grid;
  const labelRoom = clamp(0.26 * width, 70, 150);
  const roughCell = (width - labelRoom) / columns.length;
  const rowHeight = view.outcomes ? labelRowHeight(rows.length) : roughCell;
  const fontSize = Math.min(LABEL_SIZE, rowHeight + 1);
  const hasLabels = fontSize >= SMALLEST_TEXT;

  const shorten = (names) => shortLabels(names, labelRoom, fontSize);
  const widest = (labels) => largest(labels.map((label) => textWidth(label, fontSize)));
  const names = view.outcomes ? rows.map((row) => view.classes[row]) : columns.map(columnName);
  const labels = hasLabels ? shorten(names) : [];
  const rowLabels = labels.slice(0, rows.length);
  const columnLabels = view.outcomes ?? labels;

  const left = AXIS_TITLE_ROOM + widest(rowLabels) + 6;
  const cellWidth = Math.min((width - left - 2) / columns.length, 220);
  const cellHeight = view.outcomes ? rowHeight : Math.min(cellWidth, 120);
  const isTurned = !view.outcomes && widest(columnLabels) > cellWidth - 2;
  let top = AXIS_TITLE_ROOM + LABEL_SIZE + 6;
  if (isTurned) top = AXIS_TITLE_ROOM + widest(columnLabels) + 6;
  if (view.outcomes) top = 2 * LABEL_SIZE + 8;

  const right = left + columns.length * cellWidth;
  const bottom = top + rows.length * cellHeight;
  const places = (positions) => new Map(positions.map((position, place) => [position, place]));
  const [rowPlaces, columnPlaces] = [places(rows), places(columns)];
  return {
    ...grid,
    rowLabels,
    columnLabels,
    fontSize,
    isTurned,
    left,
    top,
    right,
    bottom,
    cellWidth,
    cellHeight,
    rowPlaces,
    columnPlaces,
    x: (column) => left + columnPlaces.get(column) * cellWidth,
    y: (row) => top + rowPlaces.get(row) * cellHeight,
  };
}

function axisLabels(layout) {
  const { left, top, right, bottom, cellWidth, cellHeight } = layout;
  const text = (x, y, anchor, content, isTurned) => {
    const transform = `translate(${x} ${y}) rotate(${isTurned ? -90 : 0})`;
    return svg("text", { transform, "text-anchor": anchor }, content);
  };
  const rowLabels = layout.rowLabels.map((label, place) =>
    text(left - 6, top + (place + 0.5) * cellHeight, "end", label),
  );
  const columnLabels = layout.columnLabels.flatMap((label, place) => {
    const x = left + (place + 0.5) * cellWidth;
    if (layout.isTurned) return text(x, top - 5, "start", label, true);
    if (!view.outcomes) return text(x, top - 10, "middle", label);
    return label
      .split(" ")
      .map((word, line) => text(x, 8 + line * (LABEL_SIZE + 1), "middle", word));
  });
  const titles = [text(7, (top + bottom) / 2, "middle", view.outcomes ? "Label" : "True", true)];
  if (!view.outcomes) titles.push(text((left + right) / 2, 7, "middle", "Predicted"));
  const columnSize = view.outcomes ? LABEL_SIZE : layout.fontSize;
  return [
    svg("g", { class: "row-labels", "font-size": layout.fontSize }, rowLabels),
    svg("g", { class: "column-labels", "font-size": columnSize }, columnLabels),
    svg("g", { class: "axis-title" }, titles),
  ];
}

function shadedCells(panel) {
  return panel.cells.map((cell) => {
    const kind = cell.isGood ? "good" : "bad";
    return { ...cell, kind, strength: strengthOf(cell.value, panel.scale[kind]) };
  });
}

// One path for each shade keeps a thousand classes quick. Where cells overlap, the strongest wins.
function cellShapes(cells, layout) {
  const gap = layout.cellHeight > 9 ? 1 : 0;
  const width = Math.max(layout.cellWidth - gap, 2);
  const height = Math.max(layout.cellHeight - gap, 2);
  const outlines = new Map();
  for (const { row, column, kind, strength } of cells.toSorted((a, b) => a.strength - b.strength)) {
    const colour = shade(kind, strength);
    const square = `M${layout.x(column)} ${layout.y(row)}h${width}v${height}h${-width}z`;
    outlines.set(colour, (outlines.get(colour) ?? "") + square);
  }
  return Array.from(outlines, ([colour, d]) => svg("path", { d, style: `fill: ${colour}` }));
}

function cellTexts(cells, layout, panel) {
  const { cellWidth, cellHeight } = layout;
  if (cellHeight < 11) return [];
  return cells.flatMap(({ row, column, value, isGood, strength }) => {
    const texts = panel.spellings.map((spell) =>
      panel.isDifference ? signed(value, spell) : spell(value),
    );
    const fittingSize = (text) => (10 * (cellWidth - 3)) / textWidth(text, 10);
    const text = texts.find((each) => fittingSize(each) >= 9) ?? texts.at(-1);
    const size = Math.min(14, 0.62 * cellHeight, fittingSize(text));
    const [x, y] = [layout.x(column), layout.y(row)];
    const ink = inkClass(strength);
    const centre = { x: x + cellWidth / 2 - 0.5, y: y + cellHeight / 2 };
    return [
      size >= SMALLEST_TEXT && svg("text", { ...centre, class: ink, "font-size": size }, text),
      panel.isDifference && !isGood && svg("path", { d: `M${x} ${y}h6l-6 6z`, class: ink }),
    ];
  });
}

function selectionOutline(layout, { row, column }) {
  if (!layout.rowPlaces.has(row) || !layout.columnPlaces.has(column)) return null;
  const size = { width: Math.max(layout.cellWidth, 4), height: Math.max(layout.cellHeight, 4) };
  const frame = { x: layout.x(column) - 0.5, y: layout.y(row) - 0.5, ...size };
  return ["halo", "selected"].map((kind) => svg("rect", { class: kind, ...frame }));
}

function cellAtPointer(event, layout) {
  const box = event.currentTarget.getBoundingClientRect();
  const placeAlong = (fraction, positions) =>
    positions[clamp(Math.floor(fraction * positions.length), 0, positions.length - 1)];
  return {
    row: placeAlong((event.clientY - box.top) / box.height, layout.rows),
    column: placeAlong((event.clientX - box.left) / box.width, layout.columns),
  };
}

function cellAfterKey(event, layout, { row, column }) {
  const [down, across] = ARROWS[event.key] ?? [0, 0];
  const stride = event.shiftKey ? 10 : 1;
  const moved = (positions, place, steps) =>
    positions[clamp((place ?? 0) + steps * stride, 0, positions.length - 1)];
  return {
    row: moved(layout.rows, layout.rowPlaces.get(row), down),
    column: moved(layout.columns, layout.columnPlaces.get(column), across),
  };
}

function heatmap(panel, layout, selection, key) {
  const { left, top, right, bottom } = layout;
  const area = { x: left, y: top, width: right - left, height: bottom - top };
  const choose = (cell) => selectCell(panel.side, cell.row, cell.column);
  const target = svg("rect", {
    ...area,
    class: "target",
    click: (event) => choose(cellAtPointer(event, layout)),
    pointermove: (event) => showTooltip(event, cellTooltip(cellAtPointer(event, layout))),
    pointerleave: hideTooltip,
  });
  const keydown = (event) => {
    if (!(event.key in ARROWS || event.key === "Enter" || event.key === " ")) return;
    event.preventDefault();
    choose(cellAfterKey(event, layout, selection));
  };

  const cells = shadedCells(panel);
  const picture = svg(
    "svg",
    {
      width: right + 2,
      height: bottom + 2,
      tabindex: 0,
      role: "application",
      keydown,
      "data-key": key,
      "aria-label": `${panel.title}. The arrow keys choose a cell.`,
    },
    svg("rect", { ...area, class: "empty" }),
    axisLabels(layout),
    svg("g", { class: "cells" }, cellShapes(cells, layout)),
    svg("g", { class: "values" }, cellTexts(cells, layout, panel)),
    selectionOutline(layout, selection),
    target,
  );
  const bars = ["bad", "good"].map((kind) =>
    colourBar(kind, panel.legend[kind], panel.scale[kind], panel.spellings),
  );
  return html(
    "figure",
    { class: "heatmap" },
    html("h3", { title: panel.title }, panel.title),
    html("p", { class: "note" }, panel.caption),
    picture,
    html("figcaption", {}, bars),
  );
}

function cellTooltip({ row, column }) {
  const describe = (side) => describeCell(currentFrame(side), row, column);
  if (view.sides.length === 1) return [cellName(row, column), describe(view.sides[0])];
  return [cellName(row, column), ...shownSides().map((side) => `${side.name}: ${describe(side)}`)];
}
