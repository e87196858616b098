// Starts the page and follows its address: #DATASET or #DATASET/JOB.

import { get, hasKey, pathOf, request, setKey } from "./api.js";
import { listDatasets, markOpenDataset, showDataset } from "./datasets.js";
import { byId, counted, guarded } from "./dom.js";
import { showForm } from "./form.js";
import { JobList } from "./jobs.js";
import { setUpUploads } from "./upload.js";

let schemas;
let jobList = null; // of the open dataset

async function followAddress() {
  const [datasetId, jobId] = location.hash.slice(1).split("/");
  markOpenDataset();
  byId("welcome").hidden = Boolean(datasetId);
  if (datasetId === jobList?.datasetId) {
    jobList.select(jobId);
    if (jobId) byId("result").scrollIntoView({ behavior: "smooth" });
    return;
  }
  jobList?.close();
  jobList = null;
  byId("dataset").hidden = true;
  if (datasetId) await open(await get(pathOf("datasets", datasetId)), jobId);
}

async function open(dataset, jobId) {
  if (!location.hash.startsWith(`#${dataset.id}`) || jobList) return; // the user moved on meanwhile
  showDataset(dataset);
  showForm(dataset, schemas.job, (job) => {
    list.update(job);
    if (list === jobList) location.hash = dataset.id; // with no job named, the newest result is shown
  });
  const list = (jobList = new JobList(dataset.id, schemas.job));
  byId("delete-dataset").onclick = guarded(() => deleteDataset(dataset, list.jobs.length));
  byId("dataset").hidden = false;
  byId("dataset-name").focus();
  list.select(jobId);
  await list.load();
}

async function deleteDataset({ id, name }, jobs) {
  const warning = jobs ? ` The results of its ${counted(jobs, "job")} stay on the server, but leave this page.` : "";
  if (!confirm(`Delete ${name}?${warning}`)) return;
  await request("DELETE", pathOf("datasets", id));
  await listDatasets();
  location.hash = "";
}

function setUpKeys() {
  const dialog = byId("key-dialog");
  byId("change-key").hidden = !hasKey();
  byId("change-key").onclick = () => dialog.showModal();
  addEventListener("unauthorized", () => {
    byId("change-key").hidden = false;
    byId("key-error").textContent = hasKey() ? "The server does not accept that key." : "";
    dialog.showModal();
  });
  byId("key-form").onsubmit = (event) => {
    event.preventDefault();
    if (hasKey()) history.replaceState(null, "", location.pathname); // what was open belongs to the old key
    setKey(event.target.elements.key.value);
    location.reload();
  };
}

guarded(async () => {
  setUpKeys();
  schemas = await get("assets/options.json");
  setUpUploads(schemas.read, async (dataset) => {
    await listDatasets();
    location.hash = dataset.id;
  });
  await listDatasets();
  addEventListener("hashchange", guarded(followAddress));
  await followAddress();
})();
