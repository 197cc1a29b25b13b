// What a frame's cells mean. A frame is one side's counts at one epoch, or in one slice.
//
// Of K classes, column K is "unanswered", and row and column K + 1 hold the classes that were left
// off the page. In multilabel a row is a label, and the columns are its four outcomes.

const TRUE_POSITIVE = 0;
const FALSE_NEGATIVE = 1;
const FALSE_POSITIVE = 2;
const TRUE_NEGATIVE = 3;

function cellKey(row, column) {
  return row * gridWidth() + column;
}

function gridWidth() {
  return view.outcomes?.length ?? view.classes.length + 2;
}

function columnName(column) {
  if (view.outcomes) return view.outcomes[column];
  return view.classes[column] ?? "unanswered";
}

function isRight(row, column) {
  if (view.outcomes) return column === TRUE_POSITIVE || column === TRUE_NEGATIVE;
  return row === column;
}

function isOnPage(row, column) {
  return row < view.classes.length && (view.outcomes !== null || column <= view.classes.length);
}

function cellName(row, column) {
  if (view.outcomes) return `${view.classes[row]}: ${columnName(column)}`;
  if (column === view.classes.length) return `Actual ${view.classes[row]}, unanswered`;
  return `Actual ${view.classes[row]}, predicted ${columnName(column)}`;
}

// Cells with the same truth share a number: a class, or a label's positives or its negatives.
function truthOf(row, column) {
  if (view.outcomes) return 2 * row + Math.floor(column / 2);
  return row;
}

function totalsOf(frame) {
  if (!frame.totals) {
    const byTruth = new Float64Array(2 * view.classes.length + 2);
    const byColumn = new Float64Array(gridWidth());
    frame.counts.forEach((count, cell) => {
      byTruth[truthOf(frame.rows[cell], frame.columns[cell])] += count;
      byColumn[frame.columns[cell]] += count;
    });
    frame.totals = { byTruth, byColumn, all: sum(byColumn) };
  }
  return frame.totals;
}

// A count as it is, or as a share of its "row", its "column" or the "total".
function normalized(frame, row, column, count, normalize) {
  if (normalize === "count" || count === 0) return count;
  const totals = totalsOf(frame);
  if (normalize === "row") return count / totals.byTruth[truthOf(row, column)];
  if (normalize === "column") return count / totals.byColumn[column];
  return count / totals.all;
}

// The cells are in ascending order, so a binary search finds one.
function countAt(frame, row, column) {
  const wanted = cellKey(row, column);
  const keyOf = (cell) => cellKey(frame.rows[cell], frame.columns[cell]);
  let low = 0;
  let high = frame.counts.length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (keyOf(middle) < wanted) low = middle + 1;
    else high = middle;
  }
  return keyOf(low) === wanted ? frame.counts[low] : 0;
}

// The cells whose row and column pass a test, as {row, column, count}.
function cellsWhere(frame, passes) {
  const cells = [];
  frame.counts.forEach((count, cell) => {
    const row = frame.rows[cell];
    const column = frame.columns[cell];
    if (count && passes(row, column)) cells.push({ row, column, count });
  });
  return cells;
}

// The errors that any of the frames has, with the count in each, from the largest down.
function errorsOf(frames, passes = () => true) {
  const errors = new Map();
  const isWanted = (row, column) =>
    isOnPage(row, column) && !isRight(row, column) && passes(row, column);
  frames.forEach((frame, index) => {
    for (const { row, column, count } of cellsWhere(frame, isWanted)) {
      const key = cellKey(row, column);
      if (!errors.has(key)) errors.set(key, { row, column, counts: frames.map(() => 0), total: 0 });
      errors.get(key).counts[index] = count;
      errors.get(key).total += count;
    }
  });
  return [...errors.values()].sort((first, second) => second.total - first.total);
}

// A count with its unit. A sum of weights is no number of samples.
function quantity(count) {
  if (view.weighted) return `weight ${amount(count)}`;
  return counted(count, view.words.sample);
}

function describeCell(frame, row, column) {
  const count = countAt(frame, row, column);
  if (!count) return "none";
  let truth = "the true class";
  if (view.outcomes) truth = column <= FALSE_NEGATIVE ? "its positives" : "its negatives";
  return `${quantity(count)}, ${percent(normalized(frame, row, column, count, "row"))} of ${truth}`;
}
