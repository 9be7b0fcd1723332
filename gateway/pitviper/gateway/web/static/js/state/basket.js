// The basket: a list of images' ids, which this browser keeps.

import { counted } from "../parts/format.js";
import { toast } from "../parts/messages.js";
import { state, update } from "./store.js";

const LARGEST = 10_000;

export const isInBasket = (id) => state.basket.includes(id);

export function addToBasket(...ids) {
  const basket = [...new Set([...state.basket, ...ids])];
  if (basket.length > LARGEST) toast(`The basket holds at most ${counted(LARGEST, "picture")}. Export it, and empty it.`);
  else update({ basket });
}

export function toggleInBasket(id) {
  if (isInBasket(id)) update({ basket: state.basket.filter((other) => other !== id) });
  else addToBasket(id);
}

export function emptyBasket() {
  const ids = state.basket;
  update({ basket: [] });
  toast(`Took ${counted(ids.length, "picture")} out of the basket.`, () => addToBasket(...ids));
}
