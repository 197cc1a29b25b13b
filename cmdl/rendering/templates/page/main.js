// Starts the page, and draws it again whenever the state changes.

const NARROWEST = 200;

// Each part is drawn only when one of these fields of the state has changed.
const COUNTS = ["split", "stop", "slice", "pair"];
const PARTS = [
  [drawSplit, ["split"]],
  [drawGalleries, ["split"]],
  [
    drawExplorer,
    [...COUNTS, "thresholds", "normalize", "zoom", "order", "query", "selection", "isSheetOpen"],
  ],
  [drawClassTable, [...COUNTS, "thresholds", "order", "query", "sort", "tableRows"]],
  [drawHistory, COUNTS],
  [drawCurves, [...COUNTS, "thresholds", "curve"]],
];

function drawSplit() {
  for (const part of document.querySelectorAll("[data-split]")) {
    part.hidden = Number(part.dataset.split) !== state.split;
  }
}

function update(changes) {
  state = { ...state, ...changes };
  view = data.views[state.split];
  hideTooltip(); // the element under the pointer may be replaced, and then never says it was left
  drawControls();
  for (const [draw, fields] of PARTS) {
    if (fields.some((field) => field in changes)) draw();
  }
  if ("selection" in changes) byId("samples").scrollTop = 0;
}

// Back and Reload return to the same view. A page that was written anew starts afresh.
function rememberState() {
  history.replaceState({ checksum: data.checksum, state }, "");
}

function startingState() {
  if (history.state?.checksum === data.checksum) return history.state.state;
  return openingState(data.split);
}

// Only the width matters: a phone changes its height as it scrolls. A notebook's frame has no
// width until it is shown, and the page waits for that.
let drawnWidth = 0;

function drawForWidth() {
  const width = document.body.clientWidth;
  if (width === drawnWidth || width < NARROWEST) return;
  drawnWidth = width;
  update(state ?? startingState());
}

listenToControls();
drawForWidth();
new ResizeObserver(() => requestAnimationFrame(drawForWidth)).observe(document.body);
for (const type of ["change", "click", "keyup"]) addEventListener(type, rememberState);
addEventListener("pageshow", () => state && drawControls());
