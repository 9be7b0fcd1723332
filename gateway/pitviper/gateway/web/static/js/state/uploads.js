// The queue of uploads. It goes on while other views are shown, and a file counts as added only once the server says so.

import { call } from "../api.js";
import { loadServer } from "./server.js";
import { state, update } from "./store.js";

const AT_ONCE = 3;

const waiting = [];
let senders = 0;

const count = (changes) => update({ uploads: { ...state.uploads, ...changes } });

async function sendOne(item) {
  const { collection, name, file } = item;
  try {
    const { is_new: isNew } = await call("POST", "uploads", { query: { collection, name, if_taken: "rename" }, body: file });
    count(isNew ? { added: state.uploads.added + 1 } : { known: state.uploads.known + 1 });
  } catch (error) {
    count({ failed: [...state.uploads.failed, { ...item, path: name, reason: error.message }] });
  }
}

async function sendAll() {
  senders++;
  while (waiting.length) await sendOne(waiting.shift());
  // The list of collections may have grown. If it cannot be had, the old one serves until a reload.
  if (--senders === 0) await loadServer().catch(() => {});
}

/** Each item has a `collection`, a `name` in it, and a `file`. */
export function upload(items) {
  if (!items.length) return;
  if (!senders) count({ total: 0, added: 0, known: 0, failed: [] });
  count({ total: state.uploads.total + items.length, collection: items[0].collection });
  for (const item of items) waiting.push(item);
  while (senders < AT_ONCE && waiting.length) sendAll();
}

export const stopUploads = () => count({ total: state.uploads.total - waiting.splice(0).length });

addEventListener("beforeunload", (event) => senders && event.preventDefault());
