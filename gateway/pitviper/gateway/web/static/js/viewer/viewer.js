// The large view of one picture. It steps through the list that it was opened from, even once marks have reordered that.

import { get } from "../api.js";
import { Button, Icon, IconButton } from "../parts/controls.js";
import { Modal } from "../parts/dialog.js";
import { bytes, decimal, fileName, folderName, number } from "../parts/format.js";
import { html, useEffect, useRef, useState } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Problem, Waiting } from "../parts/messages.js";
import { Stage } from "../parts/stage.js";
import { BasketButton, Marks, isPlainKey, pressedOn } from "../parts/tile.js";
import { OBJECTS, explained } from "../search/asking.js";
import { Weights } from "../search/weights.js";
import { liked, searchBy } from "../state/examples.js";
import { adjust, closeImage, startSearch } from "../state/navigation.js";
import { encodedPathOf, imageOf } from "../state/pictures.js";
import { isSearch } from "../state/place.js";
import { ownCollections } from "../state/server.js";
import { openDialog, state } from "../state/store.js";
import { Annotations } from "./annotations.js";
import { Removal } from "./removal.js";
import { Matches, Why } from "./why.js";

const LEAST_SWIPE = 60;
const NEAR_THE_END = 5;

function useSwipe(step) {
  const start = useRef();
  return {
    onPointerDown: (event) => (start.current = event.isPrimary && event.pointerType === "touch" ? event.clientX : NaN),
    onPointerUp: ({ clientX }) => Math.abs(clientX - start.current) > LEAST_SWIPE && step(Math.sign(start.current - clientX)),
  };
}

function Heading({ image, size }) {
  const collections = [image.collection];
  const folder = ownCollections().includes(image.collection) && folderName(image.path);
  const showFolder = () => startSearch({ collections, folders: [folderName(encodedPathOf(image.id))] });
  return html`
    <div>
      <h2 class="wrapped"><bdi>${fileName(image.path)}</bdi></h2>
      <p class="row where">
        <span class="chip"><${Icon} name="library" /><bdi>${image.collection}</bdi></span>
        ${folder && html`<button type="button" class="chip" title="Show this folder" onClick=${showFolder}><${Icon}
          name="folder" /><bdi>${folder}</bdi></button>`}
        ${size > 0 && html`<small>${bytes(size)}</small>`}
      </p>
    </div>`;
}

/** With `asked`, the pictures are that search's results. */
export function Viewer({ images: latest, asked, onMore }) {
  const id = state.place.open;
  const list = useRef(latest);
  if (!list.current.length || list.current[0] === latest[0]) list.current = latest;
  const images = list.current;
  const index = images.findIndex((image) => image.id === id);
  const image = images[index] ?? imageOf(id);
  useEffect(() => void (images === latest && index >= 0 && index >= images.length - NEAR_THE_END && onMore?.()), [index]);

  const isRanked = Boolean(asked) && isSearch(asked);
  const details = useLoaded((signal) => get("image", { id }, signal), [id]);
  const why = useLoaded((signal) => isRanked && explained(asked, signal, id), [id, asked]);
  const [shown, setShown] = useState(asked?.options.algorithm === OBJECTS ? OBJECTS : null);
  const shares = why.value?.result?.explanation ?? [];
  const matches = shares.find(({ group, pairs, blocks }) => group === shown && pairs.length + blocks.length);
  // The last picture's reasons hold the place of the next one's, so that the panel does not jump.
  const reasons = why.value ?? why.last;

  const neighbour = (by) => index >= 0 && images[index + by];
  const step = (by) => neighbour(by) && adjust({ open: neighbour(by).id });
  const pressed = (event) => {
    const by = isPlainKey(event) && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    by ? step(by) : pressedOn(image, event);
  };
  const crop = () => openDialog("crop", { picture: image, onDone: (region) => searchBy(liked(id, region)) });
  return html`
    <${Modal} label=${image.path} kind="viewer" onClose=${closeImage} onKeyDown=${pressed} tabindex="-1">
      <div class="screen">
        <header>
          <${IconButton} icon="arrow-left" label="Close" shortcut="Esc" onClick=${closeImage} />
          ${index >= 0 && html`<span class="muted">No. ${number(index + 1)}</span>`}
          <span class="spacer" />
          ${asked && html`<${Marks} id=${id} />`}
          <${BasketButton} id=${id} />
          <a class="icon-button" href=${image.url} download=${fileName(image.path)} aria-label="Download"
            title="Download"><${Icon} name="download" /></a>
        </header>
        <div class="middle" ...${useSwipe(step)}>
          <${Stage} key=${id} picture=${image}>${matches && html`<${Matches} share=${matches} />`}<//>
          <${IconButton} kind="previous" icon="chevron-left" label="Previous" shortcut="←"
            aria-disabled=${!neighbour(-1)} onClick=${() => step(-1)} />
          <${IconButton} kind="next" icon="chevron-right" label="Next" shortcut="→" aria-disabled=${!neighbour(1)}
            onClick=${() => step(1)} />
        </div>
      </div>
      <aside class="stack" aria-label="About this picture">
        <${Heading} image=${image} size=${details.value?.bytes} />
        <div class="row">
          <${Button} kind="primary" icon="search" onClick=${() => searchBy(liked(id))}>Find similar<//>
          <${Button} icon="crop" onClick=${crop}>Search by a part<//>
        </div>
        <${Annotations} key=${id} id=${id}>${(known) => known.is_upload && state.server.me.is_admin && html`
          <${Removal} id=${id} />`}<//>
        ${isRanked && html`
          <section class="stack" aria-label="Why this one" aria-busy=${!why.value && !why.error}>
            <div class="row"><h3>Why this one</h3><span class="spacer" />${reasons?.result && html`
              <span class="figure">Score <b>${decimal(reasons.result.score, 3)}</b></span>`}</div>
            ${why.error ? html`<${Problem} error=${why.error} />`
              : !reasons ? html`<${Waiting} />`
              : reasons.result?.explanation ? html`
                <${Why} ...${reasons} shown=${shown} onShow=${setShown} />`
              : html`<small>${reasons.result ? "This engine does not explain its scores." : "It is not a result of this search."}</small>`}
          </section>
          <${Weights} asked=${asked} />`}
      </aside>
    <//>`;
}
