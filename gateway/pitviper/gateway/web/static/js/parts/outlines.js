// Numbered boxes around objects, to lay over their picture.

import { placed } from "./format.js";
import { classes, html } from "./html.js";

// Far apart, so that an object and its partner are told by colour as well as by number.
const COLOURS = ["#ffd43b", "#4dd4ff", "#ff6bd6", "#8ce99a", "#ff922b", "#b197fc", "#ffffff", "#ff6b6b"];

/** Smaller boxes lie on top, so that each can be pressed. */
export function Outlines({ boxes, chosen, onPress }) {
  return boxes.toSorted((one, other) => other.width * other.height - one.width * one.height).map((box) => html`
    <span class=${classes("outline", chosen?.includes(box.object) && "chosen")} onClick=${onPress && (() => onPress(box.object))}
      style=${{ ...placed(box), "--colour": COLOURS[box.object % COLOURS.length] }}><span>${box.object + 1}</span></span>`);
}
