// What the page says of a job.

import { counted, figure } from "./dom.js";

export const isActive = (job) => job.status === "queued" || job.status === "running";

export function jobTitle({ options, diagnostics }) {
  const points = diagnostics?.m ?? options.m;
  const size = points ? counted(points, "point") : options.ipc && `${options.ipc} per class`;
  return [options.method.toUpperCase(), size].filter(Boolean).join(", ");
}

// A measure's name says what it can be compared with: jobs on different labels or test sets have different names.

export function distance({ diagnostics: { dmmd, uncertainty, random } }) {
  const bound = dmmd < 2 * uncertainty.dmmd && `under ${figure(dmmd + 2 * uncertainty.dmmd, 2)}`;
  return { name: "DMMD (lower is better)", format: figure, words: bound || figure(dmmd), distilled: dmmd, random: random.dmmd };
}

const METRICS = { auc: "AUC", accuracy: "Accuracy", balanced_accuracy: "Balanced accuracy", log_loss: "Log loss", r2: "R²", mae: "Absolute error" };

/** The score in the report's first sentence; null where no learner was trained. */
export function score({ diagnostics: { scores }, options, test_dataset_id }) {
  const learners = Object.values(scores?.learners ?? {}).filter((each) => !each.aside);
  if (!learners.length) return null;
  const mean = (key) => learners.reduce((sum, each) => sum + each[key], 0) / learners.length;
  const byLearner = learners.length === 1 && `of ${Object.keys(scores.learners).find((name) => !scores.learners[name].aside)}`;
  const parts = [METRICS[scores.metric], byLearner, options.label !== null && `on ${options.label}`, test_dataset_id && `(test set …${test_dataset_id.slice(-4)})`];
  const format = (value) => (scores.metric.endsWith("accuracy") ? `${(100 * value).toFixed(1)}%` : scores.metric === "mae" ? figure(value) : value.toFixed(3));
  return {
    name: parts.filter(Boolean).join(" "),
    format,
    words: `${format(mean("distilled"))} ${METRICS[scores.metric].replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase())}`,
    distilled: mean("distilled"),
    random: mean("random"),
    full: mean("full"),
    fullRows: scores.full_rows,
  };
}
