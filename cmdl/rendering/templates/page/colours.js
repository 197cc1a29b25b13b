// Colour scales. The colours themselves are in the style sheet, which follows the theme.

const SHADES = 32;

// Colour follows the square root, so that small counts stay visible beside the largest.
function strengthOf(value, most) {
  return Math.round(SHADES * Math.sqrt(Math.abs(value) / most)) / SHADES;
}

// `kind` is "good" or "bad", and `strength` runs from 0 to 1.
function shade(kind, strength) {
  const [from, to] = strength < 0.5 ? ["faint", "middle"] : ["middle", "full"];
  const progress = strength < 0.5 ? 2 * strength : 2 * strength - 1;
  return `color-mix(in oklab, var(--${kind}-${to}) ${100 * progress}%, var(--${kind}-${from}))`;
}

function inkClass(strength) {
  return strength > 0.68 ? "on-full" : "on-faint";
}

// The bar's middle is a quarter of its end, by the square root.
function colourBar(kind, name, most, [spell, spellBriefly]) {
  if (!most) return null;
  const end = spell(most).length > 5 ? spellBriefly(most) : spell(most);
  const ticks = ["0", spellBriefly(most / 4), end].map((text) => html("span", {}, text));
  const bar = html("span", { class: `bar ${kind}` }, ticks);
  return html("span", { class: "colour-key" }, name, bar);
}

function lineColour(index) {
  return `var(--line-${index % 8})`;
}
