// How feedback has moved the weights: those of the first example alone, beside those after every mark.

import { Bar } from "../parts/controls.js";
import { percent, titled } from "../parts/format.js";
import { html } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { OBJECTS, explained, queryExampleOf } from "./asking.js";

const UNSEEN_CHANGE = 0.005;

const groupWeights = ({ result }) => Object.fromEntries(result?.explanation?.map(({ group, weight }) => [group, weight]) ?? []);

function shares(weights = {}) {
  const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0) || 1;
  return Object.fromEntries(Object.entries(weights).map(([name, weight]) => [name, weight / total]));
}

function Changes({ label, before, after }) {
  const [old, now] = [shares(before), shares(after)];
  const names = Object.keys({ ...old, ...now }).filter((name) => old[name] || now[name]);
  const largest = Math.max(...Object.values(old), ...Object.values(now));
  return html`
    <ul class="changes" aria-label=${label}>
      ${names.map((name) => {
        const [from, to] = [old[name] ?? 0, now[name] ?? 0];
        const trend = Math.abs(to - from) < UNSEEN_CHANGE ? "" : to > from ? "rose" : "fell";
        return html`
          <li key=${name}>
            <span class="clipped">${titled(name)}</span>
            <span><${Bar} kind="before" share=${from / largest} /><${Bar} share=${to / largest} /></span>
            <span class="figure">${trend && html`
              <span class="muted">${percent(from)} → </span>`}<span class=${trend}>${percent(to)}</span></span>
          </li>`;
      })}
    </ul>`;
}

export function Weights({ asked }) {
  const hasFeedback = asked.examples.length > 1;
  const first = { ...asked, examples: [queryExampleOf(asked)] };
  const before = useLoaded((signal) => hasFeedback && explained(first, signal), [first, hasFeedback]).last;
  const after = useLoaded((signal) => hasFeedback && explained(asked, signal), [asked]).last;
  if (!hasFeedback || !before?.result?.explanation || !after?.result?.explanation) return null;
  return html`
    <section class="weights stack" aria-label="What your marks changed">
      <div>
        <h3>What your marks changed</h3>
        <small>Each weight with the first example alone, in grey, and now. Marks also move the search within each group.</small>
      </div>
      <${Changes} label="Feature groups" before=${groupWeights(before)} after=${groupWeights(after)} />
      ${after.scene && html`
        <details open=${asked.options.algorithm === OBJECTS}>
          <summary>Within objects</summary>
          <${Changes} label="Measures" before=${before.scene?.weights} after=${after.scene.weights} />
          ${after.scene.objects.map(({ object, colour, weights }) => html`
            <p class="row"><span class="swatch" style=${{ background: colour }} />Object ${object + 1}</p>
            <${Changes} label=${`Object ${object + 1}`} before=${before.scene?.objects.find((old) => old.object === object)?.weights}
              after=${weights} />`)}
        </details>`}
    </section>`;
}
