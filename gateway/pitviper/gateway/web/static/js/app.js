// The frame around every view.

import { Header } from "./header.js";
import { AccountDialog, KeysDialog, SignInDialog, SignInForm } from "./pages/account.js";
import { Basket } from "./pages/basket.js";
import { Browse } from "./pages/browse.js";
import { Duplicates } from "./pages/duplicates.js";
import { Manage } from "./pages/manage.js";
import { Button } from "./parts/controls.js";
import { html, useErrorBoundary, useLayoutEffect, useState } from "./parts/html.js";
import { useLoaded } from "./parts/loading.js";
import { Empty, Failure, Toast, Waiting } from "./parts/messages.js";
import { DropZone } from "./search/bar.js";
import { CollectionsDialog } from "./search/collections.js";
import { Cropper } from "./search/crop.js";
import { HistoryDialog, ShareDialog } from "./search/history.js";
import { ObjectsDialog } from "./search/objects.js";
import { Search } from "./search/search.js";
import { SketchPad } from "./sketch/pad.js";
import { show } from "./state/navigation.js";
import { loadServer, ownCollections } from "./state/server.js";
import { closeDialog, state, subscribe } from "./state/store.js";

const VIEWS = [
  { name: "", title: "Search", icon: "search", component: Search },
  { name: "browse", title: "Help me find it", short: "Find it", icon: "compass", component: Browse, needsOwn: true },
  { name: "basket", title: "Basket", icon: "shopping-basket", component: Basket },
  { name: "duplicates", title: "Duplicates", icon: "copy", component: Duplicates, needsOwn: true },
  { name: "manage", title: "Manage", icon: "server", component: Manage, isForAdmins: true },
];
const DIALOGS = {
  account: AccountDialog,
  collections: CollectionsDialog,
  crop: Cropper,
  history: HistoryDialog,
  keys: KeysDialog,
  objects: ObjectsDialog,
  share: ShareDialog,
  signIn: SignInDialog,
  sketch: SketchPad,
};

function NoCollections() {
  const { me } = state.server;
  if (me.is_admin) {
    return html`
      <${Empty} icon="images" title="No pictures yet"
        text=${html`Upload some, or run <code>pitviper index FOLDER</code> on the server and reload.`}>
        <${Button} kind="primary" icon="upload" onClick=${() => show({ view: "manage" })}>Add pictures<//>
      <//>`;
  }
  if (me.has_accounts && !me.name) return html`
    <div class="gate stack"><h1>Sign in to search</h1><${SignInForm} /></div>`;
  return html`<${Empty} icon="lock" title="No collection is open to you"
    text="Ask an admin to grant you one, and then reload." />`;
}

function View({ view }) {
  const [fault] = useErrorBoundary(reportError);
  const { me, collections } = state.server;
  if (fault) return html`
    <${Failure} title="The page could not show this" error=${fault} onRetry=${() => location.assign(".")} />`;
  if (view.isForAdmins && !me.is_admin) {
    return html`<${Empty} icon="lock" title="This is for admins"
      text="Sign in as an admin to add pictures and to see the cluster." />`;
  }
  if (view.needsOwn && collections.length && !ownCollections().length) {
    return html`<${Empty} icon="server" title="Only for this server's collections"
      text="Those that you can see are other servers'. Use Search for them." />`;
  }
  return collections.length || view.isForAdmins ? html`<${view.component} />` : html`<${NoCollections} />`;
}

export function App() {
  const [, setChanges] = useState(0);
  useLayoutEffect(() => void subscribe(() => setChanges((count) => count + 1)), []);
  const { error, reload } = useLoaded(loadServer, []);
  const { place, server, dialog, theme } = state;
  const view = VIEWS.find(({ name }) => name === place.view) ?? VIEWS[0];
  useLayoutEffect(() => {
    document.title = [view.name ? view.title : place.text, "Pitviper"].filter(Boolean).join(" · ");
    document.documentElement.dataset.theme = theme ?? "";
  });
  if (error) return html`
    <main><${Failure} title="Pitviper cannot be reached" error=${error} onRetry=${reload} /></main>`;
  if (!server) return html`<main><${Waiting}>Loading…<//></main>`;
  const skip = () => (document.querySelector('.tile a[tabindex="0"]') ?? document.querySelector("main")).focus();
  return html`
    <${Button} kind="primary skip" onClick=${skip}>Skip to the pictures<//>
    <${Header} views=${VIEWS.filter(({ isForAdmins }) => !isForAdmins || server.me.is_admin)} current=${view} />
    <main tabindex="-1"><${View} key=${view.name} view=${view} /></main>
    ${dialog && html`<${DIALOGS[dialog.name]} ...${dialog.properties} onClose=${closeDialog} />`}
    <${DropZone} />
    <${Toast} />`;
}
