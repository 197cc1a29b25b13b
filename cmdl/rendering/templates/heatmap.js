// Draws one grid of cells on a canvas, and reports which cell the pointer or the keyboard is on.

// Blue against orange, as in the static pictures. A cell that got worse is notched as well.
const GOOD = [[227, 237, 246], [127, 176, 213], [29, 90, 146]];
const BAD = [[254, 227, 195], [245, 139, 51], [140, 45, 4]];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shade(scale, strength) {
  const at = 2 * strength;
  const from = Math.min(Math.floor(at), 1);
  return scale[from].map((low, channel) => low + (scale[from + 1][channel] - low) * (at - from));
}

class Heatmap {
  constructor(parent, size, onPoint, onChoose) {
    this.size = size;
    this.title = element("h3");
    this.canvas = element("canvas", { tabIndex: 0, role: "application" });
    this.legend = element("figcaption");
    this.cursor = [0, 0];
    parent.append(element("figure", {}, this.title, this.canvas, this.legend));

    const current = () => [this.grid.rows[this.cursor[0]], this.grid.columns[this.cursor[1]]];
    const point = (row, column) => {
      if (!this.grid.rows.length) return;
      const within = (at, list) => Math.max(0, Math.min(at, list.length - 1));
      this.cursor = [within(row, this.grid.rows), within(column, this.grid.columns)];
      this.outline();
      onPoint(...current());
    };
    const follow = (event) => {
      const box = this.canvas.getBoundingClientRect();
      const zoom = this.canvasWidth / box.width;
      const row = ((event.clientY - box.top) * zoom - this.top) / this.cellHeight;
      const column = ((event.clientX - box.left) * zoom - this.left) / this.cellWidth;
      const inside = row >= 0 && column >= 0 && row < this.grid.rows.length && column < this.grid.columns.length;
      if (inside) point(Math.floor(row), Math.floor(column));
      return inside;
    };
    this.canvas.onmousemove = follow;
    this.canvas.onclick = (event) => follow(event) && onChoose(...current());
    this.canvas.onfocus = () => point(...this.cursor);
    this.canvas.onkeydown = (event) => {
      const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
      const stride = event.shiftKey ? 10 : 1;
      if (move) point(this.cursor[0] + stride * move[0], this.cursor[1] + stride * move[1]);
      else if (event.key !== "Enter" && event.key !== " ") return;
      else if (this.grid.rows.length) onChoose(...current());
      event.preventDefault();
    };
  }

  // grid: title, rows and columns (as class numbers), name functions, and cells with their values.
  draw(grid) {
    this.grid = grid;
    const { rows, columns } = grid;
    const pen = this.canvas.getContext("2d");
    const short = (text) => (text.length > 22 ? `${text.slice(0, 21)}…` : text);
    pen.font = "12px system-ui, sans-serif";
    const widest = (list, name) =>
      list.length > 64 ? 0 : Math.max(0, ...list.map((at) => pen.measureText(short(name(at))).width));

    this.left = 28 + widest(rows, grid.rowName);
    this.cellWidth = Math.min((this.size - this.left - 2) / Math.max(columns.length, 1), 120);
    this.cellHeight = grid.square ? this.cellWidth : Math.min(26, 1400 / Math.max(rows.length, 1));
    const upright = widest(columns, grid.columnName) < this.cellWidth - 2;
    this.top = 26 + (upright ? 12 : widest(columns, grid.columnName));
    this.canvasWidth = this.left + columns.length * this.cellWidth + 2;
    const height = this.top + rows.length * this.cellHeight + 2;
    const density = window.devicePixelRatio;
    Object.assign(this.canvas, { width: this.canvasWidth * density, height: height * density });
    this.canvas.style.width = `${this.canvasWidth}px`;
    this.canvas.ariaLabel = `${grid.title}. Use the arrow keys and Enter.`;
    this.title.textContent = grid.title;
    pen.scale(density, density);

    const write = (text, x, y, align, turned) => {
      pen.save();
      pen.translate(x, y);
      if (turned) pen.rotate(-Math.PI / 2);
      Object.assign(pen, { textAlign: align, textBaseline: "middle" });
      pen.fillText(text, 0, 0);
      pen.restore();
    };
    pen.font = "12px system-ui, sans-serif";
    pen.fillStyle = "#56606b";
    write(grid.square ? "True class" : "Label", 8, (this.top + height) / 2, "center", true);
    write(grid.square ? "Predicted class" : "Outcome", (this.left + this.canvasWidth) / 2, 8, "center");
    pen.fillStyle = "#1c2127";
    pen.font = `${Math.min(12, this.cellHeight)}px system-ui, sans-serif`;
    if (rows.length <= 64) {
      rows.forEach((row, at) =>
        write(short(grid.rowName(row)), this.left - 6, this.top + (at + 0.5) * this.cellHeight, "right"));
    }
    if (columns.length <= 64) {
      columns.forEach((column, at) => {
        const x = this.left + (at + 0.5) * this.cellWidth;
        write(short(grid.columnName(column)), x, this.top - (upright ? 10 : 5), upright ? "center" : "left", !upright);
      });
    }
    pen.strokeStyle = "#c5cbd2";
    pen.strokeRect(this.left, this.top, columns.length * this.cellWidth, rows.length * this.cellHeight);
    this.drawCells(pen, write);
    this.picture = pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
  }

  drawCells(pen, write) {
    const { rows, columns, cells, spell } = this.grid;
    const places = (list) => new Map(list.map((each, at) => [each, at]));
    const [rowAt, columnAt] = [places(rows), places(columns)];
    const shown = cells.filter((cell) => cell.value && rowAt.has(cell.row) && columnAt.has(cell.column));
    // Errors have a scale of their own. Where cells overlap, the largest are drawn last.
    shown.sort((a, b) => Math.abs(a.value) - Math.abs(b.value));
    const [mostBad, mostGood] = [false, true].map((good) => Math.abs(shown.findLast((cell) => cell.good === good)?.value ?? 0));
    const longest = shown.length > 2500 ? 99 : Math.max(1, ...shown.map((cell) => spell(cell.value).length));
    const font = Math.min(14, this.cellHeight * 0.55, (this.cellWidth * 1.3) / longest);
    pen.font = `${font}px system-ui, sans-serif`;
    for (const cell of shown) {
      const colour = shade(cell.good ? GOOD : BAD, Math.abs(cell.value) / (cell.good ? mostGood : mostBad));
      const x = this.left + columnAt.get(cell.column) * this.cellWidth;
      const y = this.top + rowAt.get(cell.row) * this.cellHeight;
      pen.fillStyle = `rgb(${colour})`;
      pen.fillRect(x, y, Math.max(this.cellWidth, 2), Math.max(this.cellHeight, 2));
      pen.fillStyle = 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2] < 125 ? "#fff" : "#000";
      if (font >= 7) write(spell(cell.value), x + this.cellWidth / 2, y + this.cellHeight / 2 + 1, "center");
      if (!cell.good && this.grid.signed && this.cellHeight > 8) pen.fill(new Path2D(`M${x} ${y}h6l-6 6z`));
    }
    const key = (scale, name, most) => {
      const swatch = element("span", { className: "swatch" });
      swatch.style.background = `linear-gradient(to right, ${scale.map((colour) => `rgb(${colour})`)})`;
      return [swatch, `${name}, up to ${spell(most).replace("+", "")}`];
    };
    const [good, bad] = this.grid.signed ? ["better", "worse (notched)"] : ["correct", "errors"];
    this.legend.replaceChildren(...key(GOOD, good, mostGood), ...key(BAD, bad, mostBad));
  }

  outline() {
    const pen = this.canvas.getContext("2d");
    pen.putImageData(this.picture, 0, 0);
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 2 });
    const [row, column] = this.cursor;
    pen.strokeRect(this.left + column * this.cellWidth, this.top + row * this.cellHeight, this.cellWidth, this.cellHeight);
  }
}
