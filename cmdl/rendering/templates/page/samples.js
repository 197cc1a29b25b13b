// Samples as cards, each with its picture or text if the page holds it.

// A sample is {name, caption, input}, where `input` is its position among the user's inputs.
function sampleCard({ name, caption, input }) {
  const shown = view.inputs[input] ?? {};
  return html(
    "li",
    { class: shown.text === undefined ? "card" : "card wide" },
    shown.image && html("img", { src: shown.image, alt: `Sample ${name}` }),
    html("span", { class: "name" }, name),
    caption && html("span", { class: "caption" }, caption),
    shown.text !== undefined && html("span", { class: "text" }, shown.text),
  );
}

function sampleCards(samples) {
  if (!samples.length) return [];
  const missing = samples.filter(({ input }) => input >= 0 && !(input in view.inputs)).length;
  const note = `To keep the page small, ${amount(missing)} of these come without their input.`;
  return [
    missing > 0 && html("p", { class: "note" }, note),
    html("ol", { class: "cards" }, samples.map(sampleCard)),
  ];
}

// Samples without ids are named by their row.
function sampleName(name) {
  return typeof name === "number" ? `#${name}` : name;
}

// A named list, such as the samples that one model fixed.
function listContent(list) {
  const samples = Array.from(list.names, (name, entry) => ({
    name: sampleName(name),
    caption: list.captions[entry],
    input: list.inputs[entry],
  }));
  let extent = "";
  if (samples.length < list.total) {
    extent = ` These are the first ${amount(samples.length)} of ${amount(list.total)}. In Python, ${list.call} has all.`;
  }
  return [html("p", { class: "note" }, list.note + extent), ...sampleCards(samples)];
}

// What the page holds of one cell: its samples, and how many there are in all.
function heldSamples(frame, row, column) {
  const held = frame.samples;
  const index = held.cells.indexOf(cellKey(row, column));
  if (index < 0) return { samples: [], total: null };
  const samples = range(held.starts[index + 1] - held.starts[index]).map((offset) => {
    const entry = held.starts[index] + offset;
    const value = held.values[entry];
    let caption = Number.isNaN(value) ? null : rate(value);
    if (held.grouped) caption = amount(value);
    return { name: sampleName(held.names[entry]), caption, value, input: held.inputs[entry] };
  });
  return { samples, total: held.totals[index] };
}

function cellContent(frame, row, column) {
  const note = (text) => html("p", { class: "note" }, text);
  const held = (frame.original ?? frame).samples;
  if (!countAt(frame, row, column)) return [];
  if (typeof held === "string") return [note(held)];
  if (frame.original) return movedCellContent(frame.original, row, column);

  const { samples, total } = heldSamples(frame, row, column);
  const source = held.source ? ` of ${held.source}` : "";
  if (!samples.length && held.source) return [note(`The page holds no such sample${source}.`)];
  if (!samples.length) return [note("These samples were left off to keep the page small.")];

  const unit = held.grouped ? ["input", "inputs"] : ["sample", "samples"];
  let order = ", most confident first";
  if (held.grouped) order = `, by how many ${view.words.sample[1]} of this cell each has`;
  if (samples.every(({ caption }) => caption === null)) order = "";
  const extent = `Listing ${amount(samples.length)} of ${counted(total, unit)}${source}${order}.`;
  return [note(extent), ...sampleCards(samples)];
}

// At another threshold, each sample that the page holds goes by its own score.
function movedCellContent(frame, row, column) {
  const threshold = movedThreshold(view.outcomes ? row : 1);
  if (threshold === null || (!view.outcomes && column === 2))
    return cellContent(frame, row, column);

  let [noColumn, yesColumn] = [0, 1];
  if (view.outcomes && column <= FALSE_NEGATIVE)
    [noColumn, yesColumn] = [FALSE_NEGATIVE, TRUE_POSITIVE];
  if (view.outcomes && column > FALSE_NEGATIVE)
    [noColumn, yesColumn] = [TRUE_NEGATIVE, FALSE_POSITIVE];
  const scored = (from, scoreOf) =>
    heldSamples(frame, row, from).samples.map((sample) => ({
      ...sample,
      score: scoreOf(sample.value),
      caption: `score ${rate(scoreOf(sample.value))}`,
    }));
  const held = [...scored(noColumn, (value) => 1 - value), ...scored(yesColumn, (value) => value)];

  // A stored score is rounded, so one at the very threshold could be on either side.
  const margin = ({ score }) => (column === yesColumn ? score - threshold : threshold - score);
  const samples = frame.samples.grouped ? [] : held.filter((sample) => margin(sample) > 1e-6);
  samples.sort((first, second) => margin(second) - margin(first));
  const note = `The page holds ${amount(samples.length)} of them. Reset the threshold for the usual list.`;
  return [html("p", { class: "note" }, note), ...sampleCards(samples)];
}
