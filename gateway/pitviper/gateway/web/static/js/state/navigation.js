// Moving between places. Each step is an entry in the browser's history, so Back undoes it.
//
// An entry also holds what a link does not: the `visit`, under which its results are remembered, the
// `thread` that ties the steps of one search together, and the `browsing` so far.

import { isSearch, linkTo, placeAt } from "./place.js";
import { state, update } from "./store.js";

const SEARCHES_KEPT = 100;

let isGoingBack = false;

// `crypto.randomUUID` exists only on HTTPS and on loopback.
export const randomKey = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export function arrive() {
  isGoingBack = false;
  if (!history.state) history.replaceState({ visit: randomKey(), thread: randomKey() }, "");
  update({ place: placeAt(location.hash), entry: history.state, dialog: null });
}

function enter(changes, entry, replaces) {
  // A large view is no step of its own, so what is done from it takes its place.
  const write = replaces || state.entry.isOpenedHere ? "replaceState" : "pushState";
  history[write]({ ...state.entry, isOpenedHere: false, ...entry }, "", linkTo({ ...state.place, ...changes }));
  arrive();
}

/** To other results. `entry` is what the history keeps besides the link. */
export function go(changes, entry) {
  // The default collection may be another for whoever opens the link.
  enter({ collections: chosenCollections(), ...changes }, { visit: randomKey(), ...entry });
  if (!state.place.view && isSearch(state.place)) remember();
}

export function goToTop(changes, entry) {
  go({ open: "", side: "", ...changes }, entry);
  scrollTo(0, 0);
}

export const startSearch = (changes) => goToTop({ view: "", text: "", examples: [], ...changes }, { thread: randomKey() });

/** To another view of the same results. */
export function show(changes) {
  enter(changes);
  scrollTo(0, 0);
}

export const adjust = (changes) => enter(changes, { isOpenedHere: state.entry.isOpenedHere }, true);

export const openImage = (image, side = "") =>
  enter({ collections: chosenCollections(), open: image.id, side }, { isOpenedHere: true });

export function closeImage() {
  if (!state.entry.isOpenedHere) return adjust({ open: "", side: "" });
  // The browser goes back in its own time, and a second press until then would leave the search too.
  if (!isGoingBack) history.back();
  isGoingBack = true;
}

export function chosenCollections() {
  const { collections } = state.place;
  return collections.length ? collections : state.server.collections.slice(0, 1).map(({ name }) => name);
}

/** The properties of an `a` that calls `follow`, and that can still be copied or opened in another tab. */
export function linking(changes, follow) {
  const onClick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(changes);
  };
  return { href: linkTo({ ...state.place, ...changes }), onClick };
}

function remember() {
  const { thread } = state.entry;
  const link = linkTo({ ...state.place, open: "", side: "" });
  const others = state.searches.filter((search) => search.thread !== thread && search.link !== link);
  update({ searches: [{ thread, link, time: Date.now() }, ...others].slice(0, SEARCHES_KEPT) });
}
