// A job's report and downloads.

import { hasKey, pathOf, request } from "./api.js";
import { byId, bytes, element, guarded } from "./dom.js";
import { jobTitle } from "./measures.js";
import { reworded } from "./messages.js";

const OFFERED_FIRST = { "report.html": "Report", "decoded.csv": "Rows as CSV", "images.zip": "Images", "compact.zip": "Compact", "bundle.zip": "Download everything" };
const BLOB_LIFE_MILLISECONDS = 60_000; // long enough for the browser to start saving it

let shownId;
let unloaded = null; // the shown job, if its report failed to load

export function showResult(job) {
  if (job?.id === shownId) return;
  [shownId, unloaded] = [job?.id, null];
  byId("result").hidden = !job;
  byId("report").replaceChildren();
  if (!job) return;
  const offered = Object.entries(OFFERED_FIRST).filter(([name]) => job.artifacts.some((each) => each.name === name));
  byId("result-title").textContent = jobTitle(job);
  byId("downloads").replaceChildren(...offered.map(([name, text]) => link(job, name, text, name === "bundle.zip" ? "button primary" : "button")));
  byId("artifacts").replaceChildren(...job.artifacts.map(({ name, size }) => element("li", {}, link(job, name, name), " ", element("small", {}, bytes(size)))));
  loadReport(job);
}

export function retryReport() {
  if (unloaded) loadReport(unloaded);
}

function loadReport(job) {
  unloaded = null;
  showReport(job).catch((error) => {
    if (job.id !== shownId) return;
    unloaded = job;
    byId("report").replaceChildren(element("p", { className: "error" }, `The report did not load. ${error.message} The page keeps trying.`));
  });
}

const artifactPath = (job, name) => pathOf("jobs", job.id, "artifacts", name);

function link(job, name, text, className = "") {
  const href = artifactPath(job, name);
  // A plain link cannot carry the key.
  const fetchWithKey = guarded(async (event) => {
    event.preventDefault();
    const response = await request("GET", href);
    const [, suggested] = response.headers.get("Content-Disposition").match(/filename\*=UTF-8''(.*)/);
    const blob = URL.createObjectURL(await response.blob());
    element("a", { href: blob, download: decodeURIComponent(suggested) }).click();
    setTimeout(() => URL.revokeObjectURL(blob), BLOB_LIFE_MILLISECONDS);
  });
  return element("a", { href, download: "", className, onclick: hasKey() ? fetchWithKey : null }, text);
}

async function showReport(job) {
  const html = await (await request("GET", artifactPath(job, "report.html"))).text();
  if (job.id !== shownId) return;
  // The frame can run no script. It shares our origin only so that we can fill it, and fit its height.
  const frame = element("iframe", { title: "Report", sandbox: "allow-same-origin", src: "assets/frame.html" });
  byId("report").replaceChildren(frame);
  await new Promise((resolve) => (frame.onload = resolve));
  const root = frame.contentDocument?.documentElement;
  if (!root) throw new Error("Its frame is missing.");
  root.innerHTML = html;
  for (const advice of root.querySelectorAll("h1, #notes li")) advice.textContent = reworded(advice.textContent);
  new ResizeObserver(() => (frame.style.height = `${root.offsetHeight + 1}px`)).observe(root);
}
