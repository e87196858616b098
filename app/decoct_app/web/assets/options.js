// The options as the server describes them, and what the page calls them and their values.

import { bytes, figure } from "./dom.js";

export const { read: readSchemas, job: jobSchemas, kinds: KINDS, metrics: METRICS } = await (await fetch("assets/options.json")).json();

// Any other option goes by its own name, and any other value as it is.
export const TITLES = {
  m: "Size",
  ipc: "Size per class",
  p: "Latent width",
  learner: "What will you train?",
  kinds: "Kind",
  test_dataset_id: "Test set",
  encoder_from: "Encoder of",
  previous: "Add to",
};
const VALUES = {
  method: (method) => method.toUpperCase(),
  keep: (share) => `${figure(100 * share, 4)}%`,
  budget: (count) => bytes(Number(String(count).replaceAll(",", ""))),
  metric: (metric) => METRICS[metric]?.name,
  decimal: (mark) => ({ ".": "point", ",": "comma" })[mark],
  date_order: (order) => ({ dmy: "day first", mdy: "month first", ymd: "year first" })[order],
  missing: (words) => (keepsWords(words) ? "NA and the like are words" : null),
  kinds: (kinds) => Object.entries(kinds).map(([column, kind]) => `${column} is ${kind}`),
  encoder_from: shortId,
  previous: shortId,
  test_dataset_id: shortId,
};

/** The end of an id, as a download's name has it. */
export function shortId(id) {
  return id.slice(-6);
}

export const keepsWords = (missing) => missing !== undefined && ![missing].flat().some(Boolean);
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const titleOf = (name) => TITLES[name] ?? capitalised(name.replaceAll("_", " "));

export function valueWords(name, value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return [VALUES[name]?.(value) ?? value].flat().join(", ");
}

export const setting = (name, value) => `${titleOf(name).replace(/[^?]$/, "$&:")} ${valueWords(name, value)}`;

/** Those of `options` that `schemas` describe and that are not at their default, in words. */
export const settings = (options, schemas) =>
  Object.entries(options)
    .filter(([name, value]) => name in schemas && value !== null && value !== schemas[name].default)
    .map(([name, value]) => setting(name, value));
