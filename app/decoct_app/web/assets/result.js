// A job's report and downloads.

import { hasKey, pathOf, request } from "./api.js";
import { byId, bytes, element, guarded } from "./dom.js";
import { jobTitle } from "./measures.js";

const OFFERED_FIRST = { "report.html": "Report", "decoded.csv": "CSV", "images.zip": "Images", "compact.zip": "Compact", "bundle.zip": "Download everything" };
const BLOB_LIFE_MILLISECONDS = 60_000; // long enough for the browser to start saving it

let shownId;

export function showResult(job) {
  if (job?.id === shownId) return;
  shownId = job?.id;
  byId("result").hidden = !job;
  byId("report").replaceChildren();
  if (!job) return;
  const offered = Object.entries(OFFERED_FIRST).filter(([name]) => job.artifacts.some((each) => each.name === name));
  byId("result-title").textContent = jobTitle(job);
  byId("downloads").replaceChildren(...offered.map(([name, text]) => link(job, name, text, name === "bundle.zip" ? "button primary" : "button")));
  byId("artifacts").replaceChildren(...job.artifacts.map(({ name, size }) => element("li", {}, link(job, name, name), " ", element("small", {}, bytes(size)))));
  showReport(job).catch((error) => byId("report").replaceChildren(element("p", { className: "error" }, error.message)));
}

const artifactPath = (job, name) => pathOf("jobs", job.id, "artifacts", name);

function link(job, name, text, className = "") {
  const href = artifactPath(job, name);
  // A plain link cannot carry the key.
  const fetchWithKey = guarded(async (event) => {
    event.preventDefault();
    const blob = URL.createObjectURL(await (await request("GET", href)).blob());
    element("a", { href: blob, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(blob), BLOB_LIFE_MILLISECONDS);
  });
  return element("a", { href, download: name, className, onclick: hasKey() ? fetchWithKey : null }, text);
}

async function showReport(job) {
  const html = await (await request("GET", artifactPath(job, "report.html"))).text();
  if (job.id !== shownId) return;
  // The frame can run no script. It shares our origin only so that we can fill it, and fit its height.
  const frame = element("iframe", { title: "Report", sandbox: "allow-same-origin", src: "assets/frame.html" });
  frame.onload = () => {
    const root = frame.contentDocument.documentElement;
    root.innerHTML = html;
    new ResizeObserver(() => (frame.style.height = `${root.offsetHeight + 1}px`)).observe(root);
  };
  byId("report").replaceChildren(frame);
}
