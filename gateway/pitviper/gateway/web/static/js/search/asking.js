// From the place to what the API is asked.

import { search } from "../api.js";
import { chosenCollections } from "../state/navigation.js";
import { state } from "../state/store.js";

export const OBJECTS = "objects";

/** The search that is shown, by one of its methods. */
export function askedBy({ algorithm, options }) {
  const { examples, text, folders, keywords } = state.place;
  const query = queryExampleOf(state.place);
  const objects = algorithm === OBJECTS && query?.relevance > 0 ? query.objects : undefined;
  return { collections: chosenCollections(), examples, objects, text, folders, keywords, options: { ...options, algorithm } };
}

export const withOptions = (asked, options) => ({ ...asked, options: { ...asked.options, ...options } });

/** For the best result, unless an image's id is given. It gives that `result`, if any, and the `scene` of the query's `example`. */
export async function explained(asked, signal, id) {
  const only = id ? [id] : [];
  const { results, scene } = await search({ ...withOptions(asked, { explain: true, top: 1, cutoff: null }), only }, signal);
  return { result: results[0], scene, example: queryExampleOf(asked) };
}

export const queryExampleOf = ({ examples }) => examples.find((example) => example.relevance > 0) ?? examples[0];
