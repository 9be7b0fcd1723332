// The basket, and its export.

import { download } from "../api.js";
import { Button } from "../parts/controls.js";
import { counted } from "../parts/format.js";
import { Grid } from "../parts/grid.js";
import { html, useMemo, useState } from "../parts/html.js";
import { useAction } from "../parts/loading.js";
import { Empty, Notice, Problem } from "../parts/messages.js";
import { emptyBasket } from "../state/basket.js";
import { liked } from "../state/examples.js";
import { show, startSearch } from "../state/navigation.js";
import { imageOf } from "../state/pictures.js";
import { state } from "../state/store.js";
import { Viewer } from "../viewer/viewer.js";

const PAGE = 120;
const MOST_EXAMPLES = 100;

export function Basket() {
  const { basket } = state;
  const [length, setLength] = useState(PAGE);
  const offered = state.server.collections;
  // One picture of a collection that is gone or closed would have the server refuse them all.
  const all = useMemo(() => {
    const names = new Set(offered.map(({ name }) => name));
    return basket.map(imageOf).filter(({ collection }) => names.has(collection));
  }, [basket, offered]);
  const ids = all.map(({ id }) => id);
  const closed = basket.length - all.length;
  const images = useMemo(() => all.slice(0, length), [all, length]);
  const exporting = useAction((format) => download(format, ids));
  const canExport = ids.length > 0 && !exporting.isBusy;
  const collections = [...new Set(all.map(({ collection }) => collection))];
  const findMore = () => startSearch({ examples: ids.map((id) => liked(id)), collections });
  return html`
    ${basket.length ? html`
      <div class="page-head">
        <div><h1>Basket</h1><p class="muted">${counted(basket.length, "picture")}, kept in this browser</p></div>
        ${ids.length > 0 && ids.length <= MOST_EXAMPLES && html`<${Button} icon="search" onClick=${findMore}>More like these<//>`}
        <${Button} icon="trash" onClick=${emptyBasket}>Empty<//>
        <${Button} icon="table" title="Names and annotations" aria-disabled=${!canExport}
          onClick=${() => canExport && exporting.run("csv")}>Export CSV<//>
        <${Button} icon="download" kind="primary" title="The original files" aria-disabled=${!canExport}
          onClick=${() => canExport && exporting.run("zip")}>Export ZIP<//>
      </div>
      <div class="notices">
        ${closed > 0 && html`<${Notice}>Left out: ${counted(closed, "picture")} whose collection is gone, or not open to you.<//>`}
        <${Problem} error=${exporting.error} />
      </div>
      <${Grid} images=${images} label="Basket" hasMore=${length < all.length}
        onMore=${() => setLength(length + PAGE)} />`
    : html`
      <h1 class="unseen">Basket</h1>
      <${Empty} icon="shopping-basket" title="The basket is empty"
        text="Press the basket on a picture, or in its large view, to keep it here. You can then export all of them at once.">
        <${Button} kind="primary" onClick=${() => show({ view: "" })}>Go to the search<//>
      <//>`}
    ${state.place.open && html`<${Viewer} images=${all} />`}`;
}
