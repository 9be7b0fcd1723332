// Groups of copies. It only shows them: nothing here deletes a file.

import { get } from "../api.js";
import { Button, Select } from "../parts/controls.js";
import { bytes, counted, number } from "../parts/format.js";
import { html, useState } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Empty, Failure, Waiting, toast } from "../parts/messages.js";
import { BasketButton, opening } from "../parts/tile.js";
import { CollectionSelect } from "../search/collections.js";
import { addToBasket } from "../state/basket.js";
import { ownCollection } from "../state/server.js";
import { state } from "../state/store.js";
import { Viewer } from "../viewer/viewer.js";

const PAGE = 30;
const POLL_SECONDS = 0.5;
const STRICTNESSES = [
  ["identical", "Identical files"],
  ["strict", "Also resized copies"],
  ["normal", "Also edited copies"],
  ["loose", "Also near likenesses"],
];

function Group({ size, images }) {
  const keepSpares = () => {
    addToBasket(...images.slice(1).map(({ id }) => id));
    toast("All but the first are in the basket.");
  };
  return html`
    <li class="card">
      <div class="row">
        <h2>${number(size)} copies</h2><span class="spacer" />
        <${Button} kind="quiet" icon="shopping-basket" onClick=${keepSpares}>All but the first<//>
      </div>
      <ul class="copies">
        ${images.map((image) => html`
          <li key=${image.id}>
            <a ...${opening(image)}><img src=${image.thumbnail} alt=${image.path} loading="lazy"
              draggable=${false} /></a>
            <${BasketButton} id=${image.id} />
            <bdi class="wrapped">${image.path}</bdi>
            <span class="row muted">${bytes(image.bytes)}${image.identical_to && html`
              <span class="chip warn">identical</span>`}</span>
          </li>`)}
      </ul>
      ${size > images.length && html`<small>And ${number(size - images.length)} more.</small>`}
    </li>`;
}

function Findings({ collection, strictness }) {
  const [offset, setOffset] = useState(0);
  const query = { collection, strictness, offset, limit: PAGE };
  const again = (found) => found && found.state !== "done" && POLL_SECONDS;
  const { last: found, error, reload } = useLoaded((signal) => get("duplicates", query, signal), [query], again);
  if (error) return html`<${Failure} title="The search for duplicates failed" error=${error} onRetry=${reload} />`;
  if (found?.state !== "done") {
    const stage = found?.state === "reading"
      ? `Looking at picture ${number(found.done)} of ${number(found.total)}…`
      : "Comparing the pictures…";
    return html`<${Waiting}>${stage} You can leave, and come back.<//>`;
  }
  if (!found.group_count) {
    return html`<${Empty} icon="circle-check" title="No duplicates"
      text=${`None of ${counted(found.images, "picture")} is a copy of another. A looser setting may find some.`} />`;
  }
  const turn = (by) => {
    setOffset(offset + by);
    scrollTo(0, 0);
  };
  return html`
    <p role="status">
      <b>${counted(found.group_count, "group")}</b> among ${counted(found.images, "picture")},${" "}
      with ${bytes(found.spare_bytes)} besides the first of each.
      ${" "}<span class="muted">Only those marked identical are certain to be the same.</span>
    </p>
    <ol class="groups" aria-label="Groups of copies">${found.groups.map((group) => html`
      <${Group} key=${group.images[0].id} ...${group} />`)}</ol>
    ${found.group_count > PAGE && html`
      <nav class="pages row" aria-label="Pages">
        <${Button} disabled=${!offset} onClick=${() => turn(-PAGE)}>Previous<//>
        <span class="muted">Page ${offset / PAGE + 1} of ${Math.ceil(found.group_count / PAGE)}</span>
        <${Button} disabled=${offset + PAGE >= found.group_count} onClick=${() => turn(PAGE)}>Next<//>
      </nav>`}
    ${state.place.open && html`<${Viewer} images=${found.groups.flatMap(({ images }) => images)} />`}`;
}

export function Duplicates() {
  const collection = ownCollection();
  const [strictness, setStrictness] = useState("normal");
  return html`
    <div class="page-head">
      <div><h1>Duplicates</h1><p class="muted">Copies of one picture, the largest first. Nothing here deletes a file.</p></div>
      <${CollectionSelect} />
      <${Select} aria-label="What counts as a copy" value=${strictness} choices=${STRICTNESSES}
        onChoose=${setStrictness} />
    </div>
    <${Findings} key=${`${strictness} ${collection}`} collection=${collection} strictness=${strictness} />`;
}
