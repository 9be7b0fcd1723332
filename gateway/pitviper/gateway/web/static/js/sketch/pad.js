// The sketch pad. Every change, clearing included, can be undone.

import { Button, Check, IconButton } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { html, useLayoutEffect, useRef, useState } from "../parts/html.js";
import { FIGURES, SIDE, paint } from "./drawing.js";

const TOOLS = [
  ["brush", "brush", "Brush"],
  ["line", "slash", "Line"],
  ["rectangle", "square", "Rectangle"],
  ["ellipse", "circle", "Ellipse"],
  ["triangle", "triangle", "Triangle"],
  ["star", "star", "Star"],
  ["ground", "paint-bucket", "Background"],
  ["eraser", "eraser", "Eraser"],
];
const COLOURS = Object.entries({
  Black: "#111111", Grey: "#8a8f98", White: "#ffffff", Brown: "#8a5a2b", Red: "#dd2e2e", Orange: "#f58a1f",
  Yellow: "#fad22e", Green: "#3fa23f", "Sky blue": "#6cb8f0", Blue: "#1f56c9", Purple: "#8746c2", Pink: "#f282b4",
});
// A brush stroke keeps no points closer than this, so that its link stays short.
const LEAST_STEP = 4;

function pointOf(event) {
  const { left, top, width } = event.currentTarget.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top].map((pixels) => Math.round((pixels * SIDE) / width));
}

function extended(shape, [x, y], isEven) {
  const { tool, points } = shape;
  if (tool === "brush" || tool === "eraser") {
    const step = Math.hypot(x - points.at(-2), y - points.at(-1));
    return step < LEAST_STEP ? shape : { ...shape, points: [...points, x, y] };
  }
  const [left, top] = points;
  const bottom = isEven && tool in FIGURES ? top + Math.sign(y - top) * Math.abs(x - left) : y;
  return { ...shape, points: [left, top, x, bottom] };
}

function Canvas({ shapes, pen, onShape }) {
  const canvas = useRef();
  const draft = useRef();
  const repaint = () => paint(canvas.current, draft.current ? [...shapes, draft.current] : shapes);
  useLayoutEffect(repaint, [shapes]);
  const started = (event) => {
    if (event.button || !event.isPrimary) return;
    canvas.current.setPointerCapture(event.pointerId);
    draft.current = { ...pen, points: pointOf(event) };
    repaint();
  };
  const moved = (event) => {
    if (!draft.current || !event.isPrimary) return;
    draft.current = extended(draft.current, pointOf(event), event.shiftKey);
    repaint();
  };
  const ended = () => {
    const shape = draft.current;
    draft.current = null;
    if (shape && !(shape.tool in FIGURES && shape.points.length < 4)) onShape(shape);
  };
  return html`
    <canvas ref=${canvas} width=${2 * SIDE} height=${2 * SIDE} role="img" aria-label="Your sketch"
      onPointerDown=${started} onPointerMove=${moved} onLostPointerCapture=${ended} />`;
}

export function SketchPad({ shapes: first = [], onDone, onClose }) {
  const [{ versions, at }, setHistory] = useState({ versions: [first], at: 0 });
  const [tool, setTool] = useState("brush");
  const [colour, setColour] = useState(COLOURS[0][1]);
  const [size, setSize] = useState(16);
  const [isFilled, setFilled] = useState(true);
  const shapes = versions[at];
  const change = (next) => setHistory({ versions: [...versions.slice(0, at + 1), next], at: at + 1 });
  const step = (by) => versions[at + by] && setHistory({ versions, at: at + by });
  const pressed = (event) => {
    const by = { z: event.shiftKey ? 1 : -1, y: 1 }[event.key.toLowerCase()];
    if (!by || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    step(by);
  };
  const pen = { tool, colour, size: tool in FIGURES && isFilled ? 0 : size };
  return html`
    <${Dialog} title="Draw what you are looking for" kind="sketch" holdsWork onClose=${onClose} onKeyDown=${pressed}
      tabindex="-1">
      <div class="pad">
        <${Canvas} shapes=${shapes} pen=${pen} onShape=${(shape) => change([...shapes, shape])} />
        <div class="pens">
          <div class="tools" role="group" aria-label="Tool">
            ${TOOLS.map(([name, icon, label]) => html`
              <${IconButton} icon=${icon} label=${label} pressed=${tool === name} onClick=${() => setTool(name)} />`)}
          </div>
          <div class="colours" role="group" aria-label="Colour">
            ${COLOURS.map(([name, value]) => html`
              <button type="button" aria-label=${name} title=${name} aria-pressed=${colour === value}
                style=${{ background: value }} onClick=${() => setColour(value)} />`)}
          </div>
          <label class="inline">Any colour
            <input type="color" value=${colour} onInput=${(event) => setColour(event.target.value)} />
          </label>
          <label class="inline">Line
            <input type="range" min="2" max="80" value=${size}
              onInput=${(event) => setSize(event.target.valueAsNumber)} />
          </label>
          <${Check} label="Fill shapes" checked=${isFilled} onToggle=${setFilled} />
          <small>Colours, shapes and their layout count. Where they lie on the page does not. Hold Shift for circles and squares.</small>
        </div>
      </div>
      <footer>
        <${IconButton} icon="undo-2" label="Undo" shortcut="Ctrl+Z" aria-disabled=${at === 0}
          onClick=${() => step(-1)} />
        <${IconButton} icon="redo-2" label="Redo" shortcut="Ctrl+Y" aria-disabled=${!versions[at + 1]}
          onClick=${() => step(1)} />
        <${IconButton} icon="trash" label="Clear" aria-disabled=${!shapes.length}
          onClick=${() => shapes.length && change([])} />
        <span class="spacer" />
        <${Button} kind="primary" icon="search" disabled=${!shapes.length} onClick=${() => onDone(shapes)}>Search<//>
      </footer>
    <//>`;
}
