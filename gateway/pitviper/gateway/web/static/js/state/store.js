// The one state of the page. Only `update` changes it, and the page is then drawn again from it.

const PREFIX = "pitviper.";
// These outlive the tab, and are shared with the browser's other tabs.
const KEPT = { basket: [], searches: [], theme: null };

const listeners = new Set();
const kept = (name) => JSON.parse(localStorage.getItem(PREFIX + name)) ?? KEPT[name];

export const state = {
  /** What the link says: see place.js. */
  place: null,
  /** What the browser's history keeps besides: see navigation.js. */
  entry: null,
  /** Who is signed in, and the collections that they may search. */
  server: null,
  dialog: null,
  toast: null,
  uploads: null,
  showsOptions: false,
  ...Object.fromEntries(Object.keys(KEPT).map((name) => [name, kept(name)])),
};

function apply(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

/** It throws, and leaves the state as it was, if the browser has no room for what is to be kept. */
export function update(changes) {
  for (const name in changes) if (name in KEPT) localStorage.setItem(PREFIX + name, JSON.stringify(changes[name]));
  apply(changes);
}

export const subscribe = (listener) => listeners.add(listener);

export const openDialog = (name, properties) => update({ dialog: { name, properties } });

export const closeDialog = () => update({ dialog: null });

addEventListener("storage", () => apply(Object.fromEntries(Object.keys(KEPT).map((name) => [name, kept(name)]))));
