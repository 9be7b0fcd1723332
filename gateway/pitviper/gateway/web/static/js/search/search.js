// The search view: the examples and tools, above one grid, two, or a plot.

import { get } from "../api.js";
import { Button, IconButton } from "../parts/controls.js";
import { classes, html } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Empty } from "../parts/messages.js";
import { chosenCollections, show } from "../state/navigation.js";
import { USUAL_METHOD, isSearch } from "../state/place.js";
import { openDialog, state, update } from "../state/store.js";
import { askedBy } from "./asking.js";
import { CollectionsButton } from "./collections.js";
import { useFeed } from "./feed.js";
import { AlgorithmSelect, Options } from "./options.js";
import { Plot, USUAL_PLOT } from "./plot.js";
import { Results } from "./results.js";
import { Tray } from "./tray.js";

const COMPARED = 20;
const RETRY_SECONDS = 1;

function Toolbar({ algorithms }) {
  const { methods, plot } = state.place;
  const [first, second] = methods;
  const other = { ...USUAL_METHOD, algorithm: algorithms.find(({ id }) => id !== first.algorithm)?.id ?? first.algorithm };
  const hasOptions = methods.some(({ options }) => Object.keys(options).length);
  return html`
    <div class="toolbar">
      <${CollectionsButton} />
      ${!second && html`<${AlgorithmSelect} aria-label="Algorithm" algorithms=${algorithms} side=${0} />`}
      <span class="spacer" />
      <${Button} kind="tool" icon="columns-2" title="Compare two algorithms" pressed=${Boolean(second)}
        onClick=${() => show({ plot: "", methods: second ? [first] : [first, other] })}>Compare<//>
      <${Button} kind="tool" icon="chart-scatter" title="Plot the results by two aspects" pressed=${Boolean(plot)}
        onClick=${() => show({ plot: plot ? "" : USUAL_PLOT, methods: [first] })}>Plot<//>
      <${Button} kind=${classes("tool", hasOptions && "dotted")} icon="sliders-horizontal" title="Options and weights"
        pressed=${state.showsOptions} onClick=${() => update({ showsOptions: !state.showsOptions })}>Options<//>
      <${IconButton} icon="history" label="History" onClick=${() => openDialog("history")} />
      <${IconButton} icon="link" label="Share this search" onClick=${() => openDialog("share")} />
    </div>`;
}

function Single({ asked }) {
  return html`<${Results} asked=${asked} feed=${useFeed(asked)} />`;
}

function Comparison({ algorithms }) {
  const asked = state.place.methods.map(askedBy);
  const feeds = [useFeed(asked[0]), useFeed(asked[1])];
  const ranks = feeds.map(({ results = [] }) => new Map(results.map(({ id }, index) => [id, index + 1])));
  const best = feeds[0].results?.slice(0, COMPARED) ?? [];
  const shared = best.filter(({ id }) => ranks[1].get(id) <= COMPARED).length;
  const badgeOf = (side) => ({ id }) => {
    const [here, there] = [ranks[side].get(id), ranks[1 - side].get(id)];
    return here && (there ? `${here} · ${side ? "left" : "right"} ${there}` : `${here}`);
  };
  return html`
    <div class="comparison">
      ${["Left", "Right"].map((name, side) => html`
        <section aria-label=${`${name} side`}>
          <header class="row">
            <${AlgorithmSelect} aria-label=${`${name} algorithm`} algorithms=${algorithms} side=${side} />
            ${side === 1 && best.length > 0 && feeds[1].results && html`
              <small>${shared} of the first ${best.length} are on both sides</small>`}
          </header>
          <${Results} asked=${asked[side]} feed=${feeds[side]} side=${side ? "right" : ""} badgeOf=${badgeOf(side)} />
        </section>`)}
    </div>`;
}

function Answer({ algorithms }) {
  const { methods, plot } = state.place;
  const asked = askedBy(methods[0]);
  if (!plot && methods.length === 1) return html`<${Single} asked=${asked} />`;
  if (isSearch(state.place)) return plot ? html`
    <${Plot} asked=${asked} />` : html`<${Comparison} algorithms=${algorithms} />`;
  return html`
    <${Empty} icon=${plot ? "chart-scatter" : "columns-2"} title=${`Nothing to ${plot ? "plot" : "compare"} yet`}
      text="Search first: type some words, drop a picture, draw a sketch, or mark a picture in the grid.">
      <${Button} onClick=${() => show({ plot: "", methods: methods.slice(0, 1) })}>Back to the grid<//>
    <//>`;
}

export function Search() {
  const collection = chosenCollections();
  // If this is refused, so is the search, which says why. Any other failure may pass.
  const again = (_, error) => error && !(error.status < 500) && RETRY_SECONDS;
  const { algorithms = [] } = useLoaded((signal) => get("algorithms", { collection }, signal), [collection], again).last ?? {};
  return html`
    <h1 class="unseen">Search</h1>
    <div class="bench"><${Tray} /><${Toolbar} algorithms=${algorithms} /></div>
    <div class="workspace">
      ${state.showsOptions && html`<${Options} algorithms=${algorithms} />`}
      <div class="answer"><${Answer} algorithms=${algorithms} /></div>
    </div>`;
}
