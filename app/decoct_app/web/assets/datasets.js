// The list of datasets.

import { get } from "./api.js";
import { byId, counted, element, guarded } from "./dom.js";

const PAGE_SIZE = 30;

export let datasets = [];
let pages = 1;
let latestRequest = 0;

export async function listDatasets() {
  const [request, found] = [++latestRequest, []];
  let after = "";
  for (let count = 0; count < pages && after !== null; count++) {
    const page = await get(`v1/datasets?${new URLSearchParams({ limit: PAGE_SIZE, ...(after && { after }) })}`);
    found.push(...page.items);
    after = page.next;
  }
  if (request !== latestRequest) return;
  byId("more-datasets").hidden = !after;
  byId("more-datasets").onclick = guarded(() => (pages++, listDatasets()));
  if (JSON.stringify(found) === JSON.stringify(datasets)) return; // so that the keyboard's focus stays
  datasets = found;
  byId("datasets").replaceChildren(...datasets.map(entry));
  byId("datasets-title").hidden = !datasets.length;
  markOpenDataset();
}

export function markOpenDataset() {
  for (const link of byId("datasets").querySelectorAll("a")) {
    link.ariaCurrent = location.hash.startsWith(link.hash) ? "page" : null;
  }
}

export function datasetFacts({ rows, kind, created_at }) {
  const day = new Date(created_at).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  return `${counted(rows, kind === "images" ? "image" : "row")} · ${day}`;
}

const entry = (dataset) =>
  element("li", {}, element("a", { href: `#${dataset.id}`, title: dataset.name }, dataset.name, element("small", {}, datasetFacts(dataset))));
