// Modal dialogs. The browser keeps the focus inside one, and it goes back to where it was when one closes.

import { IconButton } from "./controls.js";
import { classes, html, useLayoutEffect, useRef } from "./html.js";

export function Modal({ label, kind, onClose, children, ...rest }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close();
  }, []);
  const cancelled = (event) => {
    // A file chooser that is dismissed sends the same event.
    if (event.target !== dialog.current) return;
    event.preventDefault();
    onClose();
  };
  return html`
    <dialog ref=${dialog} class=${kind} aria-label=${label} onCancel=${cancelled} ...${rest}>${children}</dialog>`;
}

/** With `holdsWork`, a stray click beside it does not close it. */
export function Dialog({ title, kind, holdsWork, onClose, children, ...rest }) {
  const pressed = (event) => !holdsWork && event.target === event.currentTarget && onClose();
  return html`
    <${Modal} label=${title} kind=${classes("dialog", kind)} onClose=${onClose} onClick=${pressed} ...${rest}>
      <div class="sheet">
        <header><h2>${title}</h2><${IconButton} icon="x" label="Close" onClick=${onClose} /></header>
        ${children}
      </div>
    <//>`;
}
