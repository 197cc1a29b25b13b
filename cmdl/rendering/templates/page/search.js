// Which classes the heatmaps show.

const MOST_SEARCHED = 30; // so that every row of a search keeps its label

// The classes that match the search, the best first. A number finds only that number.
function matchingClasses() {
  const query = state.query.trim().toLowerCase();
  const asNumber = new RegExp(`(?<!\\d)${query.replace(/\D/g, "")}(?!\\d)`);
  const isNumber = /^\d+$/.test(query);
  const exact = [];
  const whole = [];
  const partial = [];
  for (const position of view.ranked) {
    const name = view.classes[position].toLowerCase();
    if (name === query) exact.push(position);
    else if (isNumber && asNumber.test(name)) whole.push(position);
    else if (name.includes(query)) partial.push(position);
  }
  const best = [...exact, ...whole];
  if (isNumber && best.length) return best;
  return [...best, ...partial];
}

// The best matches, and then the classes that they are most often confused with.
function searchedClasses(matches) {
  const room = isNarrowScreen() ? 12 : Math.min(Math.max(state.zoom, 20), MOST_SEARCHED);
  if (view.outcomes) return new Set(matches.slice(0, MOST_SEARCHED));

  const found = new Set(matches.slice(0, Math.ceil(0.7 * room)));
  const chosen = new Set(found);
  const frames = shownSides().map((side) => currentFrame(side));
  const touchesMatch = (row, column) => found.has(row) || found.has(column);
  for (const { row, column } of errorsOf(frames, touchesMatch)) {
    if (chosen.size < room && column < view.classes.length) chosen.add(row).add(column);
  }
  return chosen;
}

// The rows and columns of the heatmaps, and a sentence on what they leave out.
function visibleGrid() {
  const isSearch = state.query.trim() !== "";
  const matches = isSearch ? matchingClasses() : [];
  const chosen = isSearch ? searchedClasses(matches) : new Set(view.ranked.slice(0, state.zoom));
  const order = state.order === "confused" ? [...view.order] : range(view.classes.length);
  const rows = order.filter((position) => chosen.has(position));
  const note = isSearch ? searchNote(matches, chosen) : zoomNote(rows.length);

  if (view.outcomes) return { rows, columns: range(view.outcomes.length), note };
  const unanswered = view.unanswered && rows.length ? [view.classes.length] : [];
  return { rows, columns: [...rows, ...unanswered], note };
}

function searchNote(matches, chosen) {
  const [singular, plural] = view.words.class;
  const amongHeld = view.omitted ? ` among the ${amount(view.classes.length)} on this page` : "";
  if (!matches.length) return `No ${singular} matches the search${amongHeld}.`;
  const shown = matches.filter((position) => chosen.has(position)).length;
  const company = chosen.size > shown ? `, with the ${plural} most confused with them` : "";
  return `Showing ${amount(shown)} of ${counted(matches.length, ["match", "matches"])}${amongHeld}${company}.`;
}

function zoomNote(shown) {
  const total = view.classes.length + view.omitted;
  if (shown === total) return "";
  return `Showing the ${amount(shown)} ${rankingWords()} of ${counted(total, view.words.class)}.`;
}

function rankingWords() {
  return view.outcomes ? "weakest" : "most confused";
}
