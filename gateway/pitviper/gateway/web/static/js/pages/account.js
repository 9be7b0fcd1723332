// Signing in and out, the theme, and the list of keys.

import { call } from "../api.js";
import { Button, Field, submitted } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { html } from "../parts/html.js";
import { useAction } from "../parts/loading.js";
import { Problem } from "../parts/messages.js";
import { forgetSearches } from "../search/history.js";
import { openDialog, state, update } from "../state/store.js";

const THEMES = [[null, "monitor", "System"], ["light", "sun", "Light"], ["dark", "moon", "Dark"]];
const KEYS = [
  [["/"], "Type words"],
  [["←", "↑", "→", "↓"], "Move among the pictures"],
  [["Enter"], "Open the large view"],
  [["+"], "More like this"],
  [["−"], "Less like this"],
  [["S"], "Start a new search from this"],
  [["B"], "Put in the basket, or take out"],
  [["Ctrl", "V"], "Search by a copied picture"],
  [["Esc"], "Close"],
  [["?"], "Show this list"],
];

export function SignInForm() {
  // A reload leaves nothing of what the last user was shown.
  const { run, isBusy, error } = useAction(async (body) => {
    await call("POST", "sign-in", { body });
    location.reload();
  });
  return html`
    <form class="stack" onSubmit=${submitted(run)}>
      <${Field} label="User name" name="name" autocomplete="username" autocapitalize="none" required autofocus />
      <${Field} label="Password" name="password" type="password" autocomplete="current-password" required />
      <${Problem} error=${error} />
      <${Button} type="submit" kind="primary" aria-disabled=${isBusy}>Sign in<//>
      <small>No account, or a lost password? Ask whoever runs this server.</small>
    </form>`;
}

export const SignInDialog = ({ onClose }) => html`<${Dialog} title="Sign in" onClose=${onClose}><${SignInForm} /><//>`;

export function AccountDialog({ onClose }) {
  const { name, is_admin: isAdmin } = state.server.me;
  const signOut = useAction(async () => {
    await call("POST", "sign-out");
    await forgetSearches();
    location.replace(".");
  });
  return html`
    <${Dialog} title="Settings" onClose=${onClose}>
      ${name && html`
        <div class="row">
          <span class="wrapped">Signed in as <b><bdi>${name}</bdi></b>${isAdmin && ", an admin"}</span><span
            class="spacer" />
          <${Button} icon="log-out" onClick=${signOut.run}>Sign out<//>
        </div>
        <${Problem} error=${signOut.error} />`}
      <fieldset class="row">
        <legend>Theme</legend>
        ${THEMES.map(([theme, icon, label]) => html`
          <${Button} icon=${icon} pressed=${state.theme === theme} onClick=${() => update({ theme })}>${label}<//>`)}
      </fieldset>
      <fieldset class="row">
        <legend>Help</legend>
        <${Button} icon="keyboard" onClick=${() => openDialog("keys")}>Keys<//>
      </fieldset>
    <//>`;
}

export function KeysDialog({ onClose }) {
  return html`
    <${Dialog} title="Keys" onClose=${onClose}>
      <table>
        <thead><tr><th>Press</th><th>To</th></tr></thead>
        <tbody>${KEYS.map(([keys, deed]) => html`
          <tr><td>${keys.map((key) => html`<kbd>${key}</kbd> `)}</td><td>${deed}</td></tr>`)}</tbody>
      </table>
    <//>`;
}
