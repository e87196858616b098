// One job as a row of the table.

import { bytes, element, guarded } from "./dom.js";
import { distance, isActive, jobTitle, score } from "./measures.js";
import { reworded } from "./messages.js";
import { jobSchemas, readSchemas, settings, shortId } from "./options.js";

const STAGES = { read: "Reading", prepare: "Preparing", encode: "Encoding", compress: "Compressing", measure: "Measuring", evaluate: "Training learners" };

export function jobRow(job, likelyNoun, { cancel, remove }) {
  const title = jobTitle(job, likelyNoun);
  const { method, m, ipc, learner, ...others } = { ...job.options, test_dataset_id: job.test_dataset_id };
  const trained = learner && learner !== jobSchemas.learner.default ? [`for ${learner}`] : [];
  const details = [shortId(job.id), ...trained, ...settings(others, { ...readSchemas, ...jobSchemas })].join(" · ");
  const heading = job.status === "succeeded" ? element("a", { href: `#${job.dataset_id}/${job.id}` }, title) : title;
  const [text, action] = isActive(job) ? ["Cancel", cancel] : ["Delete", remove];
  const button = element("button", { className: "plain", ariaLabel: `${text} ${title}`, onclick: guarded(() => action(title)) }, text);
  return element("tr", {}, element("th", {}, heading, element("small", { title: details }, details)), outcome(job), element("td", {}, button));
}

function outcome(job) {
  const wide = (className, ...children) => [element("td", { colSpan: 3, className }, ...children)];
  if (isActive(job)) return wide("", element("progress", { ariaLabel: "Progress" }), element("small", { className: "stage" }));
  if (job.status === "failed") return wide("failed", `Failed: ${reworded(job.error.detail)}`);
  if (job.status === "cancelled") return wide("hint", "Cancelled");
  const beside = (className, measure) => {
    if (!measure) return element("td");
    const { words, format, random, full } = measure;
    const reference = (name, value) => element("span", {}, `${name} ${format(value)}`);
    return element("td", { className }, words, element("small", {}, reference("random", random), full !== undefined && [", ", reference("full data", full)]));
  };
  const { input, output } = job.diagnostics.bytes;
  return [beside("score", score(job)), element("td", {}, bytes(output), element("small", {}, `from ${bytes(input)}`)), beside("distance", distance(job))];
}

export function showProgress(row, { status, place, progress: { stage, fraction } }) {
  const waiting = place ? `Waiting: ${place === 1 ? "next" : `number ${place}`} in the queue` : "Waiting for a worker";
  row.querySelector("progress").value = fraction;
  row.querySelector(".stage").textContent = status === "queued" ? waiting : `${STAGES[stage] ?? "Working"}, ${Math.round(100 * fraction)}%`;
}
