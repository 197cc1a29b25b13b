// The curves of one class, and its counts, rates and cost at the threshold in use.

const USUAL_THRESHOLD = 0.5;

function curveClasses() {
  return state.curve === ALL_LABELS ? [...view.curves.classes] : [state.curve];
}

// The histogram of the chosen class, or of all labels together.
function chosenHistogram(frame) {
  if (!frame.curves) return null;
  if (state.curve !== ALL_LABELS) return histogramOf(frame, state.curve);
  const size = THOUSANDTHS + 1;
  const pooled = { scores: range(size), no: new Float64Array(size), yes: new Float64Array(size), unanswered: [0, 0] };
  for (const label of curveClasses()) {
    const { scores, no, yes, unanswered } = histogramOf(frame, label);
    scores.forEach((score, entry) => {
      pooled.no[score] += no[entry];
      pooled.yes[score] += yes[entry];
    });
    for (const truth of [0, 1]) pooled.unanswered[truth] += unanswered[truth];
  }
  return pooled;
}

// One class's counts at the threshold in use. As counted, they are the matrix's own.
function countsInUse(frame, position) {
  const histogram = histogramOf(frame, position);
  const moved = movedThreshold(position);
  if (moved !== null || view.curves.kind === "rest") return countsAt(histogram, moved ?? USUAL_THRESHOLD);
  if (!view.outcomes) return [0, 1].map((row) => range(3).map((column) => countAt(frame, row, column)));

  const [tp, fn, fp, tn] = range(4).map((column) => countAt(frame, position, column));
  const [unansweredNo, unansweredYes] = histogram.unanswered;
  return [[tn, fp - unansweredNo, unansweredNo], [fn - unansweredYes, tp, unansweredYes]];
}

function operatingPoint(side) {
  const frame = countedFrame(side);
  const counts = [[0, 0, 0], [0, 0, 0]];
  let cost = 0;
  for (const position of curveClasses()) {
    const ofClass = countsInUse(frame, position);
    ofClass.forEach((row, truth) => row.forEach((count, answer) => { counts[truth][answer] += count; }));
    if (side.costs) cost += costOf(side, position, ofClass);
  }
  const outcomes = outcomesOf(counts, view.curves.positive);
  const samples = frame.total;
  const unanswered = counts[0][2] + counts[1][2];
  return { ...outcomes, ...ratesOf(outcomes), unanswered, cost: side.costs ? cost / samples : NaN };
}

// The outcomes at every way to split a histogram, from the lowest threshold up.
function sweep(histogram) {
  const counts = [histogram.no, histogram.yes].map((entries, truth) => [0, sum(entries), histogram.unanswered[truth]]);
  const outcomes = [outcomesOf(counts, view.curves.positive)];
  histogram.scores.forEach((score, entry) => {
    [histogram.no, histogram.yes].forEach((entries, truth) => {
      counts[truth][0] += entries[entry];
      counts[truth][1] = Math.max(counts[truth][1] - entries[entry], 0);
    });
    outcomes.push(outcomesOf(counts, view.curves.positive));
  });
  return outcomes;
}

function curveCharts(sides) {
  const falsePositiveRate = ({ fp, negatives }) => fp / negatives;
  const recall = (outcomes) => ratesOf(outcomes).recall;
  const precision = (outcomes) => ratesOf(outcomes).precision;
  const unitSquare = { xRange: [0, 1], yRange: [0, 1] };
  const colourOf = (side) => sideColour(view.sides.indexOf(side));

  const curve = (xOf, yOf, area) => sides.map((side) => {
    const frame = countedFrame(side);
    const outcomes = sweep(chosenHistogram(frame));
    const point = operatingPoint(side);
    const scored = view.curves.kind === "binary" ? view.curves.positive : state.curve;
    const areaValue = frame.rates[area]?.[scored];
    const name = areaValue === undefined ? side.name : `${side.name}, ${rateTitle(area)} ${rate(areaValue)}`;
    return { name, colour: colourOf(side), x: outcomes.map(xOf), y: outcomes.map(yOf), point: [xOf(point), yOf(point)] };
  });
  const reliability = sides.map((side) => {
    const { stated, observed } = countedFrame(side).curves;
    return { name: side.name, colour: colourOf(side), x: stated, y: observed, hasDots: true };
  });
  const calibrated = { binary: "Calibration", labels: "Calibration of all labels", rest: "Calibration of the top score" };
  return [
    { title: "ROC", xTitle: "false positive rate", yTitle: "recall", lines: curve(falsePositiveRate, recall, "roc_auc"), hasDiagonal: true },
    { title: "Precision and recall", xTitle: "recall", yTitle: "precision", lines: curve(recall, precision, "average_precision") },
    { title: calibrated[view.curves.kind], xTitle: "stated probability", yTitle: "observed frequency", lines: reliability, hasDiagonal: true },
  ].map((chart) => ({ ...chart, ...unitSquare }));
}

function operatingTable(sides) {
  const points = sides.map(operatingPoint);
  const row = (title, name, spell) => [title, ...points.map((point) => spell(point[name]))];
  const rows = [
    row("true positives", "tp", amount),
    row("false negatives", "fn", amount),
    row("false positives", "fp", amount),
    row("true negatives", "tn", amount),
    points.some((point) => point.unanswered) && row("unanswered", "unanswered", amount),
    ...["precision", "recall", "specificity", "f1", "accuracy"].map((name) => row(rateTitle(name), name, rate)),
    sides.some((side) => side.costs) && row("cost per sample", "cost", rate),
  ];
  const header = ["", ...shortLabels(sides.map((side) => side.name), 150 / sides.length, 13)];
  return html("div", { id: "operating-point" }, html("h3", {}, "At this threshold"), table(header, rows.filter(Boolean)));
}

// The threshold of the chosen class: the reader's, or else the one that it was counted at.
function thresholdInUse(side) {
  const position = state.curve === ALL_LABELS && side.thresholds.length > 1 ? 0 : state.curve;
  return movedThreshold(state.curve) ?? countedThreshold(side, position) ?? USUAL_THRESHOLD;
}

function thresholdRule(sides) {
  const ofEachSide = (describe) => [...new Set(sides.map(describe))].join(" or ");
  if (state.curve === ALL_LABELS) {
    return `All labels together, at ${ofEachSide((side) => thresholdWords(side, currentFrame(side)))}.`;
  }
  const name = view.classes[state.curve];
  return `A sample counts as ${name} when that probability is above ${ofEachSide(thresholdInUse)}.`;
}

function curvesNote(sides) {
  const { kind, positive, classes } = view.curves;
  const sentences = [thresholdRule(sides)];
  if (kind === "binary") sentences.push(`The positive class is ${view.classes[positive]}.`);
  if (kind === "rest") sentences.push("The matrix above stays with the highest score.");
  if (countedFrame(sides[0]).title) sentences.push(`${capitalized(countedFrame(sides[0]).title)}.`);
  const total = view.classes.length + view.omitted;
  if (kind !== "binary" && classes.length < total) {
    sentences.push(`The page holds the curves of the ${amount(classes.length)} ${rankingWords()} of ${counted(total, view.words.class)}.`);
  }
  return sentences.join(" ");
}

function drawCurves() {
  byId("curves").hidden = !view.curves;
  if (!view.curves) return;
  const grid = byId("curve-charts");
  const sides = shownSides().filter((side) => countedFrame(side).curves);
  if (!sides.length) {
    byId("curves-note").textContent = "The page holds no curves for this epoch or slice. Reset returns to those that it has.";
    refill(grid);
    return;
  }
  byId("curves-note").textContent = curvesNote(sides);
  const width = arrangeCharts(grid, 4);
  refill(grid, operatingTable(sides), curveCharts(sides).map((chart) => lineChart(chart, width)));
}
