// The controls. Each writes to the state when it is used, and is set from the state when drawn.

const ZOOM_LEVELS = [10, 20, 50, 100, 1000];

function listenToControls() {
  const on = (id, changeFor) => {
    byId(id).addEventListener("input", (event) => update(changeFor(event.target.value)));
  };
  on("split", (value) => stateForSplit(Number(value)));
  on("epoch", (value) => ({ stop: Number(value) }));
  on("slice", (value) => ({ slice: Number(value), stop: view.judged }));
  on("first-side", (value) => ({ pair: [Number(value), state.pair[1]] }));
  on("second-side", (value) => ({ pair: [state.pair[0], Number(value)] }));
  on("normalize", (normalize) => ({ normalize }));
  on("zoom", (value) => ({ zoom: Number(value), query: "" }));
  on("order", (order) => ({ order }));
  on("search", (query) => ({ query, selection: null, isSheetOpen: false }));
  on("curve", (value) => ({ curve: Number(value) }));
  on("threshold", thresholdChange);
  on("threshold-number", thresholdChange);
  byId("threshold-number").addEventListener("blur", drawThresholdControl);

  byId("reset").addEventListener("click", () =>
    update({ stop: view.judged, slice: WHOLE_SPLIT, thresholds: {} }),
  );
  byId("close").addEventListener("click", () => update({ isSheetOpen: false }));
}

// The way of looking carries over to another split, if that has the same classes.
function stateForSplit(split) {
  const opening = openingState(split);
  const next = data.views[split];
  const isAlike =
    JSON.stringify([next.classes, next.outcomes]) === JSON.stringify([view.classes, view.outcomes]);
  if (!isAlike) return opening;
  const { normalize, zoom, order, query, sort } = state;
  return { ...opening, normalize, zoom, order, query, sort };
}

function thresholdChange(text) {
  if (text === "") return {};
  const threshold = Math.round(clamp(Number(text), 0, 1) * THOUSANDTHS) / THOUSANDTHS;
  const others = state.curve === ALL_LABELS ? {} : state.thresholds;
  return { thresholds: { ...others, [state.curve]: threshold } };
}

function showControl(id, isShown) {
  byId(id).closest(".control").hidden = !isShown;
}

function drawControls() {
  const numbered = (names) => names.map((name, index) => [index, name]);
  offer(byId("split"), numbered(data.views.map((each) => each.name)), state.split);
  showControl("split", data.views.length > 1);
  offer(byId("slice"), [[WHOLE_SPLIT, "everything"], ...numbered(view.slices)], state.slice);
  showControl("slice", view.slices.length > 0);
  ["first-side", "second-side"].forEach((id, place) => {
    offer(byId(id), numbered(view.sides.map((side) => side.name)), state.pair[place]);
    showControl(id, view.sides.length > data.sidesShown);
  });
  drawEpochControl();
  drawThresholdControl();
  drawGridControls();

  const canMove = view.stops.length > 1 || view.slices.length > 0 || view.curves !== null;
  byId("reset").hidden = !canMove;
  byId("reset").disabled = isAsJudged() && !Object.keys(state.thresholds).length;
  byId("toolbar").hidden = !byId("toolbar").querySelector(".control:not([hidden])");
}

function drawEpochControl() {
  const epoch = view.stops[state.stop] ?? "as judged";
  const disabled = state.slice !== WHOLE_SPLIT;
  Object.assign(byId("epoch"), {
    max: view.stops.length - 1,
    value: state.stop,
    ariaValueText: epoch,
    disabled,
  });
  byId("epoch-number").textContent = epoch;
  byId("epoch-number").classList.toggle("wordy", view.stops.includes(null));
  showControl("epoch", view.stops.length > 1);
}

// The control sits in the toolbar if the matrix follows it, and otherwise beside the curves.
function drawThresholdControl() {
  showControl("threshold", view.curves !== null);
  if (!view.curves) return;
  const { kind, classes, opening } = view.curves;
  const home = byId(kind === "rest" ? "threshold-by-curves" : "threshold-in-toolbar");
  const control = byId("threshold").closest(".control");
  if (control.parentElement !== home) home.append(control);

  const choices = Array.from(classes.toSorted(), (position) => [position, view.classes[position]]);
  if (opening === ALL_LABELS) choices.unshift([ALL_LABELS, "all labels"]);
  offer(byId("curve"), choices, state.curve);
  byId("curve").hidden = kind === "binary";

  const side = shownSides().find((each) => countedFrame(each).curves);
  for (const input of [byId("threshold"), byId("threshold-number")]) {
    const isBeingTyped = input.type === "number" && input === document.activeElement;
    input.disabled = !side;
    if (!isBeingTyped) input.value = side ? questionThresholds(side)[0] : "";
  }
}

function drawGridControls() {
  const size = view.classes.length;
  const levels = ZOOM_LEVELS.filter((level) => level < size).map((level) => [
    level,
    `${amount(level)} ${rankingWords()}`,
  ]);
  if (size <= ZOOM_LEVELS.at(-1)) levels.push([size, `all ${amount(size)}`]);
  offer(byId("zoom"), levels, state.zoom);
  offer(byId("normalize"), Object.entries(normalizeWords()), state.normalize);
  const confused = view.outcomes ? "weakest first" : "confused together";
  offer(
    byId("order"),
    [
      ["given", "as given"],
      ["confused", confused],
    ],
    state.order,
  );
  if (byId("search").value !== state.query) byId("search").value = state.query;
  showControl("zoom", levels.length > 1);
  showControl("order", size > 2);
  showControl("search", size > 2);
}
