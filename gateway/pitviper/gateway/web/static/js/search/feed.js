// The results of one search, page by page. A reply is only ever added to the feed that asked for it.

import { search } from "../api.js";
import { clamp } from "../parts/format.js";
import { useLayoutEffect, useRef, useState } from "../parts/html.js";
import { state } from "../state/store.js";
import { withOptions } from "./asking.js";

const PAGE = 60;
const LONGEST_FIRST_PAGE = 600;
const FEEDS_KEPT = 40;

// Back shows what was there before, at once and to the same length, even for a random sample.
const feeds = new Map();

function feedOf(asked) {
  const key = JSON.stringify([state.entry.visit, asked]);
  if (!feeds.has(key)) feeds.set(key, { asked, watchers: new Set() });
  if (feeds.size > FEEDS_KEPT) feeds.delete(feeds.keys().next().value);
  return feeds.get(key);
}

/** Each engine's own list, if they were asked for side by side. */
function extended(earlier = [], { columns, results }) {
  const lists = new Map(earlier);
  const rest = [...results];
  for (const { collections, size } of columns) {
    const title = collections.join(", ");
    lists.set(title, [...(lists.get(title) ?? []), ...rest.splice(0, size)]);
  }
  return [...lists];
}

function change(feed, changes) {
  Object.assign(feed, changes);
  for (const watcher of feed.watchers) watcher();
}

const withPage = (feed, answer) => ({
  notices: feed.notices ?? answer.notices,
  learning: answer.learning,
  results: [...(feed.results ?? []), ...answer.results],
  columns: answer.columns && extended(feed.columns, answer),
  cursor: answer.cursor,
});

async function extend(feed, top) {
  if (feed.request || feed.cursor === null) return;
  const { signal } = (feed.request = new AbortController());
  if (feed.error) change(feed, { error: null });
  const outcome = await search({ ...withOptions(feed.asked, { top }), cursor: feed.cursor }, signal)
    .then((answer) => withPage(feed, answer), (error) => ({ error }));
  if (!signal.aborted) change(feed, { ...outcome, request: null });
}

/** Both sides of a comparison may show one feed, so its request is given up only when the last of them leaves. */
function watch(feed, watcher) {
  feed.watchers.add(watcher);
  return () => {
    feed.watchers.delete(watcher);
    if (feed.watchers.size) return;
    feed.request?.abort();
    feed.request = null;
  };
}

/** While a new search is on its way, `results` are the last one's, and `isStale`. */
export function useFeed(asked) {
  const [, setChanges] = useState(0);
  const feed = feedOf(asked);
  const shown = useRef(feed);
  useLayoutEffect(() => {
    const leave = watch(feed, () => setChanges((count) => count + 1));
    // Someone who marks a picture far down the page stays there.
    if (!feed.results) extend(feed, clamp(scrollY ? (shown.current.results?.length ?? 0) : 0, PAGE, LONGEST_FIRST_PAGE));
    return leave;
  }, [feed]);
  if (feed.results || feed.error) shown.current = feed;
  const { cursor, error } = shown.current;
  const isStale = shown.current !== feed;
  const more = () => !isStale && extend(feed, PAGE);
  return { ...shown.current, error: !isStale && error, isStale, hasMore: Boolean(cursor), more };
}
