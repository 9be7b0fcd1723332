// For admins: uploads, indexing and the cluster's health. It keeps itself current while it is shown.

import { get } from "../api.js";
import { bytes, counted, moment, number, titled } from "../parts/format.js";
import { html } from "../parts/html.js";
import { useLoaded } from "../parts/loading.js";
import { Notice, Problem, Waiting, sentence } from "../parts/messages.js";
import { FailedFiles, Uploading } from "./uploading.js";

const POLL_SECONDS = 2;
const TONES = { finished: "good", failed: "bad", interrupted: "warn" };

function Run({ collection, state, machine, updated, done, total, error, failures, failed, skipped }) {
  const files = `${number(done)} of ${counted(total, "new or changed file")}`;
  const kinds = Object.entries(skipped).map(([kind, count]) => `${kind} (${number(count)})`);
  return html`
    <li>
      <div class="row">
        <b class="wrapped"><bdi>${collection}</bdi></b><span class=${`chip ${TONES[state] ?? ""}`}>
          ${titled(state)}</span>
        <span class="muted">${total ? files : state === "finished" && "Nothing had changed"}</span>
        <span class="spacer" /><small>${moment(updated * 1000)}, on ${machine}</small>
      </div>
      ${state === "scanning" && html`<progress aria-label="Scanning" />`}
      ${state === "indexing" && html`<progress aria-label="Indexing" value=${done} max=${total} />`}
      ${state === "interrupted" && html`
        <small>What was done is kept. Run <code>pitviper index</code> again to go on.</small>`}
      ${error && html`<${Notice} kind="bad">${sentence(error)}<//>`}
      ${kinds.length > 0 && html`<small>Skipped, as they are not pictures: ${kinds.join(", ")}.</small>`}
      ${failures > 0 && html`
        <details>
          <summary>${counted(failures, "file")} failed${failures > failed.length && ", not all listed"}</summary>
          <${FailedFiles} failed=${failed} />
        </details>`}
    </li>`;
}

function Indexing({ runs }) {
  if (!runs.length) {
    return html`<p class="muted">No folder has been indexed yet. Run <code>pitviper index FOLDER</code> to add one.</p>`;
  }
  return html`<ul class="runs">${runs.map((run) => html`<${Run} key=${run.collection} ...${run} />`)}</ul>`;
}

/** A tone and a caption. */
function readinessOf({ shards }) {
  const faulty = shards.filter(({ fault }) => fault).length;
  const cold = shards.filter(({ warm }) => !warm.length).length;
  if (faulty) return ["bad", `${counted(faulty, "shard")} cannot be loaded`];
  if (cold) return ["bad", `${counted(cold, "shard")} on no worker`];
  return shards.some(({ placed, warm }) => warm.length < placed.length) ? ["warn", "Loading copies"] : ["good", "Ready"];
}

function Table({ label, heads, rows }) {
  return html`
    <div class="scrolled" tabindex="0" role="region" aria-label=${label}>
      <table>
        <thead><tr>${heads.map((head) => html`<th>${head}</th>`)}</tr></thead>
        <tbody>${rows.map(([name, [tone, caption], ...cells]) => html`
          <tr><th scope="row"><bdi>${name}</bdi></th><td><span class=${`chip ${tone}`}>${caption}</span></td>
            ${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`)}
        </tbody>
      </table>
    </div>`;
}

function Cluster({ workers, collections, faults, replicas, shard_by: shardBy }) {
  const shardFaults = collections.flatMap(({ shards }) => shards.map(({ fault }) => fault));
  const up = workers.filter(({ fault }) => !fault).length;
  const healthOf = ({ fault }) => (fault ? ["bad", sentence(fault)] : ["good", "Up"]);
  const sizeOf = (shards) => bytes(shards.reduce((sum, shard) => sum + shard.bytes, 0));
  return html`
    <p class="muted">
      ${up} of ${counted(workers.length, "worker")} up. Sharded by ${shardBy}, with ${counted(replicas, "replica")}.
    </p>
    ${[...new Set([...faults, ...shardFaults])].filter(Boolean).map((fault) => html`
      <${Notice} kind="bad">${sentence(fault)}<//>`)}
    <${Table} label="Workers" heads=${["Worker", "State", "Shards", "Size", "Calls in hand"]}
      rows=${workers.map((w) => [w.name, healthOf(w), number(w.shards), bytes(w.bytes), w.calls])} />
    ${collections.length > 0 && html`
      <${Table} label="Collections" heads=${["Collection", "State", "Shards", "Size", "Pictures"]}
        rows=${collections.map((c) => [c.name, readinessOf(c), number(c.shards.length), sizeOf(c.shards), number(c.images)])} />`}`;
}

function Watched({ title, path, as }) {
  const { value, error } = useLoaded((signal) => get(path, {}, signal), [], () => POLL_SECONDS);
  return html`
    <section class="card" aria-label=${title}>
      <h2>${title}</h2>
      ${value ? html`<${as} ...${value} />` : error ? html`<${Problem} error=${error} />` : html`<${Waiting} />`}
    </section>`;
}

export function Manage() {
  return html`
    <div class="manage">
      <div class="page-head"><h1>Manage</h1></div>
      <div class="stack">
        <${Uploading} />
        <${Watched} title="Indexing" path="indexing" as=${Indexing} />
        <${Watched} title="Cluster" path="status" as=${Cluster} />
      </div>
    </div>`;
}
