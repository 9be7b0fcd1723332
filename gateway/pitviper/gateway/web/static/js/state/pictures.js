// The picture behind an id. The user's own files stay in this browser, so that Back and a reload find them.

import { pngOf, shapesIn } from "../sketch/drawing.js";
import { randomKey } from "./navigation.js";

export const FILE = "file:";
export const SKETCH = "sketch:";
const FILES_KEPT = 20;
// How the path of another server's image begins.
const SEAL = /^@[\w-]{24,}~\//;

const own = new Map();

const isIndexed = (id) => !id.startsWith(FILE) && !id.startsWith(SKETCH);

/** Unlike `decodeURIComponent`, it accepts bytes that are not UTF-8. */
export const decoded = (encoded) => new URLSearchParams(`=${encoded}`).get("");

export const encodedPathOf = (id) => id.slice(id.indexOf("/") + 1);

/** As a result would give it. */
export function imageOf(id) {
  const [collection, path] = [id.split("/")[0], encodedPathOf(id)].map(decoded);
  return { id, collection, path: path.replace(SEAL, ""), thumbnail: `thumbnails/${id}`, url: `images/${id}` };
}

/** A file or a sketch also has its `blob`. A file that this browser does not have gives nothing. */
export async function pictureOf(id) {
  if (isIndexed(id)) return imageOf(id);
  if (!own.has(id)) own.set(id, blobOf(id).then((blob) => blob && described(id, blob)));
  return own.get(id);
}

/** It gives the file's id. */
export function keepFile(file) {
  const id = `${FILE}${Date.now().toString(36)}-${randomKey()}`;
  own.set(id, described(id, file));
  // If the browser will not store it, it still serves until the tab is reloaded.
  store(id, file).catch(() => {});
  return id;
}

export const forgetFiles = () => inFiles((files) => files.clear());

function described(id, blob) {
  // An SVG file behind a `blob:` URL would be a page of this site, if it were opened in a tab.
  const url = URL.createObjectURL(blob.slice(0, blob.size, "image/png"));
  return { id, blob, path: blob.name ?? "Your sketch", thumbnail: url, url };
}

function blobOf(id) {
  if (id.startsWith(SKETCH)) return pngOf(shapesIn(id.slice(SKETCH.length)));
  return inFiles((files) => files.get(id)).catch(() => undefined);
}

async function store(id, file) {
  await inFiles((files) => files.put(file, id));
  const oldestFirst = await inFiles((files) => files.getAllKeys());
  for (const old of oldestFirst.slice(0, -FILES_KEPT)) await inFiles((files) => files.delete(old));
}

const opened = () =>
  new Promise((resolve, reject) => {
    const opening = indexedDB.open("pitviper");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });

async function inFiles(ask) {
  const database = await opened();
  const transaction = database.transaction("files", "readwrite");
  const request = ask(transaction.objectStore("files"));
  database.close();
  // A request succeeds before it is committed, and leaving the page until then would undo it.
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}
