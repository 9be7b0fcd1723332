// The only way to the server. URLs are relative, so the page also works in a folder behind a proxy.

import { pictureOf } from "./state/pictures.js";
import { state } from "./state/store.js";

const ROOT = "api/v1/";
const MISSING_FILE =
  "This search had a picture from someone's own device, which a link does not carry. Drop that picture here to use it.";

function encoded(body) {
  if (body === undefined || body instanceof FormData || body instanceof Blob) return { body };
  return { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
}

/** A failure's `message` names the cause, and its `status` is that of HTTP, if there was a reply. */
async function send(method, path, { query = {}, body, signal } = {}) {
  const parameters = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const url = `${ROOT}${path}${parameters.length ? "?" : ""}${new URLSearchParams(parameters)}`;
  const response = await fetch(url, { method, signal, ...encoded(body) }).catch(() => {
    throw new Error("The server does not answer. Check that it is running, and that you are online.");
  });
  if (response.ok) return response;
  // A proxy's own errors are not JSON.
  const { error } = await response.json().catch(() => ({ error: `the server answered with status ${response.status}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const call = async (...request) => (await send(...request)).json();

export const get = (path, query, signal) => call("GET", path, { query, signal });

/** As the API takes it, but each example has an `id`, whatever kind of picture it is. */
export async function search(asked, signal) {
  const form = new FormData();
  const examples = [];
  for (const [number, { id, relevance, region }] of asked.examples.entries()) {
    const picture = await pictureOf(id);
    if (picture?.blob) form.set(`picture-${number}`, picture.blob, picture.path);
    if (picture) examples.push({ relevance, region, ...(picture.blob ? { upload: `picture-${number}` } : { image: id }) });
  }
  // Without the file that they were chosen in, the objects' numbers would stand for another example's.
  const query = asked.objects && (await pictureOf(asked.examples.find(({ relevance }) => relevance > 0).id));
  const objects = query ? asked.objects : [];
  const json = { ...asked, examples, objects, search_id: state.entry.thread };
  const hasUploads = examples.some((example) => example.upload);
  if (hasUploads) form.set("search", JSON.stringify(json));
  const answer = await call("POST", "search", { body: hasUploads ? form : json, signal });
  if (examples.length < asked.examples.length) answer.notices.push(MISSING_FILE);
  return answer;
}

/** By a form, which the browser saves as it comes, however large it is. */
export async function download(format, images) {
  // A form that is refused would replace the page with the refusal, so it is tried first.
  await (await send("POST", "export", { body: { format, images } })).body.cancel();
  const form = Object.assign(document.createElement("form"), { method: "post", action: `${ROOT}export`, hidden: true });
  for (const [name, value] of [["format", format], ...images.map((id) => ["images", id])]) {
    form.append(Object.assign(document.createElement("input"), { name, value }));
  }
  document.body.append(form);
  form.submit();
  form.remove();
}
