// Makes the class tables sortable, and filters them by the search.

for (const table of document.querySelectorAll("#classes table")) {
  const body = table.tBodies[0];
  const headers = [...table.tHead.rows[0].cells];
  const names = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, at) => {
    const onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = [...body.rows].map((row) => {
        const text = row.cells[at].textContent;
        return { row, text, value: parseFloat(text.replace(/^[[<]|,(?=\d)/g, "")) };
      });
      // A dash is undefined, and goes last either way.
      const byValue = (a, b) => isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value);
      keyed.sort(at ? byValue : (a, b) => sign * names.compare(a.text, b.text));
      body.append(...keyed.map((each) => each.row));
    };
    header.replaceChildren(element("button", { textContent: header.textContent, onclick }));
  });
  byId("search").addEventListener("input", (event) => {
    const query = event.target.value.trim().toLowerCase();
    for (const row of body.rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(query);
  });
}
