// The open dataset's jobs: a row each, kept up to date while any is unfinished.

import { get, jobsOn, pathOf, post, request } from "./api.js";
import { showComparison } from "./compare.js";
import { byId, bytes, element, guarded } from "./dom.js";
import { offerEncoders } from "./form.js";
import { distance, isActive, jobTitle, score } from "./measures.js";
import { showResult } from "./result.js";

const POLL_MILLISECONDS = 400;
const STAGES = { read: "Reading", prepare: "Preparing", encode: "Encoding", compress: "Compressing", measure: "Measuring", evaluate: "Training learners" };

export class JobList {
  #entries = new Map(); // id -> {job, row}, oldest first
  #selectedId = null;
  #closed = false;

  constructor(datasetId, defaults) {
    this.datasetId = datasetId;
    this.defaults = defaults;
    byId("jobs").replaceChildren();
    this.#redraw();
  }

  async load() {
    for (const job of (await jobsOn(this.datasetId)).reverse()) this.#place(job);
    this.#redraw();
    this.#poll();
  }

  close() {
    this.#closed = true;
  }

  get jobs() {
    return [...this.#entries.values()].map(({ job }) => job);
  }

  /** Shows this job's result, or without one the newest there is. */
  select(jobId) {
    this.#selectedId = jobId;
    this.#redraw();
  }

  update(job) {
    if (!this.#place(job)) return;
    byId("announcer").textContent = `${jobTitle(job)}: ${job.status}`;
    this.#redraw();
  }

  /** Says whether the job's status is new. If not, its row stays, and so does the keyboard's focus. */
  #place(job) {
    const old = this.#entries.get(job.id);
    if (this.#closed || (old && !isActive(old.job))) return false; // an answer may arrive after a later one
    const keepsRow = old && isActive(job);
    const row = keepsRow ? old.row : this.#row(job);
    if (!old) byId("jobs").prepend(row);
    else if (!keepsRow) {
      const hadFocus = old.row.contains(document.activeElement);
      old.row.replaceWith(row);
      if (hadFocus) row.querySelector("a, button").focus();
    }
    if (isActive(job)) showProgress(row, job);
    this.#entries.set(job.id, { job, row });
    return job.status !== old?.job.status;
  }

  #forget(jobId) {
    this.#entries.get(jobId)?.row.remove();
    this.#entries.delete(jobId);
    this.#redraw();
  }

  #redraw() {
    if (this.#closed) return;
    const succeeded = this.jobs.filter((job) => job.status === "succeeded");
    const shown = succeeded.find((job) => job.id === this.#selectedId) ?? succeeded.at(-1);
    for (const { job, row } of this.#entries.values()) row.classList.toggle("shown", job === shown);
    byId("jobs-card").hidden = !this.#entries.size;
    offerEncoders(succeeded);
    showComparison(succeeded, shown);
    showResult(shown);
  }

  async #poll() {
    while (!this.#closed) {
      for (const { job, row } of [...this.#entries.values()].filter((entry) => isActive(entry.job))) {
        try {
          this.update(await get(pathOf("jobs", job.id)));
        } catch (error) {
          if (error.status === 404) this.#forget(job.id);
          else if (row.isConnected) row.querySelector(".stage").textContent = "No answer from the server. Still trying.";
        }
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }

  #row(job) {
    const title = job.status === "succeeded" ? element("a", { href: `#${job.dataset_id}/${job.id}` }, jobTitle(job)) : jobTitle(job);
    const changed = Object.entries(job.options).filter(([name, value]) => name in this.defaults && !["method", "m", "ipc"].includes(name) && value !== this.defaults[name].default);
    const options = changed.map(([name, value]) => `${name} ${value}`).join(" · ");
    const cancel = async () => this.update(await post(pathOf("jobs", job.id, "cancel")));
    const remove = async () => {
      if (job.status === "succeeded" && !confirm(`Delete "${jobTitle(job)}" and its files?`)) return;
      await request("DELETE", pathOf("jobs", job.id));
      this.#forget(job.id);
      byId("distil").focus();
    };
    const [text, action] = isActive(job) ? ["Cancel", cancel] : ["Delete", remove];
    const button = element("button", { className: "plain", ariaLabel: `${text} ${jobTitle(job)}`, onclick: guarded(action) }, text);
    return element("tr", {}, element("th", {}, title, element("small", { title: options }, options)), outcome(job), element("td", {}, button));
  }
}

function outcome(job) {
  const wide = (className, ...children) => [element("td", { colSpan: 3, className }, ...children)];
  if (isActive(job)) return wide("", element("progress", { ariaLabel: "Progress" }), element("small", { className: "stage" }));
  if (job.status === "failed") return wide("failed", `Failed: ${job.error.detail}`);
  if (job.status === "cancelled") return wide("hint", "Cancelled");
  const beside = (measure) => element("td", {}, measure && [measure.words, element("small", {}, `random ${measure.format(measure.random)}`)]);
  const { input, output } = job.diagnostics.bytes;
  return [beside(score(job)), element("td", {}, bytes(output), element("small", {}, `from ${bytes(input)}`)), beside(distance(job))];
}

function showProgress(row, { status, progress: { stage, fraction } }) {
  row.querySelector("progress").value = fraction;
  row.querySelector(".stage").textContent = status === "queued" ? "Waiting for a worker" : `${STAGES[stage] ?? "Working"}, ${Math.round(100 * fraction)}%`;
}
