// Markup is only ever made here, from templates. A value in one becomes text or an attribute, never markup.

import htm from "../../vendor/htm.js";
import { h } from "../../vendor/preact.js";

// `useEffect` runs a frame late, so it is never for listeners or the focus: a key can come before that frame.
export { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "../../vendor/hooks.js";
export { render } from "../../vendor/preact.js";

export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");
