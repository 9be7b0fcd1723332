// The examples of the search, which stay in view above the results.

import { Button, FileButton, Icon, IconButton } from "../parts/controls.js";
import { Cutout, usePicture } from "../parts/cutout.js";
import { classes, html, useLayoutEffect, useRef } from "../parts/html.js";
import { shapesIn } from "../sketch/drawing.js";
import { addExamples, fileExamples, replaceExample, sketchId } from "../state/examples.js";
import { go, startSearch } from "../state/navigation.js";
import { SKETCH, decoded } from "../state/pictures.js";
import { isSearch } from "../state/place.js";
import { openDialog, state } from "../state/store.js";
import { ObjectsButton } from "./objects.js";

function Example({ example }) {
  const picture = usePicture(example.id);
  const [isLiked, isSketch] = [example.relevance > 0, example.id.startsWith(SKETCH)];
  const changed = (changes) => replaceExample(example, { ...example, ...changes });
  const redrawn = (shapes) => changed({ id: sketchId(shapes), objects: [] });
  const edit = () =>
    isSketch
      ? openDialog("sketch", { shapes: shapesIn(example.id.slice(SKETCH.length)), onDone: redrawn })
      : openDialog("crop", { picture, region: example.region, onDone: (region) => changed({ region, objects: [] }) });
  const remove = ({ target }) => {
    // Or the focus would go with the button, back to the top of the page.
    target.closest(".tray").lastElementChild.focus({ preventScroll: true });
    replaceExample(example);
  };
  const name = picture?.path ?? "this example";
  const editing = isSketch ? "Change the sketch" : `Crop ${name}`;
  return html`
    <li class=${classes("example", isLiked ? "more" : "less")}>
      <button type="button" class="picture" aria-label=${editing} title=${editing} disabled=${!picture}
        onClick=${edit}>
        <${Cutout} example=${example} /><span class="hint"><${Icon} name=${isSketch ? "pencil" : "crop"} /></span>
      </button>
      <${IconButton} kind="sign" icon=${isLiked ? "thumbs-up" : "thumbs-down"}
        label=${`${isLiked ? "More" : "Less"} like ${name}: press for ${isLiked ? "less" : "more"}`}
        onClick=${() => changed({ relevance: -example.relevance })} />
      <${IconButton} kind="remove" icon="x" label=${`Remove ${name}`} onClick=${remove} />
    </li>`;
}

function Filters({ name, icon, read = (value) => value }) {
  const values = state.place[name];
  return values.map((value) => html`
    <button type="button" class="chip" aria-label=${`Remove the filter ${read(value)}`}
      onClick=${() => go({ [name]: values.filter((other) => other !== value) })}>
      <${Icon} name=${icon} /><bdi class="clipped">${read(value)}</bdi><${Icon} name="x" />
    </button>`);
}

export function Tray() {
  const { examples } = state.place;
  const list = useRef();
  useLayoutEffect(() => void list.current?.scrollTo(list.current.scrollWidth, 0), [examples.length]);
  const advice = `${isSearch(state.place) ? "" : "A random sample. "}Mark a picture to see more like it.`;
  return html`
    <div class="tray">
      ${examples.length > 0 && html`
        <ul ref=${list} aria-label="Examples">
          ${examples.map((example) => html`
            <${Example} key=${example.id + JSON.stringify(example.region)} example=${example} />`)}
        </ul>
        <${FileButton} as=${IconButton} icon="plus" label="Add a picture to the examples" multiple
          onFiles=${(files) => addExamples(...fileExamples(files))} />`}
      <${ObjectsButton} />
      <${Filters} name="folders" icon="folder" read=${decoded} />
      <${Filters} name="keywords" icon="tag" />
      ${!examples.length && html`<p class="muted">${advice}</p>`}
      <${Button} kind="quiet" icon=${isSearch(state.place) ? null : "shuffle"}
        onClick=${() => startSearch({ plot: "" })}>
        ${isSearch(state.place) ? "Start over" : "Shuffle"}
      <//>
    </div>`;
}
