// The best results, scattered by two aspects of their similarity.

import { search } from "../api.js";
import { Field, IconButton, Select } from "../parts/controls.js";
import { decimal, titled } from "../parts/format.js";
import { classes, html } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Empty, Failure, Waiting } from "../parts/messages.js";
import { opening, pressedOn } from "../parts/tile.js";
import { relevanceOf } from "../state/examples.js";
import { adjust } from "../state/navigation.js";
import { state } from "../state/store.js";
import { Viewer } from "../viewer/viewer.js";
import { withOptions } from "./asking.js";

export const USUAL_PLOT = "colour-histogram,texture-histogram";
const POINTS = 60;
const SCORE = "score";

/** Each aspect's likeness: its share of the score, over its weight. */
function aspectsOf({ score, explanation = [] }, scene) {
  const aspects = {};
  const total = Object.values(scene?.weights ?? {}).reduce((sum, weight) => sum + weight, 0);
  for (const { group, share, weight, measures } of explanation.filter(({ weight }) => weight)) {
    aspects[group] = share / weight;
    for (const [name, part] of Object.entries(measures).filter(([name]) => scene.weights[name])) {
      aspects[`${group}: ${name}`] = part / ((weight * scene.weights[name]) / total);
    }
  }
  return { ...aspects, [SCORE]: score };
}

/** Round ticks that cover the values, and where a value lies among them, from 0 to 100%. */
function axisOf(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || 1) / 10;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => unit * times >= rough);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step) - first);
  const ticks = Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
  const at = (value) => `${(100 * Math.min(Math.max(value / step - first, 0), count)) / count}%`;
  return { ticks, at, digits: Math.max(0, -Math.floor(Math.log10(step))) };
}

function Points({ points, x, y }) {
  // An example matches itself far better than anything else does, and would crowd the rest into a corner.
  const others = points.filter(({ image }) => !relevanceOf(image.id));
  const fitted = others.length ? others : points;
  const [across, up] = [x, y].map((name) => axisOf(fitted.map(({ aspects }) => aspects[name] ?? 0)));
  return html`
    <div class="field-of-points">
      ${across.ticks.map((tick) => html`<span class="tick across" style=${{ left: across.at(tick) }}><span>
        ${decimal(tick, across.digits)}</span></span>`)}
      ${up.ticks.map((tick) => html`
        <span class="tick up" style=${{ bottom: up.at(tick) }}><span>${decimal(tick, up.digits)}</span></span>`)}
      <ol aria-label="Plotted results">
        ${points.map(({ image, aspects }, rank) => {
          const relevance = relevanceOf(image.id);
          const [right, high] = [aspects[x] ?? 0, aspects[y] ?? 0];
          return html`
            <li key=${image.id} class=${classes("point", relevance > 0 && "more", relevance < 0 && "less")}
              style=${{ left: across.at(right), bottom: up.at(high), "--layer": POINTS - rank }}>
              <a ...${opening(image)} onKeyDown=${(event) => pressedOn(image, event)}
                title=${`${image.path}\n${titled(x)} ${decimal(right)}, ${titled(y)} ${decimal(high)}`}>
                <img src=${image.thumbnail} alt=${image.path} draggable=${false} />
              </a>
            </li>`;
        })}
      </ol>
    </div>`;
}

export function Plot({ asked }) {
  const explaining = withOptions(asked, { explain: true, top: POINTS });
  const { value, last, error, reload } = useLoaded((signal) => search(explaining, signal), [asked]);
  if (error) return html`<${Failure} title="The search failed" error=${error} onRetry=${reload} />`;
  if (!last) return html`<${Waiting}>Measuring the results…<//>`;
  if (!last.results.length) return html`<${Empty} icon="chart-scatter" title="Nothing to plot"
    text="The search found no pictures. Try other words or examples." />`;
  // Another server gives only a score. Among the rest, its results would seem unlike in every aspect.
  const explained = last.results.filter(({ explanation }) => explanation);
  const results = explained.length ? explained : last.results;
  const points = results.map((image) => ({ image, aspects: aspectsOf(image, last.scene) }));
  const names = [...new Set(points.flatMap(({ aspects }) => Object.keys(aspects)))];
  const wanted = state.place.plot.split(",");
  const [x, y] = [0, 1].map((axis) => (names.includes(wanted[axis]) ? wanted[axis] : names[axis % names.length]));
  const choices = names.map((name) => [name, titled(name)]);
  const plot = (...axes) => adjust({ plot: axes.join() });
  return html`
    <section class=${classes("plot", !value && "stale")} aria-label="Scatter plot" aria-busy=${!value}>
      <div class="row">
        <${Field} as=${Select} label="Across" value=${x} choices=${choices} onChoose=${(name) => plot(name, y)} />
        <${IconButton} icon="arrow-left-right" label="Swap the axes" onClick=${() => plot(y, x)} />
        <${Field} as=${Select} label="Up" value=${y} choices=${choices} onChoose=${(name) => plot(x, name)} />
        <small>The best ${points.length} results${results.length < last.results.length && " of this server"}. Further right and higher is more alike.</small>
      </div>
      <${Points} points=${points} x=${x} y=${y} />
    </section>
    ${state.place.open && html`<${Viewer} images=${results} asked=${asked} />`}`;
}
