// The rates of each class. The table follows the epoch, the slice, the threshold and the search.

const MOST_SIDES_IN_TABLE = 4;
const RATE_TITLES = {
  f1: "F1",
  dice: "Dice",
  iou: "IoU",
  roc_auc: "ROC AUC",
  average_precision: "average precision",
};

function rateTitle(name) {
  return RATE_TITLES[name] ?? name;
}

// A column is {group, title, value, content}, where the last two are functions of a class.
function tableColumns() {
  const sides = view.sides.length <= MOST_SIDES_IN_TABLE ? view.sides : shownSides();
  const frames = sides.map((side) => currentFrame(side));
  const names = sides.map((side) => side.name);
  const rates = Object.keys(frames[0].rates).filter((name) =>
    frames.every((frame) => name in frame.rates),
  );
  const support = (frame, title, group) => ({
    group,
    title,
    value: (position) => frame.support[position],
    content: (position) => amount(frame.support[position]),
  });
  const supportTitle = view.weighted ? "weight" : "support";
  if (sides.length === 1) {
    return [...rates.map((name) => rateColumn(frames[0], name)), support(frames[0], supportTitle)];
  }

  const columns = rates.flatMap((name) => {
    const group = rateTitle(name);
    const ofSides = frames.map((frame, index) => ({
      group,
      title: names[index],
      value: (position) => frame.rates[name][position],
      content: (position) => rate(frame.rates[name][position]),
    }));
    return sides.length === 2 ? [...ofSides, ...changeColumns(ofSides, name)] : ofSides;
  });
  if (sides.every((side) => haveSameTruth(sides[0], side)))
    return [...columns, support(frames[0], supportTitle)];
  return [...columns, ...frames.map((frame, index) => support(frame, names[index], supportTitle))];
}

function rateColumn(frame, name) {
  const value = (position) => frame.rates[name][position];
  const content = (position) => {
    const [low, high] = (frame.intervals?.[name] ?? [[], []]).map((ends) => ends[position]);
    const interval =
      Number.isFinite(low) && html("span", { class: "interval" }, `${rate(low)} to ${rate(high)}`);
    const bar = html("span", { class: "meter", style: `--share: ${value(position) || 0}` });
    return [bar, html("span", { class: "value" }, rate(value(position))), interval];
  };
  return { title: rateTitle(name), value, content };
}

function changeColumns([first, second], name) {
  const value = (position) => second.value(position) - first.value(position);
  const content = (position) => signed(value(position), rate);
  const columns = [{ group: first.group, title: "change", value, content }];
  if (name === "recall" && view.p && isAsJudged()) {
    const p = (position) => view.p[position];
    columns.push({
      group: first.group,
      title: "corrected p",
      value: p,
      content: (position) => pValue(p(position)),
    });
  }
  return columns;
}

function columnKey({ group, title }) {
  return JSON.stringify([group, title]);
}

function sortedClasses(columns) {
  let positions = state.order === "confused" ? [...view.ranked] : range(view.classes.length);
  if (state.query.trim()) positions = matchingClasses();
  positions = positions.filter((position) => position < view.listed);

  const column = columns.find((each) => columnKey(each) === state.sort?.column);
  if (!column) return positions;
  const compare = column.compare ?? ((first, second) => column.value(first) - column.value(second));
  const isUndefined = (position) => Number(Number.isNaN(column.value(position)));
  return positions.sort(
    (first, second) =>
      isUndefined(first) - isUndefined(second) || state.sort.sign * compare(first, second),
  );
}

function nameColumn() {
  const collator = new Intl.Collator("en", { numeric: true });
  const value = (position) => view.classes[position];
  const compare = (first, second) => collator.compare(value(first), value(second));
  return { title: view.words.class[0], value, compare };
}

function tableHead(columns) {
  const sortable = columns.map((column, index) => {
    const sign = state.sort?.column === columnKey(column) ? state.sort.sign : 0;
    const click = () => update({ sort: { column: columnKey(column), sign: -sign || 1 } });
    const button = html(
      "button",
      { class: "link", "data-key": `sort-${index}`, click },
      column.title,
    );
    const direction = sign !== 0 && (sign > 0 ? "ascending" : "descending");
    return html("th", { scope: "col", "aria-sort": direction }, button);
  });
  if (!columns.some((column) => column.group)) return html("thead", {}, html("tr", {}, sortable));

  const groups = [];
  for (const { group } of columns) {
    if (groups.length && groups.at(-1).name === group) groups.at(-1).span++;
    else groups.push({ name: group, span: 1 });
  }
  const headings = groups.map(({ name, span }) =>
    html(name ? "th" : "td", { colspan: span }, name),
  );
  return html("thead", {}, html("tr", { class: "groups" }, headings), html("tr", {}, sortable));
}

function drawClassTable() {
  const columns = [nameColumn(), ...tableColumns()];
  const positions = sortedClasses(columns);
  const shown = positions.slice(0, state.tableRows);
  const rows = shown.map((position) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, view.classes[position]),
      columns.slice(1).map((column) => html("td", {}, column.content(position))),
    ),
  );

  const click = () => update({ tableRows: 4 * state.tableRows });
  const more =
    shown.length < positions.length &&
    html(
      "p",
      { class: "note" },
      `Showing ${amount(shown.length)} of ${amount(positions.length)}. `,
      html("button", { "data-key": "more", click }, "Show more"),
    );
  const holder = byId("class-table");
  holder.classList.toggle("single", view.sides.length === 1);
  refill(holder, html("table", {}, tableHead(columns), html("tbody", {}, rows)));
  refill(byId("class-more"), more);
  byId("classes-title").textContent = `By ${view.words.class[0]}`;
  byId("classes-note").textContent = classTableNote();
}

function classTableNote() {
  const sides = shownSides();
  const captions = sides.map(frameCaption);
  let note = captions[0];
  if (new Set(captions).size > 1)
    note = sides.map((side, index) => `${side.name}: ${captions[index]}`).join("; ");
  else note &&= capitalized(note);
  const sentences = [note];
  if (sides.length === 1 && currentFrame(sides[0]).intervals)
    sentences.push("Beside a rate is its 95% interval");
  if (view.omitted)
    sentences.push(
      `The page leaves out ${amount(view.omitted)} ${view.words.class[1]} with fewer errors`,
    );
  return sentences
    .filter(Boolean)
    .map((sentence) => `${sentence}.`)
    .join(" ");
}
