// The tests and intervals of analysis/metadata/group_tests.py, for counts that depend on the filters.

const SIGNIFICANCE_LEVEL = 0.05;
const NORMAL_QUANTILE = 1.959964; // at 1 - SIGNIFICANCE_LEVEL / 2

/** Returns the bounds of Wilson's score interval for the proportion `count` / `total`. */
export function computeWilsonInterval(count, total) {
  const squaredQuantile = NORMAL_QUANTILE ** 2;
  const center = count + squaredQuantile / 2;
  const halfWidth = NORMAL_QUANTILE * Math.sqrt(count * (1 - count / total) + squaredQuantile / 4);
  return [center - halfWidth, center + halfWidth].map((x) => x / (total + squaredQuantile));
}

/** Returns the probability of a larger `a` in the 2 × 2 table, relative to that of `a` itself. */
function sumRelativeTail(a, b, c, d) {
  let sum = 0;
  for (let step = 0, term = 1; term > 1e-16 * sum && Number.isFinite(sum); step++) {
    term *= ((b - step) * (c - step)) / ((a + step + 1) * (d + step + 1));
    sum += term;
  }
  return sum;
}

/** Returns twice the smaller tail of Fisher's exact test of a cell with `count` and these margins. */
export function computeFisherPValue(count, rowSum, columnSum, total) {
  const [b, c] = [rowSum - count, columnSum - count];
  const d = total - count - b - c;
  const tails = [sumRelativeTail(count, b, c, d), sumRelativeTail(b, count, d, c)];
  return Math.min(1, (2 * (1 + Math.min(...tails))) / (1 + tails[0] + tails[1]));
}

/** Returns the `tests` whose `pValue` is significant after Holm's adjustment. */
export function selectSignificantTests(tests) {
  const ranked = tests.toSorted((a, b) => a.pValue - b.pValue);
  const end = ranked.findIndex(
    ({ pValue }, rank) => pValue * (ranked.length - rank) >= SIGNIFICANCE_LEVEL,
  );
  return end < 0 ? ranked : ranked.slice(0, end);
}
