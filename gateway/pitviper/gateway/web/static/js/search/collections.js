// The choice of collections.

import { Button, Icon, Select } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { counted } from "../parts/format.js";
import { html, useState } from "../parts/html.js";
import { chosenCollections, goToTop } from "../state/navigation.js";
import { ownCollection, ownCollections } from "../state/server.js";
import { openDialog, state } from "../state/store.js";

// Another collection may lack the folders and the feature groups that were chosen for this one.
function choose(collections) {
  const methods = state.place.methods.map(({ algorithm, options: { groups, ...options } }) => ({ algorithm, options }));
  goToTop({ collections, methods, folders: [] }, { browsing: null });
}

export function CollectionsButton() {
  const [first, ...others] = chosenCollections();
  return html`
    <button type="button" class="button collections" aria-label=${`Collections: ${[first, ...others].join(", ")}`}
      onClick=${() => openDialog("collections")}>
      <${Icon} name="library" /><bdi class="clipped">${first}</bdi>${others.length > 0 && `+${others.length}`}
      <${Icon} name="chevron-down" />
    </button>`;
}

export function CollectionSelect() {
  return html`
    <${Select} aria-label="Collection" value=${ownCollection()} choices=${ownCollections().map((name) => [name, name])}
      onChoose=${(name) => choose([name])} />`;
}

export function CollectionsDialog({ onClose }) {
  const { collections } = state.server;
  const [names, setNames] = useState(chosenCollections().filter((name) => collections.some((c) => c.name === name)));
  const toggle = (name) => setNames(names.includes(name) ? names.filter((other) => other !== name) : [...names, name]);
  return html`
    <${Dialog} title="Collections" onClose=${onClose}>
      <ul class="choices">
        ${collections.map(({ name, images, features, engine }) => html`
          <li key=${name}>
            <input type="checkbox" aria-label=${`Include ${name}`} checked=${names.includes(name)}
              onChange=${() => toggle(name)} />
            <button type="button" onClick=${() => choose([name])}>
              <bdi class="wrapped">${name}</bdi><small>
                ${[counted(images, "picture"), ...(engine ? [`on the server ${engine}`] : features)].join(" · ")}</small>
            </button>
          </li>`)}
      </ul>
      <footer>
        <small>Choose one, or tick several.</small><span class="spacer" />
        <${Button} kind="primary" disabled=${!names.length} onClick=${() => choose(names)}>Search these<//>
      </footer>
    <//>`;
}
