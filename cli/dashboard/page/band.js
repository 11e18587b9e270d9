// The curves of several seeds, as one.

/** @typedef {import("./chart.js").Point} Point */

const MOST_POINTS = 300;

/** @type {(points: Point[], x: number) => number} `x` is within their reach. */
function valueAt(points, x) {
  const index = points.findIndex((point) => point.x >= x);
  const [before, after] = [points[Math.max(0, index - 1)], points[index]];
  if (after.x === before.x) return after.y;
  return before.y + ((after.y - before.y) * (x - before.x)) / (after.x - before.x);
}

/**
 * The mean of `curves`, with their lowest and highest values. One that has ended keeps its last
 * value, so that the mean does not fall when the best reaches its goal. One that is still `growing`
 * ends the mean.
 * @type {(curves: {points: Point[], growing: boolean}[]) => Point[]}
 */
export function meanOf(curves) {
  if (curves.length === 1) return curves[0].points;
  const endOf = (/** @type {{points: Point[]}} */ { points }) => points[points.length - 1].x;
  const first = Math.max(...curves.map(({ points }) => points[0].x));
  const ends = curves.filter(({ growing }) => growing).map(endOf);
  const last = Math.max(first, Math.min(...ends, Math.max(...curves.map(endOf))));
  const all = new Set(curves.flatMap(({ points }) => points.map(({ x }) => x)));
  const xs = [...all].filter((x) => x >= first && x <= last).sort((a, b) => a - b);
  const stride = Math.ceil(xs.length / MOST_POINTS);
  return xs
    .filter((x, index) => index % stride === 0 || x === last)
    .map((x) => {
      const ys = curves.map((curve) => valueAt(curve.points, Math.min(x, endOf(curve))));
      const y = ys.reduce((a, b) => a + b) / ys.length;
      return { x, y, low: Math.min(...ys), high: Math.max(...ys) };
    });
}
