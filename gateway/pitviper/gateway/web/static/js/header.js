// The bar at the top. On a phone, its views are tabs at the bottom.

import { Button, Icon, IconButton } from "./parts/controls.js";
import { number } from "./parts/format.js";
import { html } from "./parts/html.js";
import { SearchBar } from "./search/bar.js";
import { linking, show, startSearch } from "./state/navigation.js";
import { openDialog, state } from "./state/store.js";

const HOME = { view: "", text: "", examples: [], folders: [], keywords: [], plot: "", open: "" };

export function Header({ views, current }) {
  const { me, collections } = state.server;
  return html`
    <header class="top">
      <a class="brand" aria-label="Pitviper" ...${linking({ ...HOME, methods: state.place.methods.slice(0, 1) }, startSearch)}>
        <img src="static/logo.svg" alt="" width="32" height="32" /><span>Pitviper</span>
      </a>
      ${collections.length > 0 ? html`<${SearchBar} />` : html`<span class="spacer" />`}
      <nav aria-label="Views" hidden=${!collections.length && !me.is_admin}>
        ${views.map(({ name, title, short, icon }) => html`
          <a ...${linking({ view: name, open: "" }, show)} aria-current=${name === current.name && "page"}
            title=${title}>
            <${Icon} name=${icon} /><span class="long">${title}</span><span class="short" aria-hidden="true">
              ${short ?? title}</span>
            ${name === "basket" && state.basket.length > 0 && html`
              <span class="count">${number(state.basket.length)}</span>`}
          </a>`)}
      </nav>
      ${me.has_accounts && !me.name && collections.length > 0 && html`
        <${Button} kind="sign-in" onClick=${() => openDialog("signIn")}>Sign in<//>`}
      <${IconButton} icon=${me.name ? "circle-user-round" : "settings"}
        label=${me.name ? "Account and settings" : "Settings"}
        onClick=${() => openDialog("account")} />
    </header>`;
}
