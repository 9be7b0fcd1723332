// A picture's annotations, and their editing by those who may. An edit sends only the fields that were changed.

import { call, get } from "../api.js";
import { Button, Field, submitted } from "../parts/controls.js";
import { titled } from "../parts/format.js";
import { html, useLayoutEffect, useRef, useState } from "../parts/html.js";
import { useAction, useLoaded } from "../parts/loading.js";
import { Problem, toast } from "../parts/messages.js";
import { startSearch } from "../state/navigation.js";

const USUAL_FIELDS = ["title", "caption", "keywords"];
const TAGS = ["keywords", "people", "place"];
const NOT_YET = "Saved. Searches will see it once the cluster has caught up.";

const inOrder = (names) => [...new Set([...USUAL_FIELDS.filter((name) => names.includes(name)), ...names])];

function Values({ name, values }) {
  if (!TAGS.includes(name)) return values.map((value) => html`<dd dir="auto">${value}</dd>`);
  return html`
    <dd class="row">
      ${values.map((text) => html`<button type="button" class="chip" title="Search for this"
        onClick=${() => startSearch({ text })}><bdi>${text}</bdi></button>`)}
    </dd>`;
}

function Editor({ id, annotations, isEdited, onDone }) {
  const [added, setAdded] = useState([]);
  const [drafts, setDrafts] = useState(new Map());
  const names = [...new Set([...USUAL_FIELDS, ...annotations.keys(), ...added])];
  const newName = useRef();
  const { run, isBusy, error } = useAction(async (method, body) => {
    const saved = await call(method, "annotations", { query: { id }, body });
    toast(saved.is_searchable ? "Saved." : NOT_YET);
    onDone(saved);
  });
  const valuesIn = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
  const fields = Object.fromEntries([...drafts].map(([name, text]) => [name, valuesIn(text)]));
  const save = () => (drafts.size ? run("PATCH", { fields }) : onDone());
  const add = (event) => {
    event.preventDefault();
    setAdded([...added, newName.current.value.trim().toLowerCase()].filter(Boolean));
    newName.current.value = "";
  };
  // The large view's keys would leave this picture, and lose what was typed.
  const pressed = (event) => {
    event.stopPropagation();
    if (event.key !== "Escape") return;
    event.preventDefault();
    onDone();
  };
  return html`
    <form class="stack" onSubmit=${submitted(save)} onKeyDown=${pressed}>
      ${names.map((name) => html`
        <${Field} key=${name} as="textarea" dir="auto" rows="2" label=${titled(name)} readonly=${isBusy}
          hint=${TAGS.includes(name) ? "One to a line." : undefined}
          value=${drafts.get(name) ?? annotations.get(name)?.join("\n") ?? ""}
          onInput=${({ target }) => setDrafts(new Map(drafts).set(name, target.value))} />`)}
      <div class="inline">
        <input ref=${newName} aria-label="Name of another field" placeholder="Another field, such as creator"
          onKeyDown=${(event) => event.key === "Enter" && add(event)} />
        <${Button} icon="plus" onClick=${add}>Add<//>
      </div>
      <${Problem} error=${error} />
      <div class="row">
        <${Button} type="submit" kind="primary" aria-disabled=${isBusy}>Save<//>
        <${Button} onClick=${() => onDone()}>Cancel<//>
        ${isEdited && html`<${Button} kind="quiet" onClick=${() => run("DELETE")}>Take back all edits<//>`}
      </div>
      <small>The picture's own file is never changed.</small>
    </form>`;
}

/** `children` is given what the server knows of the picture, and is shown below. */
export function Annotations({ id, children }) {
  const { value, error } = useLoaded((signal) => get("annotations", { id }, signal), [id]);
  const [{ isEditing, saved }, setEditing] = useState({});
  const section = useRef();
  useLayoutEffect(() => {
    if (isEditing !== undefined) section.current.querySelector("textarea, button")?.focus();
  }, [isEditing]);
  const known = saved ?? value;
  const annotations = new Map(Object.entries(known?.annotations ?? {}));
  const isEdited = Object.keys(known?.edited ?? {}).length > 0;
  return html`
    <section ref=${section} class="annotations stack" aria-label="Annotations">
      <div class="row">
        <h3>Annotations</h3>${isEdited && html`<small>edited</small>`}<span class="spacer" />
        ${known?.may_edit && !isEditing && html`
          <${Button} kind="quiet" icon="pencil" onClick=${() => setEditing({ isEditing: true, saved })}>Edit<//>`}
      </div>
      ${error ? html`<${Problem} error=${error} />`
        : isEditing ? html`<${Editor} id=${id} annotations=${annotations} isEdited=${isEdited}
          onDone=${(next) => setEditing({ isEditing: false, saved: next ?? saved })} />`
        : !annotations.size ? html`<small>${known ? "This picture has none." : "Loading…"}</small>`
        : html`<dl>${inOrder([...annotations.keys()]).map((name) => html`
          <div><dt>${titled(name)}</dt><${Values} name=${name} values=${annotations.get(name)} /></div>`)}</dl>`}
      ${known && !isEditing && children(known)}
    </section>`;
}
