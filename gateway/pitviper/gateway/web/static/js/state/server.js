// What the server says of this user: who they are, and what they may search.

import { get } from "../api.js";
import { update } from "./store.js";

export async function loadServer(signal) {
  const [me, { collections }] = await Promise.all([get("me", {}, signal), get("collections", {}, signal)]);
  update({ server: { me, collections } });
}
