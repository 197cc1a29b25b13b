// One yes-or-no question's outcomes, rates and cost, at the threshold in use.

const USUAL_THRESHOLD = 0.5;

// Two classes make one question, whose yes is the second class.
function questionedClasses() {
  if (isBinary()) return [1];
  if (state.curve === ALL_LABELS) return [...view.curves.classes];
  return [state.curve];
}

// As counted, these are the matrix's own counts.
function countsInUse(frame, position) {
  const histogram = histogramOf(frame, position);
  const moved = movedThreshold(position);
  if (histogram && moved !== null) return countsAt(histogram, moved);
  if (isBinary()) return [0, 1].map((row) => range(3).map((column) => countAt(frame, row, column)));
  if (!view.outcomes) return countsAt(histogram, USUAL_THRESHOLD);

  const [tp, fn, fp, tn] = range(4).map((column) => countAt(frame, position, column));
  const [unansweredNo, unansweredYes] = histogram.unanswered;
  return [
    [tn, fp - unansweredNo, unansweredNo],
    [fn - unansweredYes, tp, unansweredYes],
  ];
}

function operatingPoint(side) {
  const frame = countedFrame(side);
  const counts = [
    [0, 0, 0],
    [0, 0, 0],
  ];
  let cost = side.costs ? 0 : NaN;
  for (const position of questionedClasses()) {
    const ofClass = countsInUse(frame, position);
    for (const truth of range(2)) {
      for (const answer of range(3)) counts[truth][answer] += ofClass[truth][answer];
    }
    if (side.costs) cost += costOf(side, position, ofClass);
  }
  const outcomes = outcomesOf(counts, view.positive ?? 1);
  const unanswered = counts[0][2] + counts[1][2];
  return { ...outcomes, ...ratesOf(outcomes), unanswered, cost: cost / frame.total };
}

function operatingTable(sides) {
  const points = sides.map(operatingPoint);
  const row = (title, name, spell) => [title, ...points.map((point) => spell(point[name]))];
  const rows = [
    row("true positives", "tp", amount),
    row("false negatives", "fn", amount),
    row("false positives", "fp", amount),
    row("true negatives", "tn", amount),
  ];
  if (points.some((point) => point.unanswered)) rows.push(row("unanswered", "unanswered", amount));
  for (const name of ["precision", "recall", "specificity", "f1"]) {
    rows.push(row(rateTitle(name), name, rate));
  }
  // With several questions, this is not the accuracy of the whole matrix.
  rows.push(row(isBinary() ? "accuracy" : "yes-or-no accuracy", "accuracy", rate));
  if (sides.some((side) => side.costs)) rows.push(row("cost per sample", "cost", spellCost));

  const title = isBinary() ? `Positive class: ${view.classes[view.positive]}` : "At this threshold";
  const names = view.sides.length > 1 ? sides.map((side) => side.name) : ["value"];
  return html("div", { id: "operating-point" }, html("h3", {}, title), table(["", ...names], rows));
}

// Costs come on any scale, and a small one must not read as 0.
function spellCost(value) {
  if (Math.abs(value) < 0.1) return amount(value);
  return rate(value);
}
