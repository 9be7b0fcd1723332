// One picture of a grid, with its marks.

import { isInBasket, toggleInBasket } from "../state/basket.js";
import { liked, mark, relevanceOf, searchBy } from "../state/examples.js";
import { linking, openImage } from "../state/navigation.js";
import { placeAt } from "../state/place.js";
import { IconButton } from "./controls.js";
import { decimal, fileName } from "./format.js";
import { classes, html } from "./html.js";

const NOWHERE = placeAt("");
const KEYS = {
  "+": (id) => mark(id, 1),
  "=": (id) => mark(id, 1),
  "-": (id) => mark(id, -1),
  s: (id) => searchBy(liked(id)),
  b: toggleInBasket,
};

export const isPlainKey = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select"));

/** Does to the image what the key stands for, if anything. */
export function pressedOn(image, event) {
  const act = isPlainKey(event) && !event.repeat && KEYS[event.key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  act(image.id);
}

export function Marks({ id, tabindex }) {
  const relevance = relevanceOf(id);
  return html`
    <${IconButton} icon="thumbs-up" kind="more" label="More like this" shortcut="+" tabindex=${tabindex}
      pressed=${relevance > 0} onClick=${() => mark(id, 1)} />
    <${IconButton} icon="thumbs-down" kind="less" label="Less like this" shortcut="−" tabindex=${tabindex}
      pressed=${relevance < 0} onClick=${() => mark(id, -1)} />`;
}

export function BasketButton({ id, tabindex }) {
  return html`
    <${IconButton} icon="shopping-basket" kind="keep" label="Keep in the basket" shortcut="B" tabindex=${tabindex}
      pressed=${isInBasket(id)} onClick=${() => toggleInBasket(id)} />`;
}

/** The properties of an `a` that opens the large view. Its link is to the picture alone: a search's may be long. */
export function opening(image, side = "") {
  return linking({ ...NOWHERE, collections: [image.collection], open: image.id }, () => openImage(image, side));
}

export function Tile({ image, box, side, isCurrent, showsScore, hasMarks, badge }) {
  const tabindex = isCurrent ? 0 : -1;
  const relevance = hasMarks ? relevanceOf(image.id) : 0;
  const style = { left: `${box.left}px`, top: `${box.top}px`, width: `${box.width}px`, height: `${box.height}px` };
  return html`
    <li class=${classes("tile", relevance > 0 && "more", relevance < 0 && "less")} style=${style} data-id=${image.id}>
      <a ...${opening(image, side)} tabindex=${tabindex} draggable=${false}>
        <img key=${image.id} src=${image.thumbnail} alt=${image.path} draggable=${false} />
      </a>
      <div class="caption" aria-hidden="true">
        <bdi class="clipped">${fileName(image.path)}</bdi>${showsScore && html`<span>${decimal(image.score)}</span>`}
      </div>
      ${badge && html`<span class="badge">${badge}</span>`}
      <div class="marks">
        ${hasMarks && html`<${Marks} id=${image.id} tabindex=${tabindex} />`}
        <${BasketButton} id=${image.id} tabindex=${tabindex} />
      </div>
    </li>`;
}
