// The panel beside the heatmaps, which shows the chosen cell or list of samples.

function drawInspector(selection) {
  const buttons = view.lists.map((list, index) => {
    const attributes = {
      "data-key": `list-${index}`,
      "aria-pressed": String(selection.list === index),
      click: () => update({ selection: { list: index }, isSheetOpen: true }),
    };
    return html("button", attributes, `${list.title} (${amount(list.total)})`);
  });
  refill(byId("lists"), buttons);
  byId("inspector").classList.toggle("open", state.isSheetOpen);

  const list = view.lists[selection.list];
  byId("samples-title").textContent = list?.title ?? cellName(selection.row, selection.column);
  const notes = view.inputNotes.map((note) => html("p", { class: "note" }, note));
  refill(byId("samples"), list ? listContent(list) : sidesOfCell(selection), notes);
}

// Each side's count and samples. The side that was clicked comes first.
function sidesOfCell({ side: clicked, row, column }) {
  const isClicked = (side) => Number(side === view.sides[clicked]);
  const sides = shownSides().toSorted((first, second) => isClicked(second) - isClicked(first));
  return sides.map((side) => {
    const frame = currentFrame(side);
    const name = view.sides.length > 1 && html("b", {}, `${side.name}: `);
    const readout = html("p", { class: "readout" }, name, describeCell(frame, row, column));
    return html("div", { class: "side" }, readout, cellContent(frame, row, column));
  });
}

// Lists that deserve a section of their own, such as the worst images.
function drawGalleries() {
  const sections = view.galleries.map((list) => {
    const [note, ...cards] = listContent(list);
    const heading = html("h2", {}, `${list.title} (${amount(list.total)})`);
    return html(
      "section",
      { class: "gallery" },
      heading,
      note,
      html("div", { tabindex: 0 }, cards),
    );
  });
  refill(byId("galleries"), sections);
}
