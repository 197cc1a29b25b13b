// Joins the controls, the heatmaps and the list of samples.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const size = data.classes.length;
const everyClass = [...data.classes.keys()];
const epochs = [...new Set(data.views.flatMap((view) => [view.chosen, ...view.frames].map((frame) => frame.epoch)))];
epochs.sort((a, b) => a - b);
let epoch = null; // until the slider moves, each view shows the epoch that the verdict is about

const columnName = (at) => (data.outcomes ? data.outcomes[at] : data.classes[at] ?? "unanswered");
const isRight = (row, column) => (data.outcomes ? column % 3 === 0 : row === column);
const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${+(100 * share).toFixed(1)}%`);
const change = (share) => (share < 0 ? "−" : "+") + percent(Math.abs(share));
const cellName = (row, column) =>
  data.outcomes ? `${data.classes[row]}: ${columnName(column)}` : `True ${data.classes[row]}, predicted ${columnName(column)}`;

function frameOf(view) {
  if (epoch === null) return view.chosen;
  const frames = [view.chosen, ...view.frames].sort((a, b) => a.epoch - b.epoch);
  return frames.findLast((frame) => frame.epoch <= epoch) ?? frames[0];
}

// A frame's cells by "row,column", each with its count and its three shares.
function cellsOf(frame) {
  if (frame.indexed) return frame.indexed;
  const [rows, columns, counts] = frame.cells;
  const groupOf = (at) => (data.outcomes ? 2 * rows[at] + (columns[at] >> 1) : rows[at]);
  const [inRow, inColumn] = [new Float64Array(2 * size), new Float64Array(size + 4)];
  let total = 0;
  counts.forEach((count, at) => {
    inRow[groupOf(at)] += count;
    inColumn[columns[at]] += count;
    total += count;
  });
  frame.indexed = new Map(counts.map((count, at) => {
    const values = { count, row: count / inRow[groupOf(at)], column: count / inColumn[columns[at]], total: count / total };
    return [`${rows[at]},${columns[at]}`, { row: rows[at], column: columns[at], values }];
  }));
  return frame.indexed;
}

function visibleClasses() {
  const query = byId("search").value.trim().toLowerCase();
  const zoom = Number(byId("zoom").value);
  let chosen = new Set(zoom ? data.ranked.slice(0, zoom) : everyClass);
  if (query) {
    const matches = new Set(everyClass.filter((at) => data.classes[at].toLowerCase().includes(query)));
    chosen = new Set(matches);
    // What the matches are confused with comes along, the largest confusions first.
    const cells = data.outcomes ? [] : data.views.flatMap((view) => [...cellsOf(frameOf(view)).values()]);
    const related = cells.filter((cell) => cell.column < size && matches.has(cell.row) !== matches.has(cell.column));
    for (const cell of related.sort((a, b) => b.values.count - a.values.count)) {
      if (chosen.size < Math.max(zoom || 20, matches.size + 5)) chosen.add(cell.row).add(cell.column);
    }
  }
  return (byId("order").value === "confused" ? data.order : everyClass).filter((at) => chosen.has(at));
}

function viewPanel(view) {
  return {
    grid(by) {
      const frame = frameOf(view);
      const cells = [...cellsOf(frame).values()].map(({ row, column, values }) => (
        { row, column, value: values[by], good: isRight(row, column) }));
      const title = epochs.length > 1 ? `${view.name}, epoch ${frame.epoch}` : view.name;
      return { title, cells, spell: by === "count" ? amount : percent };
    },
    describe(key) {
      const values = cellsOf(frameOf(view)).get(key)?.values;
      return values ? `${amount(values.count)} (${percent(values.row)} of the true class)` : "0";
    },
    views: [view],
  };
}

function differencePanel(a, b) {
  return {
    grid(by) {
      const [before, after] = [a, b].map((view) => cellsOf(frameOf(view)));
      const share = by === "count" ? "row" : by; // the runs may differ in size
      const cells = [...new Map([...before, ...after])].map(([key, { row, column }]) => {
        const value = (after.get(key)?.values[share] ?? 0) - (before.get(key)?.values[share] ?? 0);
        return { row, column, value, good: isRight(row, column) === value > 0 };
      });
      const unit = { row: "true class", column: "predicted class", total: "all" }[share];
      return { title: `Difference, in share of ${unit}`, cells, spell: (value) => change(value), signed: true };
    },
    describe: (key) => [a, b].map((view) => `${view.name} ${viewPanel(view).describe(key)}`).join(", "),
    views: [b, a],
  };
}

function showSamples(title, note, samples) {
  byId("samples-title").textContent = title;
  byId("samples-note").textContent = note;
  byId("samples").replaceChildren(...samples.map(([index, confidence, name, caption]) => {
    const input = data.inputs[index] ?? {};
    const item = element("li", { className: input.text ? "wide" : "" });
    if (input.image) item.append(element("img", { src: input.image, alt: `Sample ${name}` }));
    const lines = [caption, name, confidence?.toFixed(3), input.text].filter(Boolean);
    item.append(...lines.map((line) => element("span", { textContent: line })));
    return item;
  }));
}

function showCell(panel, row, column) {
  const key = `${row},${column}`;
  const view = panel.views.find((each) => cellsOf(frameOf(each)).has(key)) ?? panel.views[0];
  const frame = frameOf(view);
  const samples = frame.samples[key] ?? [];
  const count = cellsOf(frame).get(key)?.values.count ?? 0;
  let note = `${samples.length} of ${amount(count)}, most confident first`;
  if (!count) note = "no samples";
  else if (!frame.kept) note = `${amount(count)} samples. Listing them takes one run counted with keep_predictions=True`;
  else if (!samples.length) note = `${amount(count)} samples, left off to keep the page small. Use run.mistakes()`;
  showSamples(cellName(row, column), `${view.name}: ${note}.`, samples);
  listed = [panel, row, column];
}

let listed = null;
const panels = data.views.map(viewPanel);
if (panels.length === 2) panels.push(differencePanel(...data.views));
for (const panel of panels) {
  const point = (row, column) => {
    byId("readout").textContent = `${cellName(row, column)}: ${panel.describe(`${row},${column}`)}`;
  };
  const width = panels.length > 1 ? 470 : size > 20 ? 760 : 560;
  panel.heatmap = new Heatmap(byId("heatmaps"), width, point, (row, column) => showCell(panel, row, column));
}

function redraw() {
  const rows = visibleClasses();
  const unanswered = data.views.some((view) => frameOf(view).cells[1].includes(size));
  const columns = data.outcomes ? [...data.outcomes.keys()] : unanswered ? [...rows, size] : rows;
  for (const panel of panels) {
    const grid = panel.grid(byId("normalize").value);
    panel.heatmap.draw({ ...grid, rows, columns, square: !data.outcomes, rowName: (at) => data.classes[at], columnName });
  }
  byId("readout").textContent = rows.length ? "" : "No class matches the search.";
  byId("epoch-number").textContent = byId("epoch").ariaValueText = epochs[byId("epoch").value];
}

for (const [name, samples] of Object.entries(data.lists)) {
  const onclick = () => {
    showSamples(name, "The wrong answers, most confident first.", samples);
    listed = null;
  };
  byId("lists").append(element("button", { textContent: name, onclick }));
}
for (const id of ["normalize", "zoom", "order", "search"]) byId(id).addEventListener("input", redraw);
Object.assign(byId("epoch"), { max: epochs.length - 1, value: epochs.indexOf(data.views[0].chosen.epoch) });
byId("epoch").oninput = (event) => {
  epoch = epochs[event.target.value];
  redraw();
  if (listed) showCell(...listed);
};
byId("epochs").hidden = epochs.length < 2;
if (size > 30) {
  byId("zoom").value = "20";
  byId("order").value = "confused";
}
redraw();

const errors = [...cellsOf(data.views[0].chosen).values()].filter((cell) => !isRight(cell.row, cell.column));
if (errors.length) {
  const worst = errors.reduce((a, b) => (b.values.count > a.values.count ? b : a));
  showCell(panels[0], worst.row, worst.column);
}
