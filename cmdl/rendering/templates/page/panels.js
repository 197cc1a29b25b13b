// What each heatmap shows: one side's counts, or the difference between two sides.

function isInGrid({ rows, columns }) {
  const rowSet = new Set(rows);
  const columnSet = new Set(columns);
  return (row, column) => rowSet.has(row) && columnSet.has(column);
}

function sideCells(side, stop, isShown, normalize) {
  const frame = currentFrame(side, stop);
  return cellsWhere(frame, isShown).map(({ row, column, count }) => {
    const value = normalized(frame, row, column, count, normalize);
    return { row, column, value, isGood: isRight(row, column) };
  });
}

function differenceCells([first, second], stop, isShown, normalize) {
  const cells = new Map();
  for (const [side, sign] of [
    [first, -1],
    [second, 1],
  ]) {
    for (const { row, column, value } of sideCells(side, stop, isShown, normalize)) {
      const before = cells.get(cellKey(row, column))?.value ?? 0;
      const change = before + sign * value;
      const isGood = isRight(row, column) === change > 0;
      // Equal shares of different totals can differ in their last bit.
      const isChange = Math.abs(change) > 1e-12 * value;
      cells.set(cellKey(row, column), { row, column, value: isChange ? change : 0, isGood });
    }
  }
  return [...cells.values()].filter((cell) => cell.value);
}

// The largest good and bad values over every epoch, so that a colour always means the same.
function scaleOf(cellsAtStop) {
  const stops = state.slice === WHOLE_SPLIT ? range(view.stops.length) : [state.stop];
  const scale = { good: 0, bad: 0 };
  for (const stop of stops) {
    for (const { value, isGood } of cellsAtStop(stop)) {
      const kind = isGood ? "good" : "bad";
      scale[kind] = Math.max(scale[kind], Math.abs(value));
    }
  }
  return scale;
}

// Going through every epoch is slow, and moving between epochs does not change the outcome.
const knownScales = { setting: null, byPanel: {} };

function rememberedScale(panelName, grid, cellsAtStop) {
  const { split, slice, pair, normalize, thresholds } = state;
  const setting = JSON.stringify([split, slice, pair, normalize, thresholds, grid.rows]);
  if (knownScales.setting !== setting) Object.assign(knownScales, { setting, byPanel: {} });
  knownScales.byPanel[panelName] ??= scaleOf(cellsAtStop);
  return knownScales.byPanel[panelName];
}

function frameCaption(side) {
  return [countedFrame(side).title, matrixThresholdWords(side)].filter(Boolean).join(", ");
}

// Ways to write a value, from the fullest to the shortest.
function spellingsOf(normalize) {
  if (normalize !== "count") return [percent, briefPercent];
  return [view.weighted ? amount : meanCount, briefAmount];
}

function sidePanels(grid) {
  const isShown = isInGrid(grid);
  const cellsOf = (side, stop) => sideCells(side, stop, isShown, state.normalize);
  const everySide = (stop) => shownSides().flatMap((side) => cellsOf(side, stop));
  const scale = rememberedScale("sides", grid, everySide);
  return shownSides().map((side) => ({
    title: side.name,
    caption: frameCaption(side),
    side: view.sides.indexOf(side),
    cells: cellsOf(side, state.stop),
    scale,
    spellings: spellingsOf(state.normalize),
    legend: { good: "correct", bad: "errors" },
  }));
}

function haveSameTruth(first, second) {
  const [mine, theirs] = [first, second].map((side) => totalsOf(currentFrame(side)).byTruth);
  return mine.every((count, truth) => Math.abs(count - theirs[truth]) <= 1e-9 * count);
}

function differencePanel(grid) {
  const sides = shownSides();
  const isShown = isInGrid(grid);
  let normalize = state.normalize;
  if (normalize === "count" && !haveSameTruth(...sides)) normalize = "row";

  const cellsAtStop = (stop) => differenceCells(sides, stop, isShown, normalize);
  const { good, bad } = rememberedScale(`difference in ${normalize}`, grid, cellsAtStop);
  return {
    title: "Difference",
    caption: `${sides[1].name} minus ${sides[0].name}, in ${normalizeWords()[normalize]}`,
    side: view.sides.indexOf(sides[1]),
    cells: cellsAtStop(state.stop),
    scale: { good: Math.max(good, bad), bad: Math.max(good, bad) },
    spellings: spellingsOf(normalize),
    isDifference: true,
    legend: { good: "better", bad: "worse, notched" },
  };
}

function normalizeWords() {
  const count = view.weighted ? "weights" : "counts";
  if (view.outcomes) return { count, row: "share of positives or negatives" };
  return {
    count,
    row: "share of true class",
    column: "share of predicted class",
    total: "share of all",
  };
}

function panelsOf(grid) {
  const panels = sidePanels(grid);
  if (panels.length === 2) panels.push(differencePanel(grid));
  return panels;
}
