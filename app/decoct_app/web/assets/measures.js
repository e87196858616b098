// What the page says of a job.

import { counted, figure } from "./dom.js";
import { METRICS, capitalised, shortId } from "./options.js";

export const isActive = (job) => job.status === "queued" || job.status === "running";

/** What a job's set is made of. Until the job has succeeded, that may be only the `likely` noun. */
export function nounOf({ options, diagnostics }, likely = "point") {
  if (!diagnostics) return options.learner === "convnet" ? "image" : likely;
  if (diagnostics.use !== "decoded") return "point";
  return diagnostics.image_shape ? "image" : "row";
}

export function jobTitle(job, likelyNoun) {
  const { options, diagnostics } = job;
  const count = diagnostics?.m ?? options.m;
  const size = count ? counted(count, nounOf(job, likelyNoun)) : options.ipc && `${options.ipc} per class`;
  return [options.method.toUpperCase(), size].filter(Boolean).join(", ");
}

// A measure's name says what it can be compared with: jobs on different labels or test sets have different names.

export function distance({ diagnostics: { dmmd, uncertainty, random } }) {
  const noise = 2 * uncertainty.dmmd;
  return {
    name: "DMMD (lower is better)",
    format: figure,
    words: dmmd < noise ? `under ${figure(dmmd + noise, 2)}` : figure(dmmd),
    distilled: dmmd,
    random: random.dmmd,
    noise,
    noiseWords: "Bars span two standard errors each way.",
  };
}

/** The score in the report's first sentence; null where no learner was trained. */
export function score({ diagnostics: { scores }, options, test_dataset_id }) {
  const learners = Object.entries(scores?.learners ?? {}).filter(([, each]) => !each.aside);
  if (!learners.length) return null;
  const mean = (key) => learners.reduce((sum, [, each]) => sum + each[key], 0) / learners.length;
  const metric = METRICS[scores.metric];
  const parts = [
    capitalised(metric.name),
    learners.length === 1 && `of ${learners[0][0]}`,
    options.label !== null && `on ${options.label}`,
    options.group && `by ${options.group}`,
    test_dataset_id && `(test set ${shortId(test_dataset_id)})`,
    metric.lower_is_better && "(lower is better)",
  ];
  const format = (value) => (scores.metric.endsWith("accuracy") ? `${(100 * value).toFixed(1)}%` : scores.metric === "mae" ? figure(value) : value.toFixed(3));
  return {
    name: parts.filter(Boolean).join(" "),
    format,
    words: [format(mean("distilled")), scores.noise && `±\u00a0${format(scores.noise)}`, metric.name].filter(Boolean).join(" "),
    distilled: mean("distilled"),
    random: mean("random"),
    full: mean("full"),
    fullRows: scores.full_rows,
    noise: scores.noise ?? 0, // which the first release did not measure
    noiseWords: `Bars span the noise in each lead over random rows, on ${counted(scores.test_rows ?? 0, "test row")}.`,
  };
}
