// A small picture of an example: an indexed image, a file or a sketch, cut to its region.

import { pictureOf } from "../state/pictures.js";
import { Icon } from "./controls.js";
import { placed } from "./format.js";
import { html, useState } from "./html.js";
import { useLoaded } from "./loading.js";

const WHOLE = { left: 0, top: 0, width: 1, height: 1 };

export const usePicture = (id) => useLoaded(async () => (await pictureOf(id)) ?? null, [id]).value;

/** It fits its parent, and its children are laid over the region. */
export function Cutout({ example, children }) {
  const picture = usePicture(example.id);
  const [ratio, setRatio] = useState(1);
  if (picture === undefined) return html`<span class="cutout" />`;
  if (!picture || !ratio) {
    const name = picture?.path ?? "A picture that is not on this device";
    return html`<span class="cutout" role="img" aria-label=${name} title=${name}><${Icon}
      name=${picture ? "file-image" : "image-off"} /></span>`;
  }
  const { left, top, width, height } = example.region ?? WHOLE;
  const around = { left: -left / width, top: -top / height, width: 1 / width, height: 1 / height };
  return html`
    <span class="cutout">
      <span class="frame" style=${{ "--ratio": (ratio * width) / height }}>
        <img src=${picture.thumbnail} alt=${picture.path} style=${placed(around)} draggable=${false}
          onLoad=${({ target }) => setRatio(target.naturalWidth / target.naturalHeight)} onError=${() => setRatio(0)} />
        ${children}
      </span>
    </span>`;
}
