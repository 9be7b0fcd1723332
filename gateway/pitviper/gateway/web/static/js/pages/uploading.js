// Adding pictures to a collection, by choosing or dropping files and folders.

import { Button, Field, FileButton, Icon, Select } from "../parts/controls.js";
import { counted, number } from "../parts/format.js";
import { classes, html, useRef, useState } from "../parts/html.js";
import { toast } from "../parts/messages.js";
import { startSearch } from "../state/navigation.js";
import { ownCollection, ownCollections } from "../state/server.js";
import { state } from "../state/store.js";
import { stopUploads, upload } from "../state/uploads.js";

const NEW = "";

const isHidden = (path) => /(^|\/)\./.test(path);

/** Each file of what was dropped, with its path. */
async function filesIn(entry) {
  const outcome = (method, owner) => new Promise(method.bind(owner));
  if (entry.isFile) return [[await outcome(entry.file, entry), entry.fullPath.slice(1)]];
  const [reader, inside] = [entry.createReader(), []];
  // A browser lists a folder a hundred entries at a time.
  for (let some; (some = await outcome(reader.readEntries, reader)).length; ) inside.push(...some);
  return (await Promise.all(inside.map(filesIn))).flat();
}

export function FailedFiles({ failed }) {
  return html`
    <div class="scrolled" tabindex="0" role="region" aria-label="Files that failed">
      <table>
        <thead><tr><th>File</th><th>Why it failed</th></tr></thead>
        <tbody>${failed.map(({ path, reason }) => html`
          <tr><td class="wrapped"><bdi>${path}</bdi></td><td class="wrapped">${reason}</td></tr>`)}</tbody>
      </table>
    </div>`;
}

function Progress({ collection, total, added, known, failed }) {
  const done = added + known + failed.length;
  const outcomes = [
    `${counted(added, "picture")} added`,
    known && `${number(known)} already there`,
    failed.length && `${number(failed.length)} failed`,
  ];
  return html`
    <div class="row">
      <b role="status">${done < total ? `Uploading: ${number(done)} of ${number(total)}` : outcomes.filter(Boolean).join(", ")}</b>
      <span class="spacer" />
      ${done < total && html`<${Button} onClick=${stopUploads}>Stop<//>`}
      ${done === total && failed.length > 0 && html`
        <${Button} icon="refresh-cw" onClick=${() => upload(failed)}>Try those again<//>`}
      ${done === total && added + known > 0 && html`
        <${Button} onClick=${() => startSearch({ collections: [collection], folders: [], keywords: [] })}>Show the collection<//>`}
    </div>
    ${done < total && html`<progress value=${done} max=${total} aria-label="Uploads" />`}
    ${failed.length > 0 && html`<${FailedFiles} failed=${failed} />`}`;
}

export function Uploading() {
  const [chosen, setChosen] = useState(ownCollection() ?? NEW);
  const [isOver, setOver] = useState(false);
  const form = useRef();
  // The form is read first, as it may have changed or gone by the time a large folder is `listed`.
  const add = async (listed) => {
    if (!form.current.reportValidity()) return;
    const { fresh, folder } = Object.fromEntries(new FormData(form.current));
    const nameOf = (path) => [...folder.split("/").map((part) => part.trim()).filter(Boolean), path].join("/");
    const collection = chosen || fresh.trim();
    const pairs = (await listed).filter(([, path]) => !isHidden(path));
    upload(pairs.map(([file, path]) => ({ collection, name: nameOf(path), file })));
  };
  const picked = (files) => add(files.map((file) => [file, file.webkitRelativePath || file.name]));
  const dragged = (event) => {
    event.preventDefault();
    setOver(event.type === "dragover");
  };
  const dropped = (event) => {
    dragged(event);
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const listed = items.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      // A picture that is dragged out of another program is a file that lies nowhere.
      return entry ? filesIn(entry) : [[file, file.name]];
    });
    add(Promise.all(listed).then((lists) => lists.flat())).catch(({ message }) => toast(`Nothing was added. ${message}`));
  };
  const choices = [...ownCollections().map((name) => [name, name]), [NEW, "A new collection…"]];
  return html`
    <section class="card" aria-label="Add pictures" onDragOver=${dragged} onDragLeave=${dragged} onDrop=${dropped}>
      <h2>Add pictures</h2>
      <form ref=${form} class="fields" onSubmit=${(event) => event.preventDefault()}>
        <${Field} as=${Select} label="To the collection" value=${chosen} choices=${choices} onChoose=${setChosen} />
        ${chosen === NEW && html`<${Field} label="Its name" name="fresh" required autocomplete="off" />`}
        <${Field} label="In the folder" name="folder" placeholder="None" autocomplete="off" />
      </form>
      <div class=${classes("target", isOver && "over")}>
        <${Icon} name="upload" />
        <p>Drop pictures or folders here. They can be searched as soon as they are in.</p>
        <div class="row">
          <${FileButton} kind="primary" multiple onFiles=${picked}>Choose pictures<//>
          <${FileButton} folder onFiles=${picked}>Choose a folder<//>
        </div>
      </div>
      ${state.uploads && html`<${Progress} ...${state.uploads} />`}
    </section>`;
}
