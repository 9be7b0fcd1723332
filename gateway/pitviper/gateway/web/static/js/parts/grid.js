// A grid of pictures. It is one stop for the Tab key, and nothing in it moves once it is painted.

import { state } from "../state/store.js";
import { classes, html, useEffect, useLayoutEffect, useRef, useState } from "./html.js";
import { justified, neighbour } from "./rows.js";
import { useRatios } from "./thumbnails.js";
import { Tile, isPlainKey, pressedOn } from "./tile.js";

const PLACEHOLDERS = Array.from({ length: 40 }, (_, index) => [1.5, 1.33, 0.75, 1.5, 1, 1.5, 1.33][index % 7]);
const NONE = [];

function indexOf(element) {
  const tile = element?.closest(".tile");
  return tile ? [...tile.parentElement.children].indexOf(tile) : -1;
}

function useWidth(element) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(element.current.clientWidth);
    const observer = new ResizeObserver(() => requestAnimationFrame(() => element.current && measure()));
    observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, []);
  return width;
}

/** The last pictures stay until enough of the new ones have loaded to fill the window, so it never blinks. */
function useLayout(images, hasMore, width, element) {
  const ratios = useRatios(images);
  const shown = useRef({ images: NONE, ratios: NONE });
  const next = { images, ratios, isWhole: !hasMore && ratios.length === images.length };
  const laidOut = ({ ratios, isWhole }) => (width ? justified(ratios, width, isWhole) : { boxes: [], height: 0 });
  const visible = innerHeight - (element.current?.getBoundingClientRect().top ?? 0);
  const isReady = ratios.length === images.length || laidOut(next).height >= Math.min(visible, laidOut(shown.current).height);
  if (isReady) shown.current = next;
  return { ...shown.current, ...laidOut(shown.current), isSettled: ratios.length === images.length };
}

function Placeholders({ width, count }) {
  const { boxes, height } = justified(PLACEHOLDERS.slice(0, count), width, false);
  const styleOf = (box) => Object.fromEntries(Object.entries(box).map(([name, pixels]) => [name, `${pixels}px`]));
  return html`
    <div class="placeholders" style=${{ height: `${height}px` }}>
      ${boxes.map((box) => html`<div style=${styleOf(box)} />`)}
    </div>`;
}

/** Without `images`, the first are on their way. `onMore` is called when the end comes near. */
export function Grid({ images, label, isStale, hasMore, onMore, badgeOf, side = "", ...tile }) {
  const [list, end] = [useRef(), useRef()];
  const width = useWidth(list);
  const layout = useLayout(images ?? NONE, hasMore, width, list);
  const [position, setPosition] = useState(0);
  const current = Math.min(position, layout.boxes.length - 1);
  const focus = (index, options) => list.current.children[index]?.firstChild.focus(options);

  useLayoutEffect(() => setPosition(0), [state.entry.thread]);

  // The focus keeps its place in the grid while the pictures change under it.
  const hadFocus = list.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && indexOf(document.activeElement) !== current) focus(current, { preventScroll: true });
  }, [layout.images]);

  const opened = state.place.side === side ? state.place.open : "";
  useLayoutEffect(() => {
    if (!opened) return;
    const { visit } = state.entry;
    return () => {
      // After a mark the picture has another rank, and to follow it would move the page.
      if (state.place.open || state.entry.visit !== visit) return;
      list.current?.querySelector(`[data-id="${CSS.escape(opened)}"] a`)?.focus();
    };
  }, [opened]);

  useEffect(() => {
    if (!hasMore || !layout.isSettled) return;
    const observer = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && onMore(), { rootMargin: "800px" });
    observer.observe(end.current);
    return () => observer.disconnect();
  }, [images, hasMore, isStale, layout.isSettled]);

  const pressed = (event) => {
    const index = indexOf(event.target);
    const target = neighbour(layout.boxes, index, event.key);
    if (target === undefined || !isPlainKey(event)) return pressedOn(layout.images[index], event);
    event.preventDefault();
    focus(target);
  };
  // Tiles have no keys, so they stay where they are: a browser scrolls after one that moves with the focus in it.
  const isBusy = Boolean(!images || isStale || !layout.isSettled);
  return html`
    <ol ref=${list} class=${classes("grid", (isStale || layout.images !== images) && "stale")} aria-label=${label}
      aria-busy=${isBusy} style=${{ height: `${layout.height}px` }} onKeyDown=${pressed}
      onFocusIn=${(event) => setPosition(indexOf(event.target))}>
      ${layout.boxes.map((box, index) => html`
        <${Tile} image=${layout.images[index]} box=${box} side=${side}
          isCurrent=${index === current} badge=${badgeOf?.(layout.images[index])} ...${tile} />`)}
    </ol>
    <div ref=${end}>
      ${width > 0 && (!images || !layout.isWhole) && html`
        <${Placeholders} width=${width} count=${layout.height ? 14 : 40} />`}
    </div>`;
}
