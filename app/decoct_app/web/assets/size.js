// The form's three ways to size a set: a number of points, a share of the score to keep, and a budget in bytes.

const BYTES = { "": 1, b: 1, byte: 1, bytes: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

/** `keep` goes with neither of the others, so whichever is filled in first shuts the other side. */
export function updateSizeFields({ elements: { count, unit, keep, budget } }, noun, isLabelled) {
  const [inAll, perClass] = unit.options;
  [inAll.text, perClass.text] = [`${noun}s`, `${noun}s per class`];
  perClass.disabled = !isLabelled;
  if (!isLabelled) [unit.value, keep.value] = [inAll.value, ""];
  count.disabled = unit.disabled = budget.disabled = Boolean(keep.value);
  keep.disabled = !isLabelled || Boolean(count.value || budget.value);
}

export function sizeOptions({ elements: { count, unit, keep, budget } }) {
  return {
    ...(count.value && { [unit.value]: count.valueAsNumber }),
    ...(keep.value && { keep: Number((keep.valueAsNumber / 100).toPrecision(12)) }),
    ...(budget.value.trim() && { budget: bytesIn(budget.value) }),
  };
}

function bytesIn(text) {
  // A comma only groups thousands, so that 1,5 MB is refused and not read as 15.
  const [, number, unit] = text.trim().toLowerCase().match(/^((?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?)\s*([a-z]*)$/) ?? [];
  const count = Math.round(number?.replaceAll(",", "") * BYTES[unit]);
  if (!(count >= 1)) throw new Error("“Budget” should be a size, such as 50 kB or 1.5 MB.");
  return count;
}
