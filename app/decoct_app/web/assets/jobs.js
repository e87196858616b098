// The open dataset's jobs, kept up to date.

import { get, jobsOn, pathOf, post, remove } from "./api.js";
import { showComparison } from "./compare.js";
import { byId, pause } from "./dom.js";
import { offerInputs } from "./form.js";
import { jobRow, showProgress } from "./job-row.js";
import { isActive, jobTitle } from "./measures.js";
import { retryReport, showResult } from "./result.js";

const POLL_MILLISECONDS = 400;

export class JobList {
  likelyNoun;
  #entries = new Map(); // id -> {job, row}
  #deleted = new Set(); // which a slow answer must not bring back
  #selectedId;
  #listed = false; // whether the server has been asked since the selection
  #closed = false;

  constructor(datasetId) {
    this.datasetId = datasetId;
    byId("jobs").replaceChildren();
    this.#redraw();
    this.#poll();
  }

  /** Catches up with what was made or deleted elsewhere. */
  async refresh() {
    const known = [...this.#entries.keys()];
    const jobs = await jobsOn(this.datasetId);
    const missing = known.filter((id) => !jobs.some((job) => job.id === id));
    for (const id of missing) this.#forget(id);
    const changes = jobs.filter((job) => this.#place(job));
    const wasListed = this.#listed;
    this.#listed = true;
    if (changes.length || !wasListed) this.#redraw();
    retryReport();
  }

  close() {
    this.#closed = true;
  }

  /** Oldest first. */
  get jobs() {
    return [...this.#entries.keys()].sort().map((id) => this.#entries.get(id).job);
  }

  /** Shows this job's result, or without one the newest there is. */
  select(jobId) {
    [this.#selectedId, this.#listed] = [jobId, false];
    this.#redraw();
  }

  update(job) {
    if (!this.#place(job)) return;
    byId("announcer").textContent = `${jobTitle(job, this.likelyNoun)}: ${job.status}`;
    this.#redraw();
  }

  /** Newest first, since a job may need an earlier one. */
  async deleteAll() {
    for (const job of this.jobs.reverse()) {
      if (isActive(job)) await post(pathOf("jobs", job.id, "cancel")).catch((error) => [404, 409].includes(error.status) || Promise.reject(error));
      await this.#delete(job.id);
    }
  }

  async #delete(jobId) {
    await remove(pathOf("jobs", jobId));
    if (jobId === this.#selectedId && !this.#closed) {
      this.#selectedId = undefined;
      history.replaceState(null, "", `#${this.datasetId}`);
    }
    this.#forget(jobId);
  }

  /** Says whether the job's status is new. While it is unfinished its row stays, and so does the keyboard's focus. */
  #place(job) {
    const old = this.#entries.get(job.id);
    if (this.#closed || this.#deleted.has(job.id) || (old && !isActive(old.job))) return false; // an answer may arrive after a later one
    const keepsRow = old && isActive(job);
    const row = keepsRow ? old.row : this.#row(job);
    if (!old) byId("jobs").insertBefore(row, this.#entries.get(this.jobs.findLast(({ id }) => id < job.id)?.id)?.row ?? null);
    else if (!keepsRow) {
      const hadFocus = old.row.contains(document.activeElement);
      old.row.replaceWith(row);
      if (hadFocus) row.querySelector("a, button").focus();
    }
    if (isActive(job)) showProgress(row, job);
    this.#entries.set(job.id, { job, row });
    return job.status !== old?.job.status;
  }

  #row(job) {
    return jobRow(job, this.likelyNoun, {
      cancel: async () => this.update(await post(pathOf("jobs", job.id, "cancel"))),
      // Always asked, since Delete takes the place of Cancel under the pointer or the Enter key.
      remove: async (title) => {
        if (!confirm(`Delete “${title}”${job.artifacts.length ? " and its files" : ""}?`)) return;
        await this.#delete(job.id);
        byId("distil").focus({ preventScroll: true });
      },
    });
  }

  #forget(jobId) {
    this.#deleted.add(jobId);
    this.#entries.get(jobId)?.row.remove();
    this.#entries.delete(jobId);
    this.#redraw();
  }

  #redraw() {
    if (this.#closed) return;
    const succeeded = this.jobs.filter((job) => job.status === "succeeded");
    const shown = this.#selectedId ? succeeded.find((job) => job.id === this.#selectedId) : succeeded.at(-1);
    for (const { job, row } of this.#entries.values()) row.classList.toggle("shown", job.id === (this.#selectedId || shown?.id));
    byId("jobs-card").hidden = !this.#entries.size;
    byId("job-gone").hidden = !this.#selectedId || !this.#listed || this.#entries.has(this.#selectedId);
    offerInputs(succeeded);
    showComparison(succeeded, shown);
    showResult(shown);
  }

  async #poll() {
    while (!this.#closed) {
      for (const { id } of this.jobs.filter(isActive)) {
        // An outage is told by the page's own catching up.
        await get(pathOf("jobs", id)).then((job) => this.update(job), (error) => error.status === 404 && this.#forget(id));
      }
      await pause(POLL_MILLISECONDS);
    }
  }
}
