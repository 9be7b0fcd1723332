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
  if (!feeds.has(key)) feeds.set(key, { asked });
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

async function extend(feed, top, onChange) {
  if (feed.request || feed.cursor === null) return;
  const request = (feed.request = new AbortController());
  feed.error = null;
  try {
    const answer = await search({ ...withOptions(feed.asked, { top }), cursor: feed.cursor }, request.signal);
    feed.notices ??= answer.notices;
    feed.learning = answer.learning;
    feed.results = [...(feed.results ?? []), ...answer.results];
    feed.columns = answer.columns && extended(feed.columns, answer);
    feed.cursor = answer.cursor;
  } catch (error) {
    if (!request.signal.aborted) feed.error = error;
  }
  feed.request = null;
  onChange();
}

/** While a new search is on its way, `results` are the last one's, and `isStale`. */
export function useFeed(asked) {
  const [, setChanges] = useState(0);
  const feed = feedOf(asked);
  const shown = useRef(feed);
  const load = (top) => extend(feed, top, () => setChanges((count) => count + 1));
  useLayoutEffect(() => {
    // Someone who marks a picture far down the page stays there.
    if (!feed.results) load(clamp(scrollY ? (shown.current.results?.length ?? 0) : 0, PAGE, LONGEST_FIRST_PAGE));
    return () => feed.request?.abort();
  }, [feed]);
  if (feed.results || feed.error) shown.current = feed;
  const { cursor, error } = shown.current;
  const isStale = shown.current !== feed;
  return { ...shown.current, error: !isStale && error, isStale, hasMore: Boolean(cursor), more: () => !isStale && load(PAGE) };
}
