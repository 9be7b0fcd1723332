// The results of one method, as a grid.

import { Button } from "../parts/controls.js";
import { counted } from "../parts/format.js";
import { Grid } from "../parts/grid.js";
import { html } from "../parts/html.js";
import { Empty, Failure, Notice, sentence } from "../parts/messages.js";
import { go, goToTop, startSearch } from "../state/navigation.js";
import { USUAL_METHOD, isSearch } from "../state/place.js";
import { state } from "../state/store.js";
import { Viewer } from "../viewer/viewer.js";

const TEACHERS = { user: "your", domain: "your domain's", all: "everyone's" };
const PLAIN = { folders: [], keywords: [], methods: [USUAL_METHOD] };

function Nothing({ asked }) {
  if (asked.folders.length || asked.keywords.length || asked.options.cutoff) {
    return html`
      <${Empty} icon="search-x" title="No pictures pass the filters"
        text="Take the filters and the cut-off away to see more.">
        <${Button} onClick=${() => go(PLAIN)}>Remove the filters<//>
      <//>`;
  }
  if (!asked.text) {
    return html`<${Empty} icon="images" title="This collection is empty"
      text="An admin can upload pictures under Manage, or index a folder." />`;
  }
  return html`
    <${Empty} icon="search-x" title="No pictures match those words"
      text="Words are looked for in titles, captions and keywords. Try others, or search by a picture or a sketch.">
      <${Button} onClick=${() => startSearch()}>Show a random sample<//>
    <//>`;
}

export function Results({ asked, feed, side = "", badgeOf }) {
  const { results, columns, learning, notices = [], error, isStale, hasMore, more } = feed;
  const grid = { side, badgeOf, isStale, hasMore: hasMore && !error, onMore: more, hasMarks: true, showsScore: isSearch(asked) };
  const viewer = state.place.open && state.place.side === side &&
    html`<${Viewer} images=${results ?? []} asked=${asked} onMore=${more} />`;
  if (error && !results) {
    return html`
      <${Failure} title="The search failed" error=${error} onRetry=${more}>
        <${Button} onClick=${() => startSearch({ ...PLAIN, collections: [] })}>Start over<//>
      <//>`;
  }
  if (results?.length === 0 && !isStale) return html`<${Nothing} asked=${asked} />${viewer}`;
  return html`
    <div class="notices">${notices.map((notice) => html`<${Notice}>${sentence(notice)}<//>`)}</div>
    <p class="unseen" role="status">${results && !isStale && `${counted(results.length, "picture")} shown`}</p>
    ${learning?.version > 0 && html`<p
      class="learning muted">Ranked with what ${TEACHERS[learning.scope]} earlier marks taught, version ${learning.version}.</p>`}
    ${columns ? html`
      <div class="comparison">
        ${columns.map(([title, images]) => html`
          <section key=${title}>
            <header class="row"><h2 class="clipped"><bdi>${title}</bdi></h2></header>
            <${Grid} images=${images} label=${`Results from ${title}`} ...${grid} />
          </section>`)}
      </div>` : html`<${Grid} images=${results} label="Results" ...${grid} />`}
    ${error && html`
      <${Failure} title="No more results came" error=${error} onRetry=${more}>
        <${Button} onClick=${() => goToTop({})}>Search again<//>
      <//>`}
    ${results && !hasMore && html`<p class="end muted">That is all: ${counted(results.length, "picture")}.</p>`}
    ${viewer}`;
}
