import { html, svg } from "./dom.js";
import { age, number } from "./format.js";

/** @import { Sample, Throughput } from "./types.js" */

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} color a class in style.css
 * @property {(sample: Sample) => number} value NaN leaves a gap
 */

const margin = { left: 46, top: 8, bottom: 20 };
const shortestSpan = 30_000;

/** A card with a title, a legend and a picture whose scale begins at zero. */
class Chart {
  legend = html("p", "legend");
  picture = svg("svg", { role: "img" });

  /** @param {string} title @param {(value: number) => string} format */
  constructor(title, format) {
    this.format = format;
    this.picture.setAttribute("aria-label", title);
    this.element = html("article", "", html("h3", "", title), this.legend, this.picture);
  }

  /**
   * Clears the picture, and draws a scale that reaches the highest value.
   * @param {number} highest
   * @returns the width of the plot, and the place of a value in it
   */
  frame(highest) {
    const { width, height } = this.picture.getBoundingClientRect();
    const unit = 10 ** Math.floor(Math.log10(highest));
    const top = unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= highest) ?? 10);
    /** @param {number} value */
    const y = (value) => margin.top + (1 - value / top) * (height - margin.top - margin.bottom);
    this.picture.replaceChildren(...[0, top / 2, top].flatMap((value) => [
      svg("line", { class: "grid", x1: margin.left, x2: width, y1: y(value), y2: y(value) }),
      svg("text", { x: margin.left - 6, y: y(value) + 4, "text-anchor": "end" }, value ? this.format(value) : "0"),
    ]));
    return { width: width - margin.left, y };
  }
}

/** Lines over the last minutes. The legend has the values under the pointer, or else the latest. */
export class Timeline extends Chart {
  /** @type {Sample[]} */
  #samples = [];
  /** @type {number | undefined} */
  #pointer;

  /**
   * @param {string} title
   * @param {(value: number) => string} format
   * @param {number} least the scale reaches at least this
   * @param {Series[]} series the first is filled
   */
  constructor(title, format, least, series) {
    super(title, format);
    this.least = least;
    this.series = series;
    this.picture.addEventListener("pointermove", (event) => this.#point(event.clientX - this.picture.getBoundingClientRect().x));
    this.picture.addEventListener("pointerleave", () => this.#point(undefined));
  }

  /** @param {number | undefined} x */
  #point(x) {
    this.#pointer = x;
    this.draw(this.#samples);
  }

  /** @param {Sample[]} samples */
  draw(samples) {
    this.#samples = samples;
    const { width, y } = this.frame(Math.max(this.least, ...this.series.flatMap((s) => samples.map((sample) => s.value(sample) || 0))));
    const last = samples.at(-1);
    if (!last) return;

    const end = Date.parse(last.at);
    const span = Math.max(shortestSpan, end - Date.parse(samples[0].at));
    /** @param {Sample} sample */
    const x = (sample) => margin.left + width * (1 - (end - Date.parse(sample.at)) / span);
    this.picture.append(
      svg("text", { x: margin.left, y: y(0) + 16 }, `${age(span)} ago`),
      svg("text", { x: margin.left + width, y: y(0) + 16, "text-anchor": "end" }, "now"),
    );
    // The first series is drawn last, on top.
    for (const series of this.series.toReversed()) {
      for (const run of runs(samples, (sample) => !Number.isNaN(series.value(sample)))) {
        const line = `M${run.map((sample) => `${x(sample)},${y(series.value(sample))}`).join("L")}`;
        if (run.length === 1) this.picture.append(svg("circle", { class: `dot ${series.color}`, cx: x(run[0]), cy: y(series.value(run[0])), r: 2 }));
        if (series === this.series[0]) this.picture.append(svg("path", { class: `area ${series.color}`, d: `${line}V${y(0)}H${x(run[0])}` }));
        this.picture.append(svg("path", { class: `series ${series.color}`, d: line }));
      }
    }

    const shown = samples.find((sample) => x(sample) >= (this.#pointer ?? Infinity)) ?? last;
    if (shown !== last) this.picture.append(svg("line", { class: "cursor", x1: x(shown), x2: x(shown), y1: margin.top, y2: y(0) }));
    this.legend.replaceChildren(...this.series.map(({ label, color, value }) =>
      html("span", color, `${label} `, html("b", "", Number.isNaN(value(shown)) ? "–" : this.format(value(shown))))));
  }
}

/**
 * Returns the unbroken runs of samples that pass a test.
 * @param {Sample[]} samples
 * @param {(sample: Sample) => boolean} test
 */
function runs(samples, test) {
  /** @type {Sample[][]} */
  const all = [[]];
  for (const sample of samples) {
    if (test(sample)) all[all.length - 1].push(sample);
    else all.push([]);
  }
  return all.filter((run) => run.length > 0);
}

/** A bar for each size at which the scaler has measured throughput. */
export class Sizes extends Chart {
  constructor() {
    super("Throughput by size", number);
  }

  /** @param {Throughput[]} measured @param {string} unit what a size counts */
  draw(measured, unit) {
    const best = Math.max(0, ...measured.map((m) => m.per_second));
    const { width, y } = this.frame(Math.max(best, 2));
    const slot = Math.min(width / measured.length, 64);
    const labelEvery = Math.ceil(26 / slot);
    this.legend.replaceChildren(html("span", "grey", best ? `successes a second, by ${unit}` : "measured once requests have to wait"));
    measured.forEach(({ size, per_second: rate }, i) => {
      const left = margin.left + i * slot;
      const bar = { class: `bar ${rate === best ? "green" : "blue"}`, x: left + slot * 0.15, y: y(rate), width: slot * 0.7, height: y(0) - y(rate), rx: 2 };
      this.picture.append(svg("rect", bar, svg("title", {}, `${unit} ${size}: ${number(rate)} a second`)));
      if (i % labelEvery === 0) this.picture.append(svg("text", { x: left + slot / 2, y: y(0) + 16, "text-anchor": "middle" }, String(size)));
    });
  }
}
