// Dropping or choosing a file.

import { upload } from "./api.js";
import { byId, guarded } from "./dom.js";
import { field, valuesIn } from "./fields.js";

export function setUpUploads(readSchemas, onUploaded) {
  let lastFile = null;
  let underWay = null;

  const send = guarded(async (file) => {
    if (underWay) throw new Error("Another file is still uploading. Wait for it, or stop it.");
    lastFile = file;
    underWay = new AbortController();
    byId("uploading").hidden = byId("read-again").hidden = false;
    showProgress(file, 0);
    try {
      const readOptions = valuesIn(byId("read-fields"), readSchemas);
      const dataset = await upload(file, readOptions, (share) => showProgress(file, share), underWay.signal);
      if (dataset) {
        byId("read-form").reset(); // or they would apply, unseen, to the next file
        await onUploaded(dataset);
      }
    } finally {
      underWay = null;
      byId("uploading").hidden = true;
    }
  });

  byId("read-fields").append(...Object.entries(readSchemas).map(([name, schema]) => field(name, schema)));
  byId("read-form").onsubmit = (event) => {
    event.preventDefault();
    if (lastFile) send(lastFile);
  };
  byId("file").onchange = ({ target }) => {
    if (target.files.length) send(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
  byId("choose-file").onclick = () => byId("file").click();
  byId("stop-upload").onclick = () => underWay.abort();
  acceptDrops(send);
}

function showProgress(file, share) {
  byId("upload-status").textContent = `${share < 1 ? "Uploading" : "Reading"} ${file.name}`;
  if (share < 1) byId("upload-progress").value = share;
  else byId("upload-progress").removeAttribute("value");
}

function acceptDrops(send) {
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
