// The chart of each job's score against its size, with its noise, its random rows and the full data beside it.

import { byId, bytes, counted, shape, whole } from "./dom.js";
import { distance, jobTitle, nounOf, score } from "./measures.js";
import { readSchemas, settings } from "./options.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [52, 372, 8, 190];
const INSET = 22; // keeps the outermost marks and their labels inside the chart
const LABEL_WIDTH = 44;
const CAP = 4; // half the width of an error bar's ends
const SIZES = {
  points: { of: (job) => job.diagnostics.m, format: whole },
  bytes: { of: (job) => job.diagnostics.bytes.output, format: bytes },
};

/** Jobs that read the file differently had different data. What they all share need not be said. */
function marksOf(job, jobs) {
  const readings = jobs.map(({ options }) => settings(options, readSchemas));
  const own = settings(job.options, readSchemas).filter((each) => !readings.every((other) => other.includes(each)));
  return [score(job), distance(job)].filter(Boolean).map((measure) => ({ job, ...measure, name: [measure.name, ...own].join(" · ") }));
}

export function showComparison(jobs, shown) {
  byId("compare").hidden = !jobs.length;
  if (!jobs.length) return;
  const marks = jobs.flatMap((job) => marksOf(job, jobs));
  const leading = shown ?? jobs.at(-1);
  const select = byId("measure");
  const names = [...new Set(marks.map(({ name }) => name))];
  const name = names.includes(select.dataset.picked) ? select.dataset.picked : marks.find(({ job }) => job === leading).name;
  select.replaceChildren(...names.map((each) => new Option(each, each, false, each === name)));
  byId("size").options[0].text = `${nounOf(leading)}s`;

  const redraw = () => draw(marks.filter((mark) => mark.name === select.value), SIZES[byId("size").value], shown);
  select.onchange = () => {
    select.dataset.picked = select.value;
    redraw();
  };
  byId("size").onchange = redraw;
  redraw();
}

function draw(marks, size, shown) {
  const { format, full, fullRows, noise, noiseWords } = marks.find(({ job }) => job === shown) ?? marks.at(-1);
  const yTicks = roundTicks(marks.flatMap((mark) => [mark.distilled - mark.noise, mark.distilled + mark.noise, mark.random, full ?? 0]));
  const sizes = marks.map(({ job }) => size.of(job)).sort((a, b) => a - b);
  const y = scale(yTicks[0], yTicks.at(-1), BOTTOM, TOP);
  const logX = scale(Math.log(sizes[0]), Math.log(sizes.at(-1)), LEFT + INSET, RIGHT - INSET);
  const x = (value) => logX(Math.log(value));
  const xTicks = sizes.reduce((kept, each) => (kept.length && x(each) - x(kept.at(-1)) < LABEL_WIDTH ? kept : [...kept, each]), []);
  const across = (value, className) => shape("path", { class: className, d: `M${LEFT} ${y(value)}H${RIGHT}` });

  const drawMark = ({ job, words, distilled, random, noise }) => {
    const cx = x(size.of(job));
    const [top, bottom] = [y(distilled + noise), y(distilled - noise)];
    return shape(
      "g",
      { class: job.options.method },
      shape("title", {}, `${jobTitle(job)}: ${words}; random rows ${format(random)}`),
      shape("path", { class: "gain", d: `M${cx} ${y(random)}V${y(distilled)}` }),
      noise > 0 && shape("path", { class: "noise", d: `M${cx - CAP} ${top}h${2 * CAP}M${cx} ${top}V${bottom}M${cx - CAP} ${bottom}h${2 * CAP}` }),
      shape("circle", { class: "random", cx, cy: y(random), r: 3.5 }),
      shape("circle", { class: "job", cx, cy: y(distilled), r: job === shown ? 6.5 : 5 }),
    );
  };
  byId("full-key").hidden = full === undefined;
  byId("full-key").textContent = fullRows && `${counted(fullRows, "real row")}: ${format(full)}`;
  byId("noise-key").textContent = noise ? `${noiseWords} Where they overlap, the order may be chance.` : "";
  byId("chart").replaceChildren(
    ...yTicks.flatMap((tick) => [across(tick, "rule"), shape("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick))]),
    ...xTicks.map((tick) => shape("text", { x: x(tick), y: BOTTOM + 18, "text-anchor": "middle" }, size.format(tick))),
    ...(full === undefined ? [] : [across(full, "full")]),
    ...marks.map(drawMark),
  );
}

const scale = (low, high, start, end) => (value) => start + (high > low ? (value - low) / (high - low) : 0.5) * (end - start);

/** A few multiples of 1, 2 or 5 times a power of ten that enclose the values. */
function roundTicks(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = (high - low || 0.04) / 4;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, at) => (first + at) * step);
}
