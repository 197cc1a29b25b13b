// Counts at any threshold, from a frame's histograms of scores.
//
// A histogram's entries ascend by score. Each has its score rounded up to thousandths, so a
// threshold in thousandths splits them exactly. The counts at a threshold are a table with a row
// for a true no and a true yes, and columns for no, yes and unanswered.

const THOUSANDTHS = 1000;

// The threshold that the reader has set for a class, or null.
function movedThreshold(position) {
  return state.thresholds[position] ?? state.thresholds[ALL_LABELS] ?? null;
}

// The lowest and the highest threshold that a frame's runs counted a class at, if they had any.
function countedThresholds(frame, position) {
  if (!frame.thresholds) return [];
  return [...frame.thresholds.subarray(2 * position, 2 * position + 2)];
}

// One class against the rest has a table of its own, and leaves the matrix of all classes alone.
function movesMatrix() {
  return view.curves?.kind !== "rest" && Object.keys(state.thresholds).length > 0;
}

function histogramOf(frame, position) {
  const curves = frame.curves;
  if (!curves || !view.curves.classes.includes(position)) return null;
  const index = view.curves.classes.indexOf(position);
  const entries = (column) => column.subarray(curves.starts[index], curves.starts[index + 1]);
  return {
    scores: entries(curves.scores),
    no: entries(curves.no),
    yes: entries(curves.yes),
    unanswered: curves.unanswered.subarray(2 * index, 2 * index + 2),
  };
}

function countsAt(histogram, threshold) {
  const cut = Math.round(threshold * THOUSANDTHS);
  const counts = [
    [0, 0, histogram.unanswered[0]],
    [0, 0, histogram.unanswered[1]],
  ];
  histogram.scores.forEach((score, entry) => {
    const answer = Number(score > cut);
    counts[0][answer] += histogram.no[entry];
    counts[1][answer] += histogram.yes[entry];
  });
  return counts;
}

// In multilabel an unanswered label counts as the wrong answer. Elsewhere it is no answer at all.
function outcomesOf(counts, positive = 1) {
  const negative = 1 - positive;
  const positives = sum(counts[positive]);
  const negatives = sum(counts[negative]);
  const tp = counts[positive][positive];
  const fn = counts[positive][negative] + counts[positive][2];
  const fp = counts[negative][positive] + (view.outcomes ? counts[negative][2] : 0);
  return { tp, fn, fp, tn: counts[negative][negative], positives, negatives };
}

function ratesOf({ tp, fn, fp, tn, positives, negatives }) {
  return {
    precision: tp / (tp + fp),
    recall: tp / positives,
    specificity: tn / negatives,
    f1: (2 * tp) / (2 * tp + fp + fn),
    dice: (2 * tp) / (2 * tp + fp + fn),
    iou: tp / (tp + fp + fn),
    accuracy: (tp + tn) / (positives + negatives),
  };
}

// The summed cost of some counts. An unanswered sample costs the most that its class can.
function costOf(side, position, counts) {
  const start = side.costs.length > 4 ? 4 * position : 0;
  return sum(
    counts.map(([no, yes, unanswered], truth) => {
      const [ofNo, ofYes] = side.costs.subarray(start + 2 * truth);
      return no * ofNo + yes * ofYes + unanswered * Math.max(ofNo, ofYes);
    }),
  );
}

// A side's counts at a stop of the epoch slider, and at the thresholds that are set.
function currentFrame(side, stop = state.stop) {
  const frame = countedFrame(side, stop);
  if (!movesMatrix() || !frame.curves) return frame;
  const setting = JSON.stringify(state.thresholds);
  if (frame.moved?.setting !== setting) {
    const counts = view.outcomes ? movedLabels(frame) : movedClasses(frame);
    frame.moved = {
      ...counts,
      setting,
      support: frame.support,
      original: frame,
    };
  }
  return frame.moved;
}

function movedClasses(frame) {
  const counts = countsAt(histogramOf(frame, 1), movedThreshold(1));
  const rates = copyOfRates(frame);
  for (const position of [0, 1]) setRates(rates, position, outcomesOf(counts, position));
  return { rows: [0, 0, 0, 1, 1, 1], columns: [0, 1, 2, 0, 1, 2], counts: counts.flat(), rates };
}

function movedLabels(frame) {
  const moved = { rows: [], columns: [], counts: [], rates: copyOfRates(frame) };
  for (const label of view.classes.keys()) {
    let counts = range(4).map((column) => countAt(frame, label, column));
    const histogram = movedThreshold(label) !== null && histogramOf(frame, label);
    if (histogram) {
      const outcomes = outcomesOf(countsAt(histogram, movedThreshold(label)));
      counts = [outcomes.tp, outcomes.fn, outcomes.fp, outcomes.tn];
      setRates(moved.rates, label, outcomes);
    }
    moved.rows.push(label, label, label, label);
    moved.columns.push(...range(4));
    moved.counts.push(...counts);
  }
  return moved;
}

function copyOfRates(frame) {
  const copies = Object.entries(frame.rates).map(([name, values]) => [name, values.slice()]);
  return Object.fromEntries(copies);
}

// Areas under curves are not among these rates, and stay as they are.
function setRates(rates, position, outcomes) {
  for (const [name, value] of Object.entries(ratesOf(outcomes))) {
    if (name in rates) rates[name][position] = value;
  }
}

// The thresholds that some classes of a side are shown at, from the lowest up.
function thresholdsInUse(side, positions) {
  const frame = countedFrame(side);
  const thresholds = positions.flatMap((position) => {
    const moved = movedThreshold(position);
    if (moved !== null && histogramOf(frame, position)) return moved;
    return countedThresholds(frame, position);
  });
  return [...new Set(thresholds)].sort((first, second) => first - second);
}

function thresholdWords(thresholds) {
  const [lowest, highest] = [0, -1].map((end) => Number(thresholds.at(end).toPrecision(6)));
  if (thresholds.length === 1) return `threshold ${lowest}`;
  return `thresholds from ${lowest} to ${highest}`;
}

// What cut the scores behind a side's matrix, or null where the highest score wins.
function matrixThresholdWords(side) {
  if (!view.outcomes && !isBinary()) return null;
  const thresholds = thresholdsInUse(side, isBinary() ? [1] : range(view.classes.length));
  return thresholds.length ? thresholdWords(thresholds) : null;
}
