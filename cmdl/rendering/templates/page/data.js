// The page's data, and the state of its controls.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

function unpackArray(key, value) {
  if (typeof value?.base64 !== "string") return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) {
    bytes[index] = text.charCodeAt(index);
  }
  return new ARRAY_TYPES[value.dtype](bytes.buffer);
}

const data = {
  ...JSON.parse(byId("settings").textContent),
  views: JSON.parse(byId("views").textContent, unpackArray),
};

const WHOLE_SPLIT = -1; // in place of a slice
const ALL_LABELS = -1; // in place of the label that a threshold is for

// Everything on the page is drawn from this, the controls included, so they cannot disagree.
let state;
let view; // the split that is shown

function openingState(split) {
  const opened = data.views[split];
  const isLarge = opened.classes.length > (isNarrowScreen() ? 14 : data.wholeUpTo);
  const zoom = isNarrowScreen() ? 10 : data.opening;
  return {
    split,
    stop: opened.judged,
    slice: WHOLE_SPLIT,
    pair: [0, 1],
    normalize: "count",
    zoom: isLarge ? zoom : opened.classes.length,
    order: isLarge ? "confused" : "given",
    query: "",
    curve: opened.curves?.opening ?? null,
    thresholds: {}, // by class; one that is missing is as it was counted
    selection: null, // {side, row, column} or {list}; null is the largest confusion
    isSheetOpen: false, // on a narrow screen, the samples slide over the page
    sort: null, // {column, sign} of the class table
    tableRows: 50,
  };
}

function isBinary() {
  return view.positive !== null;
}

function shownSides() {
  if (view.sides.length <= data.sidesShown) return view.sides;
  return state.pair.map((index) => view.sides[index]);
}

// A side's counts at a stop of the epoch slider, with the threshold that they were counted at.
function countedFrame(side, stop = state.stop) {
  if (state.slice !== WHOLE_SPLIT) return side.slices[state.slice];
  return side.frames[side.stops[stop]];
}

// Whether the page shows the very counts that the verdict is about.
function isAsJudged() {
  return state.stop === view.judged && state.slice === WHOLE_SPLIT && !movesMatrix();
}
