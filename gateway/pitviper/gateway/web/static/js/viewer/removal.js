// Removing an upload. It cannot be undone, so it takes a second press.

import { call } from "../api.js";
import { Button } from "../parts/controls.js";
import { html, useState } from "../parts/html.js";
import { useAction } from "../parts/loading.js";
import { Problem, toast } from "../parts/messages.js";
import { go } from "../state/navigation.js";
import { loadServer } from "../state/server.js";
import { state, update } from "../state/store.js";

export function Removal({ id }) {
  const [isAsked, setAsked] = useState(false);
  const { run, isBusy, error } = useAction(async () => {
    await call("DELETE", "uploads", { query: { id } });
    await loadServer();
    update({ basket: state.basket.filter((other) => other !== id) });
    const { open, examples } = state.place;
    go({ open: open === id ? "" : open, examples: examples.filter((example) => example.id !== id) });
    toast("The picture is removed.");
  });
  return html`
    <div class="row">
      <${Button} icon="trash" onClick=${() => setAsked(!isAsked)}>${isAsked ? "Keep it" : "Remove this upload"}<//>
      ${isAsked && html`<${Button} kind="danger" aria-disabled=${isBusy} onClick=${run}>Remove it for good<//>`}
    </div>
    <${Problem} error=${error} />`;
}
