// What the user does to the examples of a search. The first good one is the query, and the rest are feedback.

import { written } from "../sketch/drawing.js";
import { go, goToTop, startSearch } from "./navigation.js";
import { SKETCH, keepFile } from "./pictures.js";
import { isSearch } from "./place.js";
import { state } from "./store.js";

export const liked = (id, region = null) => ({ id, relevance: 1, region });

export const sketchId = (shapes) => SKETCH + written(shapes);

export const fileExamples = (files) => files.map((file) => liked(keepFile(file)));

export const searchBy = (...examples) => startSearch({ examples });

const markOn = (id) => state.place.examples.find((example) => example.id === id && !example.region);

/** 1, -1, or 0 if the whole image is no example. */
export const relevanceOf = (id) => markOn(id)?.relevance ?? 0;

/** Without `next`, the example is taken away. */
export function replaceExample(example, next) {
  go({ examples: state.place.examples.map((other) => (other === example ? next : other)).filter(Boolean) });
}

export function addExamples(...added) {
  const examples = [...state.place.examples, ...added];
  if (!isSearch(state.place)) searchBy(...added);
  else if (state.place.view) goToTop({ view: "", examples });
  else go({ examples });
}

/** The same mark again takes it back. */
export function mark(id, relevance) {
  const old = markOn(id);
  if (old) replaceExample(old, old.relevance !== relevance && { ...old, relevance });
  else addExamples({ id, relevance, region: null });
}
