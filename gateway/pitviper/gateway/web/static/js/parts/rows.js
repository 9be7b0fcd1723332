// A justified layout. A row depends only on its own pictures, so none moves when more arrive below.

import { clamp } from "./format.js";

const GAP = 6;

/**
 * From each picture's width over its height, to a box for each. Unless the list `isWhole`, the pictures
 * of an unfinished last row get none yet.
 */
export function justified(ratios, width, isWhole) {
  const ideal = clamp(width / 5, 128, 184);
  const boxes = [];
  let top = 0;
  let row = [];
  const heightOf = (members) => (width - GAP * (members.length - 1)) / members.reduce((sum, ratio) => sum + ratio, 0);
  const close = (height) => {
    let left = 0;
    for (const ratio of row) {
      boxes.push({ left, top, width: ratio * height, height });
      left += ratio * height + GAP;
    }
    top += height + GAP;
    row = [];
  };
  for (const ratio of ratios.map((ratio) => clamp(ratio, 0.66, 2.4))) {
    const withIt = heightOf([...row, ratio]);
    if (row.length && heightOf(row) / ideal < ideal / withIt) close(heightOf(row));
    row.push(ratio);
    if (heightOf(row) <= ideal) close(heightOf(row));
  }
  if (isWhole && row.length) close(ideal);
  return { boxes, height: top };
}

/** Where an arrow key, Home or End leads from a box. Any other key gives nothing. */
export function neighbour(boxes, index, key) {
  const last = boxes.length - 1;
  if (key !== "ArrowUp" && key !== "ArrowDown") {
    return { ArrowLeft: Math.max(0, index - 1), ArrowRight: Math.min(last, index + 1), Home: 0, End: last }[key];
  }
  const from = boxes[index];
  const row = key === "ArrowUp" ? boxes.findLast((box) => box.top < from.top) : boxes.find((box) => box.top > from.top);
  const middle = from.left + from.width / 2;
  return row ? boxes.findLastIndex((box) => box.top === row.top && box.left <= middle) : index;
}
