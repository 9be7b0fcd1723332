// Earlier searches, each as it was at its last step, and the link to this one.

import { Button, Field } from "../parts/controls.js";
import { Cutout } from "../parts/cutout.js";
import { Dialog } from "../parts/dialog.js";
import { counted, moment } from "../parts/format.js";
import { html, useState } from "../parts/html.js";
import { Empty, Notice } from "../parts/messages.js";
import { chosenCollections, goToTop, linking } from "../state/navigation.js";
import { FILE, SKETCH, forgetFiles } from "../state/pictures.js";
import { isSearch, linkTo, placeAt } from "../state/place.js";
import { state, update } from "../state/store.js";

const PICTURES_SHOWN = 3;

export async function forgetSearches() {
  update({ searches: [] });
  await forgetFiles();
}

function Earlier({ thread, link, time }) {
  const place = placeAt(link);
  const { text, examples, collections } = place;
  const title = [text && `“${text}”`, examples.length && counted(examples.length, "example")].filter(Boolean).join(" and ");
  return html`
    <li>
      <a ...${linking(place, () => goToTop(place, { thread }))}>
        <span class="what"><bdi class="clipped">${title}</bdi><small class="clipped">
          ${moment(time)} · ${collections.join(", ")}</small></span>
        ${examples.slice(0, PICTURES_SHOWN).map((example) => html`<${Cutout} example=${example} />`)}
      </a>
    </li>`;
}

export function HistoryDialog({ onClose }) {
  const { searches } = state;
  return html`
    <${Dialog} title="History" kind="history" onClose=${onClose}>
      ${searches.length ? html`
        <ol>${searches.map((search) => html`<${Earlier} key=${search.link} ...${search} />`)}</ol>
        <footer>
          <small>Kept in this browser only.</small><span class="spacer" />
          <${Button} icon="trash" onClick=${forgetSearches}>Clear the history<//>
        </footer>` : html`
        <${Empty} icon="history" title="No searches yet"
          text="Each search that you make is listed here, to take up again." />`}
    <//>`;
}

export function ShareDialog({ onClose }) {
  const [isCopied, setCopied] = useState(false);
  const link = new URL(linkTo({ ...state.place, collections: chosenCollections() }), location).href;
  const has = (kind) => state.place.examples.some(({ id }) => id.startsWith(kind));
  const copy = ({ target }) => {
    target.closest("dialog").querySelector("input").select();
    // `navigator.clipboard` exists only on HTTPS and on loopback.
    setCopied(document.execCommand("copy"));
  };
  const hint = isSearch(state.place)
    ? `It holds the words, the examples${has(SKETCH) ? ", your sketch" : ""} and the options. It gives nobody access that they lack.`
    : "It opens another random sample of the same collection.";
  return html`
    <${Dialog} title="Share this search" onClose=${onClose}>
      <${Field} label="Link" hint=${hint} readonly value=${link} onFocus=${({ target }) => target.select()} />
      ${has(FILE) && html`<${Notice}>A picture from your device is not in the link. Others get the search without it, so send them the file too.<//>`}
      <footer>
        <span class="spacer" />
        <${Button} kind="primary" icon=${isCopied ? "check" : "copy"} autofocus onClick=${copy}>
          ${isCopied ? "Copied" : "Copy the link"}<//>
      </footer>
    <//>`;
}
