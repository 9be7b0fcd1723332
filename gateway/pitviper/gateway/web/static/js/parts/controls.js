// Buttons and fields. Each has a name that a screen reader can say.

import { classes, html, useId, useRef } from "./html.js";

export function Icon({ name }) {
  return html`<svg class="icon" aria-hidden="true"><use href=${`static/icons.svg#${name}`} /></svg>`;
}

export function Button({ icon, kind, pressed, children, ...rest }) {
  return html`
    <button type="button" class=${classes("button", kind)} aria-pressed=${pressed} ...${rest}>
      ${icon && html`<${Icon} name=${icon} />`}<span>${children}</span>
    </button>`;
}

export function IconButton({ icon, label, shortcut, kind, pressed, ...rest }) {
  return html`
    <button type="button" class=${classes("icon-button", kind)} aria-label=${label} aria-pressed=${pressed}
      title=${shortcut ? `${label} (${shortcut})` : label} ...${rest}>
      <${Icon} name=${icon} />
    </button>`;
}

/** `as` is the kind of button that opens the browser's file chooser. */
export function FileButton({ as = Button, multiple, folder, onFiles, ...rest }) {
  const input = useRef();
  const chosen = () => {
    onFiles([...input.current.files]);
    input.current.value = "";
  };
  return html`
    <${as} onClick=${() => input.current.click()} ...${rest} />
    <input ref=${input} type="file" hidden multiple=${multiple} webkitdirectory=${folder} onChange=${chosen} />`;
}

/** `choices` is a list of values, each with its caption. */
export function Select({ value, choices, onChoose, ...rest }) {
  return html`
    <select value=${value} onChange=${(event) => onChoose(event.target.value)} ...${rest}>
      ${choices.map(([choice, caption]) => html`<option key=${choice} value=${choice}>${caption}</option>`)}
    </select>`;
}

/** `as` is the control that the label and the hint describe. */
export function Field({ label, hint, as = "input", ...rest }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <${as} id=${id} aria-describedby=${hint && `${id}-hint`} ...${rest} />
      ${hint && html`<small id=${`${id}-hint`}>${hint}</small>`}
    </div>`;
}

export function Check({ label, hint, checked, onToggle, ...rest }) {
  return html`
    <label class="check">
      <input type="checkbox" checked=${checked} onChange=${(event) => onToggle(event.target.checked)} ...${rest} />
      <span><bdi>${label}</bdi>${hint && html`<small>${hint}</small>`}</span>
    </label>`;
}

export function Bar({ share, kind }) {
  const width = `${Math.min(1, Math.abs(share)) * 100}%`;
  return html`<span class=${classes("bar", kind, share < 0 && "against")}><span style=${{ width }} /></span>`;
}

export const submitted = (act) => (event) => {
  event.preventDefault();
  act(Object.fromEntries(new FormData(event.currentTarget)));
};
