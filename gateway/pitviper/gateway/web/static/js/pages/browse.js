// "Help me find it", for someone who remembers a picture and has no example. Each pick is a step that Back undoes.

import { call } from "../api.js";
import { Bar, Button } from "../parts/controls.js";
import { Cutout } from "../parts/cutout.js";
import { counted, number } from "../parts/format.js";
import { classes, html, useLayoutEffect, useState } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Empty, Failure, Notice, Waiting, sentence } from "../parts/messages.js";
import { isPlainKey } from "../parts/tile.js";
import { CollectionSelect } from "../search/collections.js";
import { liked } from "../state/examples.js";
import { go, startSearch } from "../state/navigation.js";
import { ownCollection } from "../state/server.js";
import { state } from "../state/store.js";

const PICKS_SHOWN = 8;

const randomSeed = () => crypto.getRandomValues(new Uint32Array(1))[0];

function Progress({ display, steps }) {
  const all = display.unseen + steps.reduce((sum, { shown }) => sum + shown.length, 0);
  const odds = steps.length
    ? `About ${number(display.plausible)} of ${number(all)} remain.`
    : `It is one of ${counted(all, "picture")}.`;
  const picks = steps.flatMap(({ picked }) => picked).slice(-PICKS_SHOWN);
  return html`
    <div class="progress">
      <p role="status"><b>Round ${steps.length + 1}.</b> <span class="muted">${odds}</span></p>
      <${Bar} share=${1 - Math.log(display.plausible || 1) / Math.log(all + 1)} />
    </div>
    ${picks.length > 0 && html`<ol class="picks" aria-label="Your picks">${picks.map((id) => html`
      <li key=${id}><${Cutout} example=${liked(id)} /></li>`)}</ol>`}`;
}

export function Browse() {
  const collection = ownCollection();
  const [firstSeed] = useState(randomSeed);
  const { browsing } = state.entry;
  const { seed, steps } = browsing?.collection === collection ? browsing : { seed: firstSeed, steps: [] };
  const body = { collection, seed, steps };
  const { value, last: display, error, reload } = useLoaded((signal) => call("POST", "browse", { body, signal }), [body]);
  const goTo = (changes) => go({}, { browsing: { ...body, ...changes } });
  // A pick from a display that is on its way out would be taken for one from the next.
  const pick = (...picked) => value && goTo({ steps: [...steps, { shown: value.results.map(({ id }) => id), picked }] });
  const restart = () => goTo({ seed: randomSeed(), steps: [] });
  useLayoutEffect(() => {
    const pressed = (event) => {
      if (!isPlainKey(event) || event.repeat || document.querySelector("dialog")) return;
      if (event.key === "0") pick();
      else if (value?.results[event.key - 1]) pick(value.results[event.key - 1].id);
    };
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  });
  return html`
    <div class="browse">
      <div class="guide stack">
        <div>
          <h1>Help me find it</h1>
          <p class="muted">Think of the picture, and choose the one that is most like it. Each round comes closer.</p>
        </div>
        ${state.server.collections.length > 1 && html`<${CollectionSelect} />`}
        ${display && html`<${Progress} display=${display} steps=${steps} />`}
        <div class="row">
          <${Button} aria-disabled=${!display?.results.length}
            onClick=${() => display?.results.length && pick()}>None is close<//>
          <${Button} icon="undo-2" aria-disabled=${!steps.length}
            onClick=${() => goTo({ steps: steps.slice(0, -1) })}>Undo<//>
          <${Button} kind="quiet" onClick=${restart}>Start over<//>
        </div>
        ${display?.notices.map((notice) => html`<${Notice}>${sentence(notice)}<//>`)}
      </div>
      ${error ? html`<${Failure} title="No pictures came" error=${error} onRetry=${reload} />`
        : !display ? html`<${Waiting} />`
        : !display.results.length ? html`
          <${Empty} icon="compass" title="You have seen every picture" text="Start over, or try another collection." />`
        : html`
          <ol class=${classes("display", !value && "stale")} aria-label="Choose the closest" aria-busy=${!value}>
            ${display.results.map(({ id, path, thumbnail }, index) => html`
              <li>
                <button type="button" class="closest" aria-label=${`Closest: ${path}`} onClick=${() => pick(id)}>
                  <img key=${id} src=${thumbnail} alt="" draggable=${false} /><kbd>${index + 1}</kbd>
                </button>
                <${Button} icon="check" kind="found" aria-label=${`That's it: ${path}`}
                  onClick=${() => startSearch({ examples: [liked(id)], open: id, folders: [], keywords: [] })}>That's it<//>
              </li>`)}
          </ol>`}
    </div>`;
}
