// Choosing some objects of the query's example. The choice is kept with the example, and goes when that does.

import { Button, Check, Icon } from "../parts/controls.js";
import { Cutout } from "../parts/cutout.js";
import { Dialog } from "../parts/dialog.js";
import { counted } from "../parts/format.js";
import { classes, html, useState } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Problem, Waiting } from "../parts/messages.js";
import { Outlines } from "../parts/outlines.js";
import { replaceExample } from "../state/examples.js";
import { openDialog, state } from "../state/store.js";
import { OBJECTS, askedBy, explained, queryExampleOf } from "./asking.js";

export function ObjectsButton() {
  const example = queryExampleOf(state.place);
  if (!(example?.relevance > 0 && state.place.methods.some(({ algorithm }) => algorithm === OBJECTS))) return null;
  const count = example.objects?.length;
  return html`
    <button type="button" class=${classes("chip", "choice", count && "good")} title="Choose which objects to look for"
      onClick=${() => openDialog("objects")}>
      ${count ? counted(count, "object") : "All objects"}<${Icon} name="chevron-down" />
    </button>`;
}

export function ObjectsDialog({ onClose }) {
  const example = queryExampleOf(state.place);
  const whole = { ...askedBy({ algorithm: OBJECTS }), examples: [example], objects: [], text: "" };
  const { value, error } = useLoaded((signal) => explained(whole, signal), [whole]);
  const [chosen, setChosen] = useState(example.objects ?? []);
  const toggle = (object) =>
    setChosen(chosen.includes(object) ? chosen.filter((other) => other !== object) : [...chosen, object].sort());
  const search = (objects) => replaceExample(example, { ...example, objects });
  const found = value?.scene?.objects ?? [];
  return html`
    <${Dialog} title="Search by some objects" kind="objects" onClose=${onClose}>
      <${Cutout} example=${example}>
        <${Outlines} boxes=${found} chosen=${chosen} onPress=${toggle} />
      <//>
      ${error ? html`<${Problem} error=${error} />` : !value ? html`<${Waiting} />` : html`
        <div class="row" role="group" aria-label="Objects">
          ${found.map(({ object, colour }) => html`
            <${Check} checked=${chosen.includes(object)} onToggle=${() => toggle(object)}
              label=${html`<span class="swatch" style=${{ background: colour }} /> Object ${object + 1}`} />`)}
        </div>
        <small>${found.length ? "Those that you choose are looked for anywhere in a picture." : "No objects were found in it."}</small>`}
      <footer>
        <span class="spacer" />
        ${example.objects?.length > 0 && html`<${Button} onClick=${() => search([])}>Use all of them<//>`}
        <${Button} kind="primary" icon="search" disabled=${!chosen.length} onClick=${() => search(chosen)}>Search<//>
      </footer>
    <//>`;
}
