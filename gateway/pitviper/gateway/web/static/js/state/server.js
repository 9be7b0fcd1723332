// What the server says of this user: who they are, and what they may search.

import { get } from "../api.js";
import { chosenCollections } from "./navigation.js";
import { state, update } from "./store.js";

export async function loadServer(signal) {
  const [me, { collections }] = await Promise.all([get("me", {}, signal), get("collections", {}, signal)]);
  update({ server: { me, collections } });
}

/** Another server's collections can only be searched. */
export const ownCollections = () => state.server.collections.filter(({ engine }) => !engine).map(({ name }) => name);

/** For the views that take one collection of this server. */
export const ownCollection = () => chosenCollections().find((name) => ownCollections().includes(name)) ?? ownCollections()[0];
