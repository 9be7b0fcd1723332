// Choosing a part of a picture. A region is in shares of the picture, and always lies inside it.

import { Button } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { clamp, placed } from "../parts/format.js";
import { html, useRef, useState } from "../parts/html.js";
import { Stage } from "../parts/stage.js";

const LEAST = 0.02;
const STEP = 0.02;
const MIDDLE = { left: 0.2, top: 0.2, width: 0.6, height: 0.6 };
const CORNERS = [[0, 0], [1, 0], [0, 1], [1, 1]];
const ARROWS = { ArrowLeft: [-STEP, 0], ArrowRight: [STEP, 0], ArrowUp: [0, -STEP], ArrowDown: [0, STEP] };

function between([x, y], [otherX, otherY]) {
  const [width, height] = [x - otherX, y - otherY].map((side) => Math.max(LEAST, Math.abs(side)));
  return moved({ left: Math.min(x, otherX), top: Math.min(y, otherY), width, height }, 0, 0);
}

function moved(region, across, down) {
  const left = clamp(region.left + across, 0, 1 - region.width);
  return { ...region, left, top: clamp(region.top + down, 0, 1 - region.height) };
}

const cornerOf = (region, across, down) => [region.left + across * region.width, region.top + down * region.height];

export function Cropper({ picture, region: first, onDone, onClose }) {
  const [region, setRegion] = useState(first ?? MIDDLE);
  const surface = useRef();
  const follow = useRef();
  const pointOf = (event) => {
    const { left, top, width, height } = surface.current.getBoundingClientRect();
    return [clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)];
  };
  /** `regionFor` gives the region from where the pointer is, and where it started. */
  const drags = (regionFor) => (event) => {
    event.stopPropagation();
    surface.current.setPointerCapture(event.pointerId);
    const start = pointOf(event);
    follow.current = (later) => setRegion(regionFor(pointOf(later), start));
  };
  const pressed = (event) => {
    if (event.key === "Enter") onDone(region);
    else if (!ARROWS[event.key]) return;
    else if (!event.shiftKey) setRegion(moved(region, ...ARROWS[event.key]));
    else {
      const corner = cornerOf(region, 1, 1).map((share, axis) => clamp(share + ARROWS[event.key][axis], 0, 1));
      setRegion(between(cornerOf(region, 0, 0), corner));
    }
    event.preventDefault();
  };
  return html`
    <${Dialog} title="Search by a part" kind="crop" holdsWork onClose=${onClose}>
      <${Stage} picture=${picture}>
        <div ref=${surface} class="surface" onPointerDown=${drags(between)}
          onPointerMove=${(event) => follow.current?.(event)} onLostPointerCapture=${() => (follow.current = null)}>
          <div class="shade"><div style=${placed(region)} /></div>
          <div class="region" style=${placed(region)} tabindex="0" autofocus role="application" onKeyDown=${pressed}
            aria-label="The part. Arrow keys move it, and with Shift they resize it."
            onPointerDown=${drags(([x, y], [startX, startY]) => moved(region, x - startX, y - startY))}>
            ${CORNERS.map(([across, down]) => html`
              <span class="handle" style=${{ left: `${across * 100}%`, top: `${down * 100}%` }}
                onPointerDown=${drags((point) => between(point, cornerOf(region, 1 - across, 1 - down)))} />`)}
          </div>
        </div>
      <//>
      <footer>
        <small>Drag the box or its corners, or draw a new one.</small>
        <span class="spacer" />
        ${first && html`<${Button} onClick=${() => onDone(null)}>Use all of it<//>`}
        <${Button} kind="primary" icon="search" onClick=${() => onDone(region)}>Search<//>
      </footer>
    <//>`;
}
