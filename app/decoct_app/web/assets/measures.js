// What the page says of a job.

import { counted, figure } from "./dom.js";

export const isActive = (job) => job.status === "queued" || job.status === "running";

export function jobTitle({ options, diagnostics }) {
  const points = diagnostics?.m ?? options.m;
  const size = points ? counted(points, "point") : options.ipc && `${options.ipc} per class`;
  return [options.method.toUpperCase(), size].filter(Boolean).join(", ");
}

// A measure's name says what it can be compared with: jobs on different labels or test sets have different names.

export function distance({ diagnostics }) {
  return { name: "DMMD (lower is better)", format: figure, distilled: diagnostics.dmmd, random: diagnostics.random.dmmd };
}

/** The learners' mean score, as in the report's first sentence; null where none was trained. */
export function score({ diagnostics: { scores }, options, test_dataset_id }) {
  const learners = Object.values(scores?.learners ?? {}).filter((each) => !Object.values(each).includes(null));
  if (!learners.length) return null;
  const mean = (key) => learners.reduce((sum, each) => sum + each[key], 0) / learners.length;
  const isAccuracy = scores.metric === "accuracy";
  const parts = [isAccuracy ? "Accuracy" : "R²", options.label !== null && `on ${options.label}`, test_dataset_id && `(test set …${test_dataset_id.slice(-4)})`];
  return {
    name: parts.filter(Boolean).join(" "),
    format: (value) => (isAccuracy ? `${(100 * value).toFixed(1)}%` : value.toFixed(3)),
    distilled: mean("distilled"),
    random: mean("random"),
    full: mean("full"),
    fullRows: scores.full_rows,
  };
}
