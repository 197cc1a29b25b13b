// The heatmaps, and the table of their largest errors.

const ERROR_ROW_HEIGHT = 28;
const TILE_GAP = 20;

function selectCell(side, row, column) {
  update({ selection: { side, row, column }, isSheetOpen: true });
}

function drawExplorer() {
  const grid = visibleGrid();
  const frames = shownSides().map((side) => currentFrame(side));
  const rows = new Set(grid.rows);
  const isSearched = (row, column) => rows.has(row) && (view.outcomes !== null || rows.has(column));
  const errors = state.query.trim() ? errorsOf(frames, isSearched) : errorsOf(frames);
  const selection = state.selection ?? openingSelection(errors, grid);

  const tiles = byId("tiles");
  byId("grid-note").textContent = [grid.note, scaleNote()].join(" ").trim();
  if (grid.rows.length) {
    const columns = tileColumns(grid, tiles.clientWidth);
    tiles.style.gridTemplateColumns = columns.map((width) => `${width}px`).join(" ");
    const layout = layOut(grid, columns[0]);
    const heatmaps = panelsOf(grid).map((panel, index) =>
      heatmap(panel, layout, selection, `heatmap-${index}`),
    );
    const room = { width: columns.at(-1), height: layout.bottom };
    refill(
      tiles,
      heatmaps,
      isBinary() ? operatingTable(shownSides()) : errorTable(errors, selection, room),
    );
  } else {
    refill(tiles);
  }
  drawInspector(selection);
}

function scaleNote() {
  const hasEpochs = view.stops.length > 1 && state.slice === WHOLE_SPLIT;
  const across = [view.sides.length > 1 && "for each side", hasEpochs && "in every epoch"];
  if (!across.some(Boolean)) return "";
  return `A colour means the same ${across.filter(Boolean).join(" and ")}.`;
}

function openingSelection(errors, grid) {
  const isShown = isInGrid(grid);
  const { row, column } = errors.find((cell) => isShown(cell.row, cell.column)) ?? {
    row: 0,
    column: 0,
  };
  return { side: view.sides.indexOf(shownSides()[0]), row, column };
}

// The widths of the columns of tiles. A heatmap of many classes takes the whole width.
function tileColumns(grid, width) {
  const isCrowded = !view.outcomes && grid.columns.length > 32;
  if (width < 680 || isCrowded) return [width];
  const room = width - TILE_GAP;
  const heatmapShare = shownSides().length === 1 ? 0.62 : 0.5;
  return [heatmapShare * room, (1 - heatmapShare) * room];
}

function errorTable(errors, selection, { width, height }) {
  const sides = shownSides();
  const listed = errors.slice(0, clamp(Math.floor(height / ERROR_ROW_HEIGHT), 8, 20));
  const heading = html("h3", {}, "Largest errors");
  if (!listed.length)
    return html("div", { id: "errors" }, heading, html("p", { class: "note" }, "There are none."));

  const involved = [
    ...new Set(listed.flatMap(({ row, column }) => [view.classes[row], columnName(column)])),
  ];
  const room = (width - 80 * sides.length - 50) / 2;
  const labels = shortLabels(involved, Math.max(room, 60), 13);
  const label = (name) => labels[involved.indexOf(name)];
  const rows = listed.map(({ row, column, counts }) => {
    const side = view.sides.indexOf(sides[counts.indexOf(largest(counts))]);
    const attributes = {
      class: "link",
      title: cellName(row, column),
      "data-key": `error-${row}-${column}`,
      "aria-pressed": String(row === selection.row && column === selection.column),
      click: () => selectCell(side, row, column),
    };
    const joint = view.outcomes ? ": " : " → ";
    const second = view.outcomes ? columnName(column) : label(columnName(column));
    const button = html(
      "button",
      attributes,
      html("bdi", {}, label(view.classes[row])),
      joint,
      html("bdi", {}, second),
    );
    return [button, ...counts.map(spellingsOf("count")[0])];
  });

  const sideNames = sides.map((side) => side.name);
  const header = [view.outcomes ? "label" : "true → predicted"];
  header.push(...(sides.length > 1 ? sideNames : [view.weighted ? "weight" : "count"]));
  const kinds = counted(errors.length, ["kind of error", "kinds of error"]);
  return html(
    "div",
    { id: "errors" },
    heading,
    html("p", { class: "note" }, `${listed.length} of ${kinds}`),
    table(header, rows),
  );
}
