// Starts the page, follows its address, #DATASET or #DATASET/JOB, and keeps up with the server.

import { pathOf, remove } from "./api.js";
import { DatasetCard } from "./dataset.js";
import { listDatasets, markOpenDataset } from "./datasets.js";
import { byId, counted, guarded, pause } from "./dom.js";
import { nounFor, offerInputs, setUpForm, showForm } from "./form.js";
import { JobList } from "./jobs.js";
import { setUpKeys } from "./keys.js";
import { setUpUploads } from "./upload.js";

const CATCH_UP_MILLISECONDS = 3000;
const REST_PER_WORK = 20; // long lists and a slow server are asked less often

let card = null; // of the open dataset
let jobList = null;

async function followAddress() {
  const [, datasetId, jobId] = location.hash.match(/^#([0-9a-f]{32})(?:\/(.*))?$/) ?? [];
  markOpenDataset();
  byId("welcome").hidden = Boolean(datasetId);
  byId("dataset").hidden = !datasetId;
  if (datasetId !== jobList?.datasetId) open(datasetId);
  jobList?.select(jobId);
  await catchUp();
  if (jobId) byId(byId("job-gone").hidden ? "result" : "job-gone").scrollIntoView({ behavior: "smooth" });
}

function open(datasetId) {
  card?.close();
  jobList?.close();
  showForm(null);
  jobList = datasetId ? new JobList(datasetId) : null;
  card = datasetId && new DatasetCard(datasetId, (dataset) => {
    jobList.likelyNoun = dataset ? nounFor(dataset) : undefined;
    showForm(dataset);
  });
}

async function catchUp() {
  try {
    await Promise.all([listDatasets(), card?.refresh().finally(() => jobList?.refresh())]);
    offerInputs();
    byId("outage").textContent = "";
  } catch (error) {
    byId("outage").textContent = error.status === 401 ? "" : `${error.message} The page keeps trying.`;
  }
}

async function keepUp() {
  for (let took = 0; ; ) {
    await pause(Math.max(CATCH_UP_MILLISECONDS, REST_PER_WORK * took));
    const began = performance.now();
    if (!document.hidden && !byId("key-dialog").open) await catchUp();
    took = Math.min(performance.now() - began, CATCH_UP_MILLISECONDS);
  }
}

/** The jobs go first, so that a refusal on the way leaves nothing out of reach. */
async function deleteDataset() {
  const [{ id, name }, list] = [card.dataset, jobList];
  await list.refresh();
  const jobs = list.jobs.length ? ` and its ${counted(list.jobs.length, "job")}, with every result` : "";
  if (!confirm(`Delete ${name}${jobs}?`)) return;
  await list.deleteAll();
  await remove(pathOf("datasets", id));
  if (list === jobList) location.hash = "";
}

function showSubmitted(job) {
  if (job.dataset_id !== jobList?.datasetId) return;
  jobList.update(job);
  byId("jobs").firstElementChild.scrollIntoView({ behavior: "smooth", block: "nearest" });
  location.hash = job.dataset_id; // with no job named, the newest result is shown
}

/** A double click's second half would press whatever button the first half left there. */
function ignoreRepeatedClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

setUpKeys();
setUpUploads();
setUpForm(showSubmitted, (message) => card?.explain(message) ?? []);
byId("delete-dataset").onclick = guarded(deleteDataset);
byId("close-error").onclick = () => (byId("error").textContent = "");
addEventListener("click", ignoreRepeatedClick, { capture: true });
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
followAddress();
keepUp();
