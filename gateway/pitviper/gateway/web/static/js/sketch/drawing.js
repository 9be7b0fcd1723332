// A drawing is a list of shapes on a square. As text it is short enough for a link, and gives the same picture anywhere.

export const SIDE = 512;
const WHITE = "#ffffff";

const polygon = (corners) => (pen, x, y, width, height) => {
  for (const [across, down] of corners) pen.lineTo(x + across * width, y + down * height);
  pen.closePath();
};

const STAR = Array.from({ length: 10 }, (_, point) => {
  const [turn, radius] = [(point * Math.PI) / 5, point % 2 ? 0.21 : 0.526];
  return [0.5 + radius * Math.sin(turn), 0.553 - radius * 1.051 * Math.cos(turn)];
});

/** The tools whose shapes fill the box between two corners. */
export const FIGURES = {
  rectangle: (pen, ...box) => pen.rect(...box),
  ellipse: (pen, x, y, width, height) =>
    pen.ellipse(x + width / 2, y + height / 2, Math.abs(width / 2), Math.abs(height / 2), 0, 0, 2 * Math.PI),
  triangle: polygon([[0.5, 0], [1, 1], [0, 1]]),
  star: polygon(STAR),
};

/** A shape has a `tool`, a `colour`, the `size` of its line or 0 if it is filled, and `points` as x, y, x, y… */
export function paint(canvas, shapes) {
  const pen = canvas.getContext("2d");
  const ground = shapes.findLast((shape) => shape.tool === "ground")?.colour ?? WHITE;
  pen.setTransform(canvas.width / SIDE, 0, 0, canvas.height / SIDE, 0, 0);
  pen.fillStyle = ground;
  pen.fillRect(0, 0, SIDE, SIDE);
  pen.lineCap = pen.lineJoin = "round";
  for (const { tool, colour, size, points } of shapes.filter((shape) => shape.tool !== "ground")) {
    const [x, y, right, bottom] = points;
    pen.fillStyle = pen.strokeStyle = tool === "eraser" ? ground : colour;
    pen.lineWidth = size;
    pen.beginPath();
    if (Object.hasOwn(FIGURES, tool)) {
      FIGURES[tool](pen, x, y, right - x, bottom - y);
    } else {
      // A line of no length is not drawn, and a tap should leave a dot.
      pen.moveTo(x + 0.01, y);
      for (let at = 0; at < points.length; at += 2) pen.lineTo(points[at], points[at + 1]);
    }
    size ? pen.stroke() : pen.fill();
  }
}

export const written = (shapes) =>
  shapes.map(({ tool, colour, size, points }) => [tool, colour.slice(1), size, ...points].join()).join(";");

export const shapesIn = (text) =>
  text.split(";").map((shape) => {
    const [tool, colour, size, ...points] = shape.split(",");
    return { tool, colour: `#${colour}`, size: Number(size), points: points.map(Number) };
  });

export function pngOf(shapes) {
  const canvas = new OffscreenCanvas(SIDE, SIDE);
  paint(canvas, shapes);
  return canvas.convertToBlob();
}
