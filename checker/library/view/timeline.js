// Draws one timeline, with its controls and the card that describes the operation under the pointer.
/* global element, svgElement, definitions, layOut, rowHeight */
/* exported TimelineView */
"use strict";

const zoomLeast = 0.05;
const zoomMost = 4;

/**
 * @param {number} time
 * @param {boolean} nanoseconds
 */
function showTime(time, nanoseconds) {
  if (!nanoseconds) return String(time);
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(time))) / 3));
  return `${Number((time / 1000 ** power).toPrecision(5))} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @template {HTMLElement} Placed
 * @param {Placed} placed
 * @param {Record<string, number>} box Lengths in pixels.
 */
function position(placed, box) {
  for (const [side, pixels] of Object.entries(box)) placed.style.setProperty(side, `${pixels}px`);
  return placed;
}

/**
 * @param {string} text
 * @param {string} name What a screen reader says.
 * @param {() => void} action
 */
function button(text, name, action) {
  const made = element("button", "", text);
  made.title = made.ariaLabel = name;
  made.addEventListener("click", action);
  return made;
}

/** @param {Bar} bar */
function pointOf({ point, top }) {
  return { left: point, top: top + rowHeight - 10 };
}

/**
 * @param {Timeline} timeline
 * @param {Bar} bar
 */
function describe(timeline, { operation, rank }) {
  const { call, end, changes } = operation;
  const heading = [
    timeline.lanes[operation.lane],
    operation.line > 0 && `line ${operation.line}`,
    `${showTime(call, timeline.nanoseconds)} to ${end === null ? "no reply" : showTime(end, timeline.nanoseconds)}`,
    rank > 0 && `step ${rank} of the order`,
  ];
  const state = element("table", "",
    element("tr", "", ...["", "before", "after"].map((name) => element("th", "", name))),
    ...changes.map(({ key, before, after }) => element("tr", before === after ? "" : "changed",
      element("th", "", key), element("td", "", before), element("td", "", after))));
  return [
    element("header", "", heading.filter(Boolean).join(" · ")),
    definitions("", [
      { name: "operation", text: operation.label },
      ...operation.details,
      { name: operation.role === "culprit" ? "impossible" : "reply", text: operation.reply },
      ...operation.allowed.map((text, index) => ({ name: index === 0 ? "allowed" : "or", text })),
    ].filter(({ text }) => text)),
    ...(changes.length > 0 ? [state] : []),
  ];
}

class TimelineView {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.zoom = 1;
    this.width = 0;
    this.key = element("select", "key-filter", element("option", "", "All keys"));
    this.keys = [...new Set(timeline.operations.flatMap(({ keys }) => keys))].sort();
    this.evidenceOnly = element("input", "evidence-filter");
    this.names = element("div", "lane-names");
    this.canvas = element("div", "canvas");
    this.scroller = element("div", "scroller", this.names, this.canvas);
    this.card = element("aside", "card");
    this.card.role = "tooltip";
    this.card.hidden = true;
    this.status = element("span", "status");
    this.root = element("div", "timeline", this.controls(), this.scroller, this.legend(), this.card);
  }

  /** @param {string} role */
  has(role) {
    return this.timeline.operations.some((operation) => operation.role === role);
  }

  controls() {
    const explained = (this.has("evidence") || this.has("culprit")) && this.has("context");
    this.evidenceOnly.type = "checkbox";
    this.evidenceOnly.checked = explained;
    this.key.ariaLabel = "Filter by key";
    this.key.append(...this.keys.map((key) => element("option", "", key)));
    this.evidenceOnly.addEventListener("change", () => this.show());
    this.key.addEventListener("change", () => {
      this.evidenceOnly.checked = false;
      this.show();
    });
    this.scroller.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.15 : 1 / 1.15);
    }, { passive: false });
    this.scroller.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.card.hidden = true;
    });
    return element("div", "controls",
      explained && element("label", "", this.evidenceOnly, "Evidence only"),
      this.keys.length > 0 && this.key,
      element("span", "zoom",
        button("−", "Zoom out", () => this.zoomBy(1 / 1.4)),
        button("+", "Zoom in", () => this.zoomBy(1.4)),
        button("Fit", "Zoom to fit", () => this.zoomBy(this.fit()))),
      this.has("culprit") && button("Go to failure", "Go to failure", () => this.showCulprit()?.focus()),
      this.status);
  }

  legend() {
    /** @type {[boolean, string, string][]} */
    const entries = [
      [this.has("culprit"), "culprit", "impossible reply"],
      [this.has("evidence"), "evidence", "evidence"],
      [this.timeline.order.length > 0, "order", this.has("culprit") ? "longest valid order" : "valid order"],
      [this.timeline.operations.some(({ end }) => end === null), "lost", "no reply"],
      [this.timeline.annotations.some(({ style }) => style === "fault"), "fault", "injected fault"],
    ];
    return element("div", "legend",
      ...entries.map(([used, style, text]) => used && element("span", "", element("i", style), text)),
      element("span", "status", "Time runs to the right, not to scale. Hover or focus an operation for more."));
  }

  // The factor by which to zoom so that nothing needs scrolling.
  fit() {
    return (this.scroller.clientWidth - this.names.offsetWidth - 26) / (this.width - 24);
  }

  /** @param {number} factor */
  zoomBy(factor) {
    const half = this.scroller.clientWidth / 2;
    const centre = (this.scroller.scrollLeft + half) / this.scroller.scrollWidth;
    this.zoom = Math.min(zoomMost, Math.max(zoomLeast, this.zoom * factor));
    this.draw();
    this.scroller.scrollLeft = centre * this.scroller.scrollWidth - half;
  }

  // Call it once the view is in the document, and after each change of filter.
  show() {
    this.zoom = 1;
    this.draw();
    if (this.fit() > 0.8 && this.fit() < 1) this.zoomBy(this.fit());
    this.showCulprit();
  }

  showCulprit() {
    const culprit = this.canvas.querySelector(".culprit");
    if (!(culprit instanceof HTMLElement)) return null;
    const room = this.scroller.clientWidth - this.names.offsetWidth;
    this.scroller.scrollLeft = Math.min(culprit.offsetLeft - 20, culprit.offsetLeft + culprit.offsetWidth + 60 - room);
    this.scroller.scrollTop = culprit.offsetTop - this.scroller.clientHeight / 2;
    return culprit;
  }

  draw() {
    const { operations, omitted, lanes } = this.timeline;
    const key = this.keys[this.key.selectedIndex - 1];
    const layout = layOut(this.timeline, ({ role, keys }) => role === "culprit" ||
      ((role === "evidence" || !this.evidenceOnly.checked) && (key === undefined || keys.includes(key))), this.zoom);
    this.width = layout.width;
    this.card.hidden = true;
    this.status.textContent = `${layout.bars.length.toLocaleString("en")} of ` +
      `${(operations.length + omitted).toLocaleString("en")} operations`;
    position(this.names, { height: layout.height }).replaceChildren(
      ...layout.rows.map(({ lane, top, height }) => position(element("div", "", lanes[lane]), { top, height })));
    position(this.canvas, { width: layout.width, height: layout.height }).replaceChildren(
      ...this.drawAxis(layout),
      this.drawOrder(layout),
      ...layout.bands.map((band) => this.drawBand(band, layout)),
      ...layout.bars.flatMap((bar) => this.drawBar(bar)));
  }

  /** @param {Layout} layout */
  drawAxis({ rows, bands, ticks, width }) {
    const drawn = rows.map(({ top, height }) => position(element("div", "lane"), { top, height }));
    let free = 0;
    for (const { time, x } of ticks) {
      const isCovered = () => bands.some(({ annotation, left, right }) =>
        annotation.lane === null && left - 80 < x && x < Math.min(right, left + 300));
      if (x < free || x > width - 80 || isCovered()) continue;
      drawn.push(position(element("div", "tick", showTime(time, this.timeline.nanoseconds)), { left: x }));
      free = x + 130;
    }
    return drawn;
  }

  /**
   * @param {Band} band
   * @param {Layout} layout
   */
  drawBand({ annotation, left, right, top }, layout) {
    const row = layout.rows.find(({ lane }) => lane === annotation.lane);
    const band = element("div", `band ${annotation.style}`, element("span", "", annotation.text));
    band.title = annotation.text;
    position(band, { left, width: right - left });
    if (row && annotation.style === "span") return position(band, { top });
    return position(band, row ? { top: row.top, height: row.height } : { top: 0, height: layout.height });
  }

  /** @param {Bar} bar */
  drawBar(bar) {
    const { operation, left, right, top } = bar;
    const numbered = operation.role !== "context" && operation.line > 0;
    const drawn = element("div", `operation ${operation.role}${operation.end === null ? " lost" : ""}`,
      element("div", "text", numbered && element("span", "line", String(operation.line)),
        element("span", "label", operation.label), element("span", "reply", operation.reply)));
    drawn.tabIndex = 0;
    for (const type of ["mouseenter", "focus"]) drawn.addEventListener(type, () => this.showCard(bar, drawn));
    for (const type of ["mouseleave", "blur"]) drawn.addEventListener(type, () => (this.card.hidden = true));
    position(drawn, { left, top, width: right - left });
    const allowed = element("div", "allowed", `allowed: ${operation.allowed.join(" or ")}`);
    const below = { left, top: top + rowHeight - 7, width: right - left };
    return [
      drawn,
      ...(bar.rank > 0 ? [position(element("div", "point"), pointOf(bar))] : []),
      ...(operation.allowed.length > 0 ? [position(allowed, below)] : []),
    ];
  }

  /** @param {Layout} layout */
  drawOrder({ bars, width, height }) {
    const points = bars.filter(({ rank }) => rank > 0).sort((a, b) => a.rank - b.rank).map(pointOf);
    const picture = svgElement("svg", { class: "order", width, height, "aria-hidden": "true" });
    picture.append(svgElement("polyline", { points: points.map(({ left, top }) => `${left},${top}`).join(" ") }));
    return picture;
  }

  /**
   * @param {Bar} bar
   * @param {HTMLElement} drawn
   */
  showCard(bar, drawn) {
    this.card.replaceChildren(...describe(this.timeline, bar));
    this.card.hidden = false;
    const frame = this.root.getBoundingClientRect();
    const box = drawn.getBoundingClientRect();
    const { offsetWidth, offsetHeight } = this.card;
    const below = box.bottom + (bar.operation.allowed.length > 0 ? 26 : 8);
    const above = below + offsetHeight > window.innerHeight && box.top > offsetHeight + 8;
    position(this.card, {
      left: Math.max(0, Math.min(box.left - frame.left, frame.width - offsetWidth)),
      top: (above ? box.top - offsetHeight - 8 : below) - frame.top,
    });
  }
}
