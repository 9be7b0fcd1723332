// The ways to start a search: words, a picture that is chosen, dropped or pasted, and a sketch.

import { FileButton, Icon, IconButton } from "../parts/controls.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../parts/html.js";
import { toast } from "../parts/messages.js";
import { isPlainKey } from "../parts/tile.js";
import { fileExamples, liked, searchBy, sketchId } from "../state/examples.js";
import { goToTop, startSearch } from "../state/navigation.js";
import { openDialog, state } from "../state/store.js";

const MOST_FILES = 20;

function searchByFiles(files) {
  if (files.length > MOST_FILES) toast(`A search takes up to ${MOST_FILES} files at once. To add pictures to a collection, see Manage.`);
  else if (files.length) searchBy(...fileExamples(files));
}

export function SearchBar() {
  const input = useRef();
  const { text, examples, view } = state.place;
  useLayoutEffect(() => void (input.current.value = text), [text, state.entry.thread]);
  useEffect(() => {
    const pressed = (event) => {
      if (!isPlainKey(event) || document.querySelector("dialog")) return;
      if (event.key === "/") input.current.select();
      else if (event.key === "?") openDialog("keys");
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  }, []);
  const refines = examples.length > 0 && !view;
  const submit = (event) => {
    event.preventDefault();
    (refines ? goToTop : startSearch)({ text: input.current.value.trim() });
    // On a phone, that puts the keyboard away.
    if (matchMedia("(pointer: coarse)").matches) input.current.blur();
  };
  const sketch = () => openDialog("sketch", { onDone: (shapes) => searchBy(liked(sketchId(shapes))) });
  return html`
    <form class="search-bar" role="search" onSubmit=${submit}>
      <${Icon} name="search" />
      <input ref=${input} type="search" aria-label="Words" enterkeyhint="search" autocomplete="off"
        placeholder=${refines ? "Add words" : matchMedia("(hover: none)").matches ? "Search" : "Type words, or drop a picture"} />
      <${FileButton} as=${IconButton} icon="image-up" label="Search by a picture" multiple onFiles=${searchByFiles} />
      <${IconButton} icon="brush" label="Search by a sketch" onClick=${sketch} />
    </form>`;
}

/** The whole window takes files. Where a view takes them itself, it has its own `onDrop`. */
export function DropZone() {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const isOurs = (event) => event.dataTransfer.types.includes("Files") && !event.defaultPrevented;
    const listeners = {
      dragover(event) {
        setOver(isOurs(event));
        if (!event.target.matches("input, textarea") || isOurs(event)) event.preventDefault();
      },
      dragleave: (event) => event.relatedTarget || setOver(false),
      drop(event) {
        setOver(false);
        if (isOurs(event)) searchByFiles([...event.dataTransfer.files]);
        else if (event.defaultPrevented || event.target.matches("input, textarea")) return;
        else toast("That was a link, and Pitviper opens no other sites. Copy the picture itself, and paste it here.");
        event.preventDefault();
      },
      paste(event) {
        // Text that is copied from a document often comes with a picture of itself.
        const isText = event.target.matches("input, textarea") && event.clipboardData.types.includes("text/plain");
        if (!isText && !document.querySelector("dialog")) searchByFiles([...event.clipboardData.files]);
      },
    };
    for (const [name, listener] of Object.entries(listeners)) addEventListener(name, listener);
    return () => Object.entries(listeners).forEach(([name, listener]) => removeEventListener(name, listener));
  }, []);
  return isOver && html`<div class="drop-zone"><${Icon} name="image-up" /><h2>Drop a picture to search by it</h2></div>`;
}
