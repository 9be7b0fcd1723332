// The ways to start a search: words, a picture that is chosen, dropped or pasted, and a sketch.

import { FileButton, Icon, IconButton } from "../parts/controls.js";
import { html, useLayoutEffect, useRef, useState } from "../parts/html.js";
import { toast } from "../parts/messages.js";
import { isPlainKey } from "../parts/tile.js";
import { fileExamples, liked, searchBy, sketchId } from "../state/examples.js";
import { goToTop, startSearch } from "../state/navigation.js";
import { openDialog, state } from "../state/store.js";

const MOST_FILES = 20;
const TOO_MANY = `A search takes up to ${MOST_FILES} files at once. To add pictures to a collection, see Manage.`;
const ONLY_A_LINK = "That was a link, and Pitviper opens no other sites. Copy the picture itself, and paste it here.";
// A phone has nothing to drop, and no room to say so.
const INVITATION = matchMedia("(hover: none)").matches ? "Search" : "Type words, or drop a picture";

function searchByFiles(files) {
  if (files.length > MOST_FILES) toast(TOO_MANY);
  else if (files.length) searchBy(...fileExamples(files));
}

export function SearchBar() {
  const input = useRef();
  const { text, examples, view } = state.place;
  useLayoutEffect(() => void (input.current.value = text), [text, state.entry.thread]);
  useLayoutEffect(() => {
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
        placeholder=${refines ? "Add words" : INVITATION} />
      <${FileButton} as=${IconButton} icon="image-up" label="Search by a picture" multiple onFiles=${searchByFiles} />
      <${IconButton} icon="brush" label="Search by a sketch" onClick=${sketch} />
    </form>`;
}

/** The whole window takes files, but where they would be meant as uploads. */
export function DropZone() {
  const [isOver, setOver] = useState(false);
  useLayoutEffect(() => {
    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    const isOurs = (event) => hasFiles(event) && state.place.view !== "manage";
    const isTyping = (event) => !hasFiles(event) && event.target.matches("input, textarea");
    const listeners = {
      dragover(event) {
        setOver(isOurs(event));
        if (!isTyping(event)) event.preventDefault();
      },
      dragleave: (event) => event.relatedTarget || setOver(false),
      drop(event) {
        setOver(false);
        if (isTyping(event)) return;
        if (isOurs(event)) searchByFiles([...event.dataTransfer.files]);
        else if (!hasFiles(event)) toast(ONLY_A_LINK);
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
  return isOver && html`
    <div class="drop-zone"><${Icon} name="image-up" /><h2>Drop a picture to search by it</h2></div>`;
}
