// The shapes of thumbnails, which are learned by loading them before they are laid out.

import { useLayoutEffect, useState } from "./html.js";

const KEPT = 3000;
// After this, a thumbnail that has not come no longer holds up those behind it.
const PATIENCE_SECONDS = 4;
const AT_ONCE = 12;
const USUAL_RATIO = 4 / 3;

// The element is kept too: while it lives, the browser paints another of that URL without asking again.
const loaded = new Map();

function load(url) {
  return new Promise((resolve) => {
    const element = new Image();
    const settle = () => {
      clearTimeout(timer);
      if (!loaded.has(url)) loaded.set(url, { element, ratio: element.naturalWidth / element.naturalHeight || USUAL_RATIO });
      if (loaded.size > KEPT) loaded.delete(loaded.keys().next().value);
      resolve();
    };
    const timer = setTimeout(settle, PATIENCE_SECONDS * 1000);
    element.onload = element.onerror = settle;
    element.src = url;
  });
}

/** The ratios of as many of the first `images` as have loaded. The others load in order. */
export function useRatios(images) {
  const [, setChanges] = useState(0);
  for (const image of images) image.ratio ??= loaded.get(image.thumbnail)?.ratio;
  useLayoutEffect(() => {
    const queue = images.filter((image) => !image.ratio);
    let frame;
    const work = async () => {
      for (let image; (image = queue.shift()); ) {
        await load(image.thumbnail);
        frame ??= requestAnimationFrame(() => {
          frame = undefined;
          // A count, because a busy browser can give two frames the same time.
          setChanges((count) => count + 1);
        });
      }
    };
    for (let worker = 0; worker < AT_ONCE; worker++) work();
    // What an abandoned search has not yet asked for must not delay the next one.
    return () => queue.splice(0);
  }, [images]);
  const missing = images.findIndex((image) => !image.ratio);
  return (missing < 0 ? images : images.slice(0, missing)).map((image) => image.ratio);
}
