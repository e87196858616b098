// Dropping or choosing a file, and sending a refused one again with other options.

import { upload } from "./api.js";
import { listDatasets } from "./datasets.js";
import { byId, guarded } from "./dom.js";
import { ReadingForm } from "./reading.js";

const UNREADABLE = 422;

let underWay = null;

const open = ({ id }) => (location.hash = id);

/** Options belong to the one file that they were set for. */
const send = guarded(async (file, onStored = open, options = {}) => {
  if (underWay) throw new Error("Another file is still uploading. Wait for it, or stop it.");
  underWay = new AbortController();
  byId("refused").hidden = true;
  byId("uploading").hidden = false;
  showProgress(file, 0);
  let dataset;
  try {
    dataset = await upload(file, options, (share) => showProgress(file, share), underWay.signal);
  } catch (error) {
    if (error.status !== UNREADABLE) throw error;
    showRefusal(file, onStored, options, error.detail ?? error.message);
  } finally {
    underWay = null;
    byId("uploading").hidden = true;
  }
  if (dataset) await listDatasets().finally(() => onStored(dataset));
});

function showRefusal(file, onStored, options, detail) {
  const reading = new ReadingForm(byId("refused-form"), (change) => send(file, onStored, change(options)));
  reading.show(options);
  byId("refused-title").textContent = `${file.name} could not be read`;
  byId("refusal").replaceChildren(...reading.explain(detail));
  byId("refused-options").open = Object.values(options).some((value) => value !== undefined);
  byId("refused").hidden = false;
  byId("refused-title").focus();
}

function showProgress(file, share) {
  byId("upload-status").textContent = `${share < 1 ? "Uploading" : "Reading"} ${file.name}`;
  if (share < 1) byId("upload-progress").value = share;
  else byId("upload-progress").removeAttribute("value");
}

/** Uploads each file that is chosen in `input`. By default its dataset is then opened. */
export function uploadFrom(input, onStored) {
  input.onchange = () => {
    if (input.files.length) send(input.files[0], onStored);
    input.value = ""; // so that the same file can be chosen again
  };
}

export function setUpUploads() {
  uploadFrom(byId("file"));
  byId("choose-file").onclick = () => byId("file").click();
  byId("stop-upload").onclick = () => underWay.abort();
  byId("close-refused").onclick = () => (byId("refused").hidden = true);
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  document.ondragover = (event) => {
    event.preventDefault();
    highlight(true);
  };
  document.ondragleave = () => highlight(false);
  document.ondrop = guarded(async (event) => {
    event.preventDefault();
    highlight(false);
    const { files } = event.dataTransfer;
    if (files.length > 1) throw new Error("Drop one file at a time. Put images in a zip, with a folder per class.");
    if (files.length) await send(files[0]);
  });
}
