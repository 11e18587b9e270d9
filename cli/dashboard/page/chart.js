// One line chart, with a read-out under the pointer.

import { progressAxis, valueAxis } from "./axis.js";
import { html, show, svg } from "./dom.js";
import { duration, number, precise, whole } from "./format.js";

/** @typedef {{x: number, y: number, low?: number, high?: number}} Point A mean has a range. */
/** @typedef {{name: string, pen: string, points: Point[]}} Line Some points, in order of x. */
/**
 * @typedef {object} Plot
 * @property {Line[]} lines
 * @property {{x: number, pen: string, text: string}[]} marks
 * @property {number} end Where the x axis ends.
 * @property {boolean} isTime Whether x is in seconds, or else in steps.
 */

const MARGIN = { top: 8, right: 16, bottom: 22 };
const DIGIT_WIDTH = 6.4;

/** @type {(axis: import("./axis.js").Axis, from: number, to: number) => (value: number) => number} */
const scale = (axis, from, to) => (value) =>
  Math.round(10 * (from + ((value - axis.low) / (axis.high - axis.low)) * (to - from))) / 10;

/** @type {(points: Point[], distance: (point: Point) => number) => Point} */
const nearest = (points, distance) =>
  points.reduce((best, point) => (distance(point) < distance(best) ? point : best));

/** @param {Line} line */
const lastOf = (line) => line.points[line.points.length - 1];

export class Chart {
  #canvas = svg("svg", { role: "img" });
  #drawing = svg("g");
  #cursor = svg("g");
  #latest = html("span", { class: "latest" });
  #readout = html("div", { class: "readout" });
  /** @type {Plot} */
  #plot = { lines: [], marks: [], end: 0, isTime: false };
  /** @type {number | null} In pixels from the left. */
  #pointer = null;
  /** Kept here, as asking the browser would lay out the page once for each chart. */
  #size = { width: 0, height: 0 };
  /** From values to pixels. */
  #place = { x: (/** @type {number} */ x) => x, y: (/** @type {number} */ y) => y };
  #bounds;

  /**
   * @param {string} key Its name in metrics.jsonl.
   * @param {string} title
   * @param {number[]} bounds Values that the y axis always holds.
   */
  constructor(key, title, bounds) {
    this.#bounds = bounds;
    this.#canvas.setAttribute("aria-label", title);
    this.#canvas.append(this.#drawing, this.#cursor);
    const frame = html("div", { class: "frame" }, this.#canvas, this.#readout);
    const caption = html("figcaption", {}, html("span", { title: key }, title), this.#latest);
    this.element = html("figure", { class: "card chart", "data-key": key }, caption, frame);

    new ResizeObserver(([{ contentRect }]) => {
      this.#size = contentRect;
      this.#draw();
    }).observe(frame);
    const follow = (/** @type {PointerEvent} */ event) =>
      this.#pointAt(event.clientX - frame.getBoundingClientRect().left);
    frame.addEventListener("pointerdown", follow);
    frame.addEventListener("pointermove", follow);
    frame.addEventListener("pointerleave", () => this.#pointAt(null));
  }

  /** @param {Plot} plot */
  update(plot) {
    this.#plot = plot;
    show(this.#latest, [plot.lines.length === 1 && number(lastOf(plot.lines[0]).y)]);
    this.#draw();
  }

  #draw() {
    const { lines, marks, end, isTime } = this.#plot;
    const { width, height } = this.#size;
    if (width === 0 || lines.length === 0) return;
    const values = lines
      .flatMap((line) => line.points.flatMap(({ y, low = y, high = y }) => [low, high]))
      .concat(this.#bounds);
    const yAxis = valueAxis(
      values.reduce((a, b) => Math.min(a, b)),
      values.reduce((a, b) => Math.max(a, b)),
      Math.max(4, height / 40),
    );
    const left = 10 + DIGIT_WIDTH * Math.max(3, ...yAxis.ticks.map(({ label }) => label.length));
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const xAxis = progressAxis(end, Math.max(3, (right - left) / 56), isTime);
    const [x, y] = [scale(xAxis, left, right), scale(yAxis, bottom, MARGIN.top)];
    this.#place = { x, y };

    show(this.#drawing, [
      ...yAxis.ticks.flatMap(({ value, label }) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
        svg("text", { class: "y", x: left - 8, y: y(value) }, label),
      ]),
      ...xAxis.ticks.map(({ value, label }) =>
        svg("text", { class: "x", x: x(value), y: height - 4 }, label),
      ),
      ...marks.map((mark) => {
        const at = x(mark.x);
        return svg("line", {
          class: `mark ${mark.pen}`,
          x1: at,
          x2: at,
          y1: MARGIN.top,
          y2: bottom,
        });
      }),
      ...lines.map((line) => {
        const d = `M${line.points.map((point) => `${x(point.x)},${y(point.y)}`).join(" ")}`;
        const floor = y(Math.min(Math.max(0, yAxis.low), yAxis.high));
        const area = `${d}V${floor}H${x(line.points[0].x)}Z`;
        const isMean = line.points[0].low !== undefined;
        const edge = (/** @type {"low" | "high"} */ side) =>
          line.points.map((point) => `${x(point.x)},${y(point[side] ?? point.y)}`);
        const band = isMean && `M${[...edge("high"), ...edge("low").reverse()].join(" ")}Z`;
        return svg(
          "g",
          { class: line.pen },
          band && svg("path", { class: "band", d: band }),
          lines.length === 1 && !isMean && svg("path", { class: "area", d: area }),
          svg("path", { class: "line", d }),
          this.#dot(lastOf(line), 3),
        );
      }),
    ]);
    this.#pointAt(this.#pointer);
  }

  /** @type {(point: Point, radius: number) => SVGElement} */
  #dot(point, radius) {
    return svg("circle", { cx: this.#place.x(point.x), cy: this.#place.y(point.y), r: radius });
  }

  /** @param {number | null} pointer */
  #pointAt(pointer) {
    this.#pointer = pointer;
    const { lines, marks, isTime } = this.#plot;
    if (pointer === null || lines.length === 0) {
      show(this.#cursor, []);
      show(this.#readout, []);
      return;
    }
    const distance = (/** @type {Point} */ point) => Math.abs(this.#place.x(point.x) - pointer);
    const all = lines.map((line) => ({ line, point: nearest(line.points, distance) }));
    const at = nearest(
      all.map(({ point }) => point),
      distance,
    ).x;
    const x = this.#place.x(at);
    // A run has no value where its curve does not reach.
    const hits = all
      .filter(({ line }) => this.#place.x(line.points[0].x) <= x + 2)
      .filter(({ line }) => this.#place.x(lastOf(line).x) >= x - 2)
      .sort((a, b) => b.point.y - a.point.y);

    const { width, height } = this.#size;
    show(this.#cursor, [
      svg("line", { class: "cursor", x1: x, x2: x, y1: MARGIN.top, y2: height - MARGIN.bottom }),
      ...hits.map(({ line, point }) => svg("g", { class: line.pen }, this.#dot(point, 4.5))),
    ]);
    show(this.#readout, [
      html("div", { class: "muted" }, isTime ? `after ${duration(at)}` : `step ${whole(at)}`),
      ...marks
        .filter((mark) => Math.abs(this.#place.x(mark.x) - pointer) <= 6)
        .map(({ text }) => html("div", { class: "change" }, text)),
      ...hits.map(({ line, point }) =>
        html(
          "div",
          { class: line.pen },
          html("span", { class: "swatch" }),
          html("span", { class: "name" }, line.name),
          html("b", {}, precise(point.y)),
        ),
      ),
    ]);
    const boxWidth = this.#readout.offsetWidth;
    const left = x > width / 2 ? x - 12 - boxWidth : x + 12;
    this.#readout.style.left = `${Math.max(0, Math.min(left, width - boxWidth))}px`;
  }
}
