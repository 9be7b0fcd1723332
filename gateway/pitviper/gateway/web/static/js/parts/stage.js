// A picture as large as fits, with its children laid exactly over it.

import { html, useState } from "./html.js";

const MOST_ENLARGED = 6;

/** The thumbnail shows at once, and stays if nothing better comes. */
export function Stage({ picture, children }) {
  const [ratio, setRatio] = useState(picture.ratio ?? 4 / 3);
  const [original, setOriginal] = useState("loading");
  const [widest, setWidest] = useState();
  const measured = ({ target }) => setRatio(target.naturalWidth / target.naturalHeight);
  const shown = ({ target }) => {
    measured({ target });
    setOriginal("shown");
    setWidest(`${target.naturalWidth * MOST_ENLARGED}px`);
  };
  return html`
    <div class="stage">
      <div class="frame" style=${{ "--ratio": ratio, maxWidth: widest }}>
        <img src=${picture.thumbnail} alt=${picture.path} draggable=${false} onLoad=${measured} />
        ${original !== "failed" && html`
          <img src=${picture.blob ? picture.url : `${picture.url}?fit=screen`} alt="" draggable=${false}
            class=${`original ${original}`}
            onLoad=${shown} onError=${() => setOriginal("failed")} />`}
        ${children}
      </div>
      ${original === "failed" && html`<small>The file itself cannot be shown.</small>`}
    </div>`;
}
