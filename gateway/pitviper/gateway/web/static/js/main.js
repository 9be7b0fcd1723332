// Starts the page, and draws it again whenever the state changes.

import { App } from "./app.js";
import { html, render } from "./parts/html.js";
import { arrive } from "./state/navigation.js";

addEventListener("popstate", arrive);
arrive();
render(html`<${App} />`, document.body);
