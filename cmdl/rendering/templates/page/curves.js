// The curves of one class, with the threshold in use marked on them.

const CALIBRATION_TITLES = {
  binary: "Calibration",
  labels: "Calibration of all labels",
  rest: "Calibration of the top score",
};

// The histogram of the chosen class, or of all labels together.
function chosenHistogram(frame) {
  if (!frame.curves) return null;
  if (state.curve !== ALL_LABELS) return histogramOf(frame, state.curve);
  const size = THOUSANDTHS + 1;
  const pooled = {
    scores: range(size),
    no: new Float64Array(size),
    yes: new Float64Array(size),
    unanswered: [0, 0],
  };
  for (const label of questionedClasses()) {
    const { scores, no, yes, unanswered } = histogramOf(frame, label);
    scores.forEach((score, entry) => {
      pooled.no[score] += no[entry];
      pooled.yes[score] += yes[entry];
    });
    for (const truth of [0, 1]) pooled.unanswered[truth] += unanswered[truth];
  }
  return pooled;
}

// The outcomes at every way to split a histogram, from the lowest threshold up.
function sweep({ no, yes, unanswered }) {
  const negativesAbove = sumsFrom(no);
  const positivesAbove = sumsFrom(yes);
  return negativesAbove.map((negatives, split) => {
    const positives = positivesAbove[split];
    const counts = [
      [negativesAbove[0] - negatives, negatives, unanswered[0]],
      [positivesAbove[0] - positives, positives, unanswered[1]],
    ];
    return outcomesOf(counts, view.positive ?? 1);
  });
}

// The sum of the values from each position on, down to the sum of none.
function sumsFrom(values) {
  const sums = [0];
  for (const value of values.toReversed()) sums.push(sums.at(-1) + value);
  return sums.reverse();
}

// A side's line through every threshold. `xOf` and `yOf` each take outcomes with their rates.
function curveLine(side, xOf, yOf, area) {
  const frame = countedFrame(side);
  const points = sweep(chosenHistogram(frame)).map((outcomes) => ({
    ...outcomes,
    ...ratesOf(outcomes),
  }));
  // With no positive answer, precision is undefined. The line keeps that of the nearest threshold.
  const defined = points.filter((point) => !Number.isNaN(point.precision));
  const nearest = view.positive === 0 ? defined.at(0) : defined.at(-1);
  for (const point of points) {
    if (Number.isNaN(point.precision)) point.precision = nearest?.precision;
  }

  const areaValue = frame.rates[area]?.[view.positive ?? state.curve];
  const words = [
    legendName(side),
    areaValue !== undefined && `${rateTitle(area)} ${rate(areaValue)}`,
  ];
  const inUse = operatingPoint(side);
  return {
    name: words.filter(Boolean).join(", "),
    colour: sideColour(view.sides.indexOf(side)),
    x: points.map(xOf),
    y: points.map(yOf),
    point: [xOf(inUse), yOf(inUse)],
  };
}

function calibrationLine(side) {
  const { stated, observed } = countedFrame(side).curves;
  const colour = sideColour(view.sides.indexOf(side));
  return { name: legendName(side), colour, x: stated, y: observed, hasDots: true };
}

function legendName(side) {
  return view.sides.length > 1 ? side.name : null;
}

function curveCharts(sides) {
  const falsePositiveRate = (point) => point.fp / point.negatives;
  const recall = (point) => point.recall;
  const precision = (point) => point.precision;
  const roc = {
    title: "ROC",
    xTitle: "false positive rate",
    yTitle: "recall",
    lines: sides.map((side) => curveLine(side, falsePositiveRate, recall, "roc_auc")),
    hasDiagonal: true,
  };
  const precisionRecall = {
    title: "Precision and recall",
    xTitle: "recall",
    yTitle: "precision",
    lines: sides.map((side) => curveLine(side, recall, precision, "average_precision")),
  };
  const calibration = {
    title: CALIBRATION_TITLES[view.curves.kind],
    xTitle: "stated probability",
    yTitle: "observed frequency",
    lines: sides.map(calibrationLine),
    hasDiagonal: true,
  };
  return [roc, precisionRecall, calibration].map((chart) => ({
    ...chart,
    xRange: [0, 1],
    yRange: [0, 1],
  }));
}

// The thresholds of the chosen class. Against the rest it has none until the reader sets one.
function questionThresholds(side) {
  const thresholds = thresholdsInUse(side, questionedClasses());
  return thresholds.length ? thresholds : [USUAL_THRESHOLD];
}

function thresholdRule(sides) {
  const words = new Set(sides.map((side) => thresholdWords(questionThresholds(side))));
  const inUse = [...words].join(" and ");
  if (state.curve === ALL_LABELS) return `All labels together, at ${inUse}.`;
  const name = view.classes[state.curve];
  return `At ${inUse}: a sample counts as ${name} when its probability of that is higher.`;
}

function curvesNote(sides) {
  const { kind, classes } = view.curves;
  const sentences = [thresholdRule(sides)];
  if (kind === "rest") sentences.push("The matrix above stays with the highest score.");
  if (countedFrame(sides[0]).title) sentences.push(`${capitalized(countedFrame(sides[0]).title)}.`);
  const total = view.classes.length + view.omitted;
  if (kind !== "binary" && classes.length < total) {
    sentences.push(
      `The page holds the curves of the ${amount(classes.length)} ${rankingWords()} of ${counted(total, view.words.class)}.`,
    );
  }
  return sentences.join(" ");
}

function drawCurves() {
  byId("curves").hidden = !view.curves;
  if (!view.curves) return;
  const grid = byId("curve-charts");
  const sides = shownSides().filter((side) => countedFrame(side).curves);
  if (!sides.length) {
    byId("curves-note").textContent =
      "The page holds no curves for this epoch or slice. Reset returns to those that it has.";
    refill(grid);
    return;
  }
  byId("curves-note").textContent = curvesNote(sides);
  const width = arrangeCharts(grid, isBinary() ? 3 : 4);
  const charts = curveCharts(sides).map((chart) => lineChart(chart, width));
  refill(grid, !isBinary() && operatingTable(sides), charts); // two classes have it by the matrix
}
