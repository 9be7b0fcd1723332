// Why this one: each group's share of a result's score, and where in the picture it matched.

import { Bar, Icon } from "../parts/controls.js";
import { Cutout } from "../parts/cutout.js";
import { counted, decimal, titled } from "../parts/format.js";
import { classes, html } from "../parts/html.js";
import { Outlines } from "../parts/outlines.js";

const CELLS = 16;
const MOST_PARTS = 9;

/** Blocks come in several sizes that overlap, so each spreads its share over the cells that it covers. */
function cellsOf(blocks) {
  const cells = Array(CELLS * CELLS).fill(0);
  for (const { left, top, width, height, share } of blocks) {
    const [x, y, across, down] = [left, top, width, height].map((side) => Math.round(side * CELLS));
    for (let cell = 0; cell < across * down; cell++) {
      cells[(y + Math.floor(cell / across)) * CELLS + x + (cell % across)] += share / (across * down);
    }
  }
  return cells;
}

/** What one group matched, to lay over the result. */
export function Matches({ share }) {
  if (share.pairs.length) return html`<${Outlines} boxes=${share.pairs} />`;
  const cells = cellsOf(share.blocks);
  const largest = Math.max(...cells.map(Math.abs)) || 1;
  return html`
    <div class="blocks" role="img" aria-label=${counted(share.blocks.length, "matched block")}>
      ${cells.map((part) => html`<span class=${classes(part > 0 && "for", part < 0 && "against")}
        style=${{ "--strength": Math.abs(part) / largest }} />`)}
    </div>`;
}

function Parts({ parts }) {
  return html`
    <p class="row">
      ${Object.entries(parts).slice(0, MOST_PARTS).map(([name, part]) => html`
        <span class="chip"><bdi>${name}</bdi><span class="muted">${decimal(part, 3)}</span></span>`)}
    </p>`;
}

function Detail({ share, scene, example }) {
  if (!share.pairs.length) {
    return html`
      <small>Bright blocks matched, and a stronger yellow counted more. Red ones matched a bad example.</small>`;
  }
  return html`
    <small>${share.pairs.length} of ${scene.objects.length} matched. Partners have the same number.</small>
    <${Cutout} key=${example.id} example=${example}><${Outlines} boxes=${scene.objects} /><//>
    <${Parts} parts=${share.measures} />`;
}

/** `shown` is the group whose matches lie over the picture. */
export function Why({ result, scene, example, shown, onShow }) {
  const shares = result.explanation.filter(({ weight }) => weight).toSorted((one, other) => other.share - one.share);
  const largest = Math.max(...shares.map(({ share }) => Math.abs(share))) || 1;
  return html`
    <ul class="shares">
      ${shares.map((share) => {
        const isShown = shown === share.group;
        const matched = share.pairs.length
          ? counted(share.pairs.length, "object")
          : share.blocks.length && counted(share.blocks.length, "block");
        return html`
          <li key=${share.group}>
            <div class="row">
              <span>${titled(share.group)}</span>
              ${Boolean(matched) && html`
                <button type="button" class=${classes("chip", isShown && "good")} aria-pressed=${isShown}
                  aria-label=${`Show what matched in ${titled(share.group)}`}
                    onClick=${() => onShow(isShown ? null : share.group)}>
                  <${Icon} name="eye" />${matched}
                </button>`}
              <span class="spacer" /><span class="figure">${decimal(share.share, 3)}</span>
            </div>
            <${Bar} share=${share.share / largest} />
            ${Object.keys(share.words).length > 0 && html`<${Parts} parts=${share.words} />`}
            ${isShown && Boolean(matched) && html`<${Detail} share=${share} scene=${scene} example=${example} />`}
          </li>`;
      })}
    </ul>`;
}
