// Making elements. Text only ever enters as text nodes or attributes, never as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function byId(id) {
  return document.getElementById(id);
}

function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

// A function is a listener for the event of its name. False and null are left out.
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (isPresent(value)) {
      element.setAttribute(name, value);
    }
  }
  element.append(...children.flat().filter(isPresent));
  return element;
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

// Replace an element's children. If the focus was on one with a `data-key`, its successor gets it.
function refill(parent, ...children) {
  const focusedKey = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.flat().filter(isPresent));
  if (focusedKey) {
    parent.querySelector(`[data-key="${focusedKey}"]`)?.focus({ preventScroll: true });
  }
}

// Give a select these [value, text] pairs. It is left alone if it has them, as it may be open.
function offer(select, choices, chosen) {
  const listing = JSON.stringify(choices);
  if (select.listing !== listing) {
    select.listing = listing;
    select.replaceChildren(...choices.map(([value, text]) => html("option", { value }, text)));
  }
  select.value = chosen;
}

function table(header, rows) {
  const headings = header.map((text) => html("th", { scope: "col" }, text));
  const body = rows.map(([name, ...cells]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      cells.map((cell) => html("td", {}, cell)),
    ),
  );
  const whole = html(
    "table",
    {},
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, body),
  );
  return html("div", { class: "scrolls" }, whole);
}

// The tooltip floats above the page, so that nothing moves under the pointer.
function showTooltip(event, lines) {
  if (event.pointerType !== "mouse") return;
  const tooltip = byId("tooltip");
  refill(
    tooltip,
    lines.map((line) => html("div", {}, line)),
  );
  tooltip.hidden = false;
  const left = Math.min(event.clientX + 14, document.body.clientWidth - tooltip.offsetWidth - 4);
  const top = Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4);
  tooltip.style.translate = `${left}px ${top}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

function isNarrowScreen() {
  return matchMedia("(max-width: 800px)").matches;
}
