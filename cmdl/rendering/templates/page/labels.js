// Short labels that still tell names apart, and never cut a character in half.

const GRAPHEMES = new Intl.Segmenter("en", { granularity: "grapheme" });
const RULER = document.createElement("canvas").getContext("2d");

function textWidth(text, fontSize) {
  RULER.font = `${fontSize}px system-ui, sans-serif`;
  return RULER.measureText(text).width;
}

// A label for each name, at most `room` pixels wide.
function shortLabels(names, room, fontSize) {
  const fits = (text) => textWidth(text, fontSize) <= room;
  const spellings = names.map((name) => Array.from(GRAPHEMES.segment(name), (each) => each.segment));
  const labels = names.map((name, index) => {
    if (fits(name)) return name;
    const others = spellings.filter((_, other) => other !== index);
    const shared = largest(others.map((other) => sharedStart(spellings[index], other)));
    return longestThatFits((length) => abridged(spellings[index], length, shared), fits);
  });

  // Names that differ in several places can still collide. A number then tells them apart.
  return labels.map((label, index) => {
    if (labels.indexOf(label) === labels.lastIndexOf(label)) return label;
    const numbered = (length) => `${abridged(spellings[index], length, 0)} (${index + 1})`;
    return longestThatFits(numbered, fits);
  });
}

function sharedStart(letters, others) {
  let length = 0;
  while (length < letters.length && letters[length] === others[length]) length++;
  return length;
}

function longestThatFits(labelOfLength, fits) {
  let length = 60;
  while (length > 2 && !fits(labelOfLength(length))) length--;
  return labelOfLength(length);
}

// About `length` letters, among which is the first that no other name has in that place.
function abridged(letters, length, shared) {
  if (letters.length <= length) return letters.join("");
  if (shared < length - 1) return `${letters.slice(0, length - 1).join("")}…`;

  const headLength = Math.floor(length / 3);
  const tailLength = length - headLength - 1;
  const tailStart = Math.min(shared - Math.floor(tailLength / 3), letters.length - tailLength);
  const tailEnd = tailStart + tailLength;
  const label = `${letters.slice(0, headLength).join("")}…${letters.slice(tailStart, tailEnd).join("")}`;
  return tailEnd < letters.length ? `${label}…` : label;
}
