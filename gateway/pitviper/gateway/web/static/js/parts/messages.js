// What the page says when it has nothing else to show. Each message names the next thing to do.

import { openDialog, state, update } from "../state/store.js";
import { Button, Icon } from "./controls.js";
import { classes, html, useLayoutEffect, useRef } from "./html.js";

const TOAST_SECONDS = 6;

export function Empty({ icon, title, text, children, ...rest }) {
  return html`
    <div class="empty" ...${rest}>
      <${Icon} name=${icon} />
      <h2>${title}</h2>
      <p>${text}</p>
      <div class="row">${children}</div>
    </div>`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

export function Failure({ title, error, onRetry, children }) {
  // A collection that is closed to the user is refused as if it did not exist.
  const remedy = state.server?.me.has_accounts && [401, 404].includes(error.status)
    ? html`<${Button} kind="primary" onClick=${() => openDialog("signIn")}>Sign in<//>`
    : html`<${Button} icon="refresh-cw" onClick=${onRetry}>Try again<//>`;
  return html`
    <${Empty} icon="triangle-alert" title=${title} text=${sentence(error.message)} role="alert">
      ${remedy}${children}<//>`;
}

export function Notice({ kind, children }) {
  return html`
    <p class=${classes("notice", kind)} role=${kind === "bad" ? "alert" : "status"}>
      <${Icon} name=${kind === "bad" ? "triangle-alert" : "info"} /><span>${children}</span>
    </p>`;
}

export const Problem = ({ error }) => error && html`<${Notice} kind="bad">${sentence(error.message)}<//>`;

export function Waiting({ children }) {
  return html`<div class="waiting" role="status"><span class="spinner" />${children}</div>`;
}

/** `undo`, if given, takes back what the message reports. */
export function toast(text, undo) {
  const shown = { text, undo };
  update({ toast: shown });
  setTimeout(() => state.toast === shown && update({ toast: null }), TOAST_SECONDS * 1000);
}

export function Toast() {
  const element = useRef();
  // As a popover it lies above any dialog.
  useLayoutEffect(() => void element.current.togglePopover(Boolean(state.toast)), [state.toast]);
  const undo = () => {
    state.toast.undo();
    update({ toast: null });
  };
  return html`
    <div ref=${element} class="toast" popover="manual" role="status">
      ${state.toast?.text}${state.toast?.undo && html`<${Button} kind="quiet" onClick=${undo}>Undo<//>`}
    </div>`;
}
