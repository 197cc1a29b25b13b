// Short labels that still tell names apart, and never cut a character in half.

const GRAPHEMES = new Intl.Segmenter("en", { granularity: "grapheme" });
const RULER = document.createElement("canvas").getContext("2d");

function textWidth(text, fontSize) {
  RULER.font = `${fontSize}px system-ui, sans-serif`;
  return RULER.measureText(text).width;
}

// A label for each name, at most `room` pixels wide. It keeps what sets the name apart from the
// other classes, whether or not those are shown.
function shortLabels(names, room, fontSize) {
  const fits = (text) => textWidth(text, fontSize) <= room;
  const labels = names.map((name) => {
    if (fits(name)) return name;
    const others = view.classes.filter((other) => other !== name);
    const shared = largest(others.map((other) => sharedLength(name, other)));
    const letters = lettersOf(name);
    const firstOwn = lettersOf(name.slice(0, shared + 1)).length - 1;
    return longestThatFits((length) => abridged(letters, length, firstOwn), fits);
  });

  // Names that differ in several places can still collide. A number then tells them apart.
  return labels.map((label, index) => {
    if (labels.indexOf(label) === labels.lastIndexOf(label)) return label;
    const numbered = (length) => `${abridged(lettersOf(names[index]), length, 0)} (${index + 1})`;
    return longestThatFits(numbered, fits);
  });
}

function lettersOf(text) {
  return Array.from(GRAPHEMES.segment(text), (each) => each.segment);
}

function sharedLength(name, other) {
  let length = 0;
  while (length < name.length && name[length] === other[length]) length++;
  return length;
}

function longestThatFits(labelOfLength, fits) {
  let length = 60;
  while (length > 2 && !fits(labelOfLength(length))) length--;
  return labelOfLength(length);
}

// About `length` letters, among which is the one at `firstOwn`.
function abridged(letters, length, firstOwn) {
  if (letters.length <= length) return letters.join("");
  if (firstOwn < length - 1) return `${letters.slice(0, length - 1).join("")}…`;

  const headLength = Math.floor(length / 3);
  const tailLength = length - headLength - 1;
  const tailStart = Math.min(firstOwn - Math.floor(tailLength / 3), letters.length - tailLength);
  const tailEnd = tailStart + tailLength;
  const label = `${letters.slice(0, headLength).join("")}…${letters.slice(tailStart, tailEnd).join("")}`;
  return tailEnd < letters.length ? `${label}…` : label;
}
