// The options panel. It is drawn from the algorithm's property sheet, and knows no option by name but those that it hides.

import { Button, Check, Field, IconButton, Select, submitted } from "../parts/controls.js";
import { titled } from "../parts/format.js";
import { html, useLayoutEffect, useRef, useState } from "../parts/html.js";
import { go } from "../state/navigation.js";
import { state, update } from "../state/store.js";
import { askedBy } from "./asking.js";
import { Weights } from "./weights.js";

const SET_BY_THE_PAGE = ["top", "explain", "annotations"];
const SLIDER_END = 4;
const NAMES = { adefault: "Best match" };

function changeMethod(side, changes) {
  go({ methods: state.place.methods.with(side, { ...state.place.methods[side], ...changes }) });
}

export function AlgorithmSelect({ algorithms, side, ...rest }) {
  const { algorithm } = state.place.methods[side];
  const ids = new Set([...algorithms.map(({ id }) => id), algorithm]);
  return html`
    <${Select} value=${algorithm} choices=${[...ids].map((id) => [id, NAMES[id] ?? titled(id)])}
      onChoose=${(id) => changeMethod(side, { algorithm: id, options: {} })} ...${rest} />`;
}

function Slider({ label, value, onChange }) {
  const [dragged, setDragged] = useState(null);
  const released = ({ target }) => {
    setDragged(null);
    onChange(target.valueAsNumber);
  };
  const shown = dragged ?? value;
  return html`
    <label class="slider">
      <span class="clipped">${label}</span>
      <input type="range" min="0" max=${Math.max(SLIDER_END, value)} step="0.25" value=${shown} aria-label=${label}
        onInput=${({ target }) => setDragged(target.valueAsNumber)} onChange=${released} />
      <span class="muted">${shown ? `×${shown}` : "off"}</span>
    </label>`;
}

/** What is typed is kept until it is entered, as the panel may be drawn again at any time. */
function NumberField({ value, onEnter, ...field }) {
  const [typed, setTyped] = useState(null);
  const entered = ({ target }) => {
    if (!target.reportValidity()) return;
    setTyped(null);
    onEnter(target.value ? target.valueAsNumber : undefined);
  };
  useLayoutEffect(() => setTyped(null), [value]);
  return html`
    <${Field} type="number" value=${typed ?? value ?? ""} onInput=${({ target }) => setTyped(target.value)}
      onChange=${entered} ...${field} />`;
}

/** `onChange` is given nothing for the default. */
function Property({ property, value, onChange }) {
  const { title, description, type, choices, minimum, maximum, default: usual } = property;
  const set = (next) => onChange(next === usual ? undefined : next);
  if (type === "switch") return html`
    <${Check} label=${title} hint=${description} checked=${value ?? usual} onToggle=${set} />`;
  if (type === "choice") {
    const listed = choices.map((choice) => [choice.value, choice.title]);
    return html`<${Field} as=${Select} label=${title} hint=${description} value=${value ?? usual} choices=${listed}
      onChoose=${set} />`;
  }
  if (type === "weights") {
    return html`
      <fieldset>
        <legend>${title}</legend>
        ${choices.map(({ value: name }) => html`
          <${Slider} key=${name} label=${titled(name)} value=${value?.[name] ?? usual[name]}
            onChange=${(weight) => onChange({ ...value, [name]: weight })} />`)}
        <small>${description}</small>
      </fieldset>`;
  }
  return html`
    <${NumberField} label=${title} hint=${description} min=${minimum} max=${maximum}
      step=${type === "integer" ? 1 : "any"} placeholder=${usual ?? "None"} value=${value} onEnter=${set} />`;
}

function Filter({ name, write = (value) => value, ...field }) {
  const add = (event) => {
    submitted(({ value }) => value.trim() && go({ [name]: [...new Set([...state.place[name], write(value.trim())])] }))(event);
    event.target.reset();
  };
  return html`
    <form onSubmit=${add}><${Field} name="value" enterkeyhint="search" autocomplete="off" ...${field} /></form>`;
}

export function Options({ algorithms }) {
  const { methods } = state.place;
  const [chosenSide, setSide] = useState(0);
  const side = Math.min(chosenSide, methods.length - 1);
  const { algorithm, options } = methods[side];
  const { title, sheet = [] } = algorithms.find(({ id }) => id === algorithm) ?? {};
  const panel = useRef();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    panel.current.focus({ preventScroll: true });
    return () => opener.focus({ preventScroll: true });
  }, []);
  const close = () => update({ showsOptions: false });
  const set = (name, value) => changeMethod(side, { options: JSON.parse(JSON.stringify({ ...options, [name]: value })) });
  return html`
    <aside ref=${panel} class="options stack" aria-label="Options" tabindex="-1"
      onKeyDown=${(event) => event.key === "Escape" && close()}>
      <header class="row">
        <h2>Options</h2><span class="spacer" />
        ${Object.keys(options).length > 0 && html`
          <${Button} kind="quiet" onClick=${() => changeMethod(side, { options: {} })}>Reset<//>`}
        <${IconButton} icon="x" label="Close the options" onClick=${close} />
      </header>
      ${methods.length > 1 && html`
        <div class="row" role="group" aria-label="Side">
          ${["Left", "Right"].map((name, index) => html`
            <${Button} pressed=${side === index} onClick=${() => setSide(index)}>${name}<//>`)}
        </div>`}
      <${Field} as=${AlgorithmSelect} label="Algorithm" hint=${title} algorithms=${algorithms} side=${side} />
      <${Weights} asked=${askedBy(methods[side])} />
      ${sheet.filter(({ name }) => !SET_BY_THE_PAGE.includes(name)).map((property) => html`
        <${Property} key=${property.name} property=${property} value=${options[property.name]}
          onChange=${(value) => set(property.name, value)} />`)}
      <${Filter} name="folders" label="Only in a folder" placeholder="Such as 2024/rome, then Enter"
        write=${(folder) => folder.split("/").map(encodeURIComponent).join("/")} />
      <${Filter} name="keywords" label="Only with a keyword" placeholder="A word, then Enter" />
    </aside>`;
}
