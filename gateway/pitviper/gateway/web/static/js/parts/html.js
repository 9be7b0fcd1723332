// Markup is only ever made here, from templates. A value in one becomes text or an attribute, never markup.

import htm from "../../vendor/htm.js";
import { h } from "../../vendor/preact.js";

export { useEffect, useErrorBoundary, useId, useLayoutEffect, useMemo, useRef, useState } from "../../vendor/hooks.js";
export { render } from "../../vendor/preact.js";

export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");
