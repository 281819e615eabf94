// Draws one timeline, with its controls.
/* global element, svgElement, position, button, layOut, rowHeight, axisHeight, remarksOf, remarkHeight */
/* global characterWidth, Card, showTime, firstDifference */
/* exported TimelineView */
"use strict";

const zoomLeast = 0.05;
const zoomMost = 4;

/** @param {Bar} bar */
function pointOf({ point, top }) {
  return { left: point, top: top + rowHeight - 10 };
}

/**
 * A copy whose replies start near their first difference, since a bar shows only the start of each.
 * @param {Operation} operation
 * @returns {Operation}
 */
function abridged(operation) {
  const at = operation.allowed.length > 0 ? firstDifference(operation.reply, operation.allowed[0]) : 0;
  const from = (/** @type {string} */ text) =>
    (at > 28 && firstDifference(operation.reply, text) >= at ? `…${text.slice(at - 12)}` : text);
  return { ...operation, reply: from(operation.reply), allowed: operation.allowed.map(from) };
}

class TimelineView {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.abridged = timeline.operations.map(abridged);
    this.zoom = 1;
    this.width = 0;
    this.key = element("select", "key-filter", element("option", "", "All keys"));
    this.keys = [...new Set(timeline.operations.flatMap(({ keys }) => keys))].sort();
    this.evidenceOnly = element("input", "evidence-filter");
    this.names = element("div", "lane-names");
    this.canvas = element("div", "canvas");
    this.scroller = element("div", "scroller", this.names, this.canvas);
    this.card = new Card(timeline);
    this.status = element("span", "status");
    this.root = element("div", "timeline", this.controls(), this.scroller, this.legend(), this.card.root);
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
    this.scroller.addEventListener("scroll", () => this.card.place());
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
    const partial = this.has("culprit") && !this.timeline.culprit_name;
    const hasStyle = (/** @type {string} */ name) => this.timeline.annotations.some(({ style }) => style === name);
    /** @type {[boolean, string, string][]} */
    const entries = [
      [this.has("culprit"), "culprit", this.timeline.culprit_name || "impossible reply"],
      [this.has("evidence"), "evidence", "evidence"],
      [this.timeline.order.length > 0, "order", partial ? "longest valid order" : "valid order"],
      [this.timeline.operations.some(({ end }) => end === null), "lost", "no reply"],
      [hasStyle("fault"), "fault", "injected fault"],
      [hasStyle("expiry"), "expiry", "when a time to live runs out"],
    ];
    return element("div", "legend",
      ...entries.map(([used, style, text]) => used && element("span", "", element("i", style), text)),
      element("span", "status",
        `Time runs to the right, not to scale${this.timeline.nanoseconds ? "; hatching marks a wait" : ""}. ` +
        "Hover over an operation for more, or click it."));
  }

  // The width of the canvas that is in view.
  room() {
    return this.scroller.clientWidth - this.names.offsetWidth;
  }

  // The factor by which to zoom so that nothing needs scrolling.
  fit() {
    return (this.room() - 26) / (this.width - 24);
  }

  /**
   * A culprit that is in view keeps its place. Otherwise the middle of the view does.
   * @param {number} factor
   */
  zoomBy(factor) {
    const { scroller } = this;
    const room = this.room();
    const before = this.culprit();
    const offset = (before?.offsetLeft ?? 0) - scroller.scrollLeft;
    const anchored = before !== null && offset < room && offset + before.offsetWidth > 0;
    const centre = (scroller.scrollLeft + room / 2) / this.width;
    this.zoom = Math.min(zoomMost, Math.max(zoomLeast, this.zoom * factor));
    this.draw();
    const after = this.culprit();
    scroller.scrollLeft = anchored && after
      ? after.offsetLeft - Math.max(8, Math.min(offset, room - after.offsetWidth - 8))
      : centre * this.width - room / 2;
  }

  /** @returns {HTMLElement | null} */
  culprit() {
    return this.canvas.querySelector(".culprit");
  }

  // Call it once the view is in the document, and after each change of filter.
  show() {
    this.zoom = 1;
    this.draw();
    if (this.fit() > 0.8 && this.fit() < 1) this.zoomBy(this.fit());
    this.showCulprit();
  }

  showCulprit() {
    const culprit = this.culprit();
    if (!culprit) return null;
    const room = this.room();
    this.scroller.scrollLeft = Math.min(culprit.offsetLeft - 20, culprit.offsetLeft + culprit.offsetWidth + 60 - room);
    this.scroller.scrollTop = culprit.offsetTop - this.scroller.clientHeight / 2;
    return culprit;
  }

  draw() {
    const { operations, omitted, lanes } = this.timeline;
    const key = this.keys[this.key.selectedIndex - 1];
    const layout = layOut({ ...this.timeline, operations: this.abridged }, ({ role, keys }) => role === "culprit" ||
      ((role === "evidence" || !this.evidenceOnly.checked) && (key === undefined || keys.includes(key))), this.zoom);
    const room = this.room();
    this.width = layout.width;
    this.card.close();
    this.status.textContent = `${layout.bars.length.toLocaleString("en")} of ` +
      `${(operations.length + omitted).toLocaleString("en")} operations`;
    position(this.names, { height: layout.height }).replaceChildren(
      position(element("span", "corner"), { height: axisHeight }),
      ...layout.rows.map(({ lane, top, height }) => position(element("div", "", lanes[lane]), { top, height })));
    position(this.canvas, { width: layout.width, height: layout.height }).replaceChildren(
      this.drawAxis(layout),
      ...layout.rows.map(({ top, height }) => position(element("div", "lane"), { top, height })),
      ...layout.waits.map(({ left, right }) => position(element("div", "wait"), { left, width: right - left })),
      ...layout.bands.flatMap((band) => this.drawExtent(band, layout)),
      this.drawOrder(layout),
      ...layout.bands.map((band) => this.drawLabel(band)),
      ...layout.bars.flatMap((bar) => this.drawBar(bar, room)));
  }

  /** @param {Layout} layout */
  drawAxis({ ticks, waits, width }) {
    const tickWidth = 70;
    const axis = position(element("div", "axis"), { height: axisHeight });
    for (const { duration, left, right } of waits) {
      const label = element("div", "wait-label", showTime(duration, true, 3));
      label.title = `${label.textContent} pass here`;
      axis.append(position(label, { left, width: right - left }));
    }
    let free = 0;
    for (const { time, x } of ticks) {
      const text = showTime(time, this.timeline.nanoseconds);
      if (x < free || x > width - tickWidth || text === axis.lastElementChild?.textContent) continue;
      if (waits.some(({ left, right }) => left - tickWidth < x && x < right)) continue;
      axis.append(position(element("div", "tick", text), { left: x }));
      free = x + 130;
    }
    return axis;
  }

  /**
   * The tint behind the operations, from a label down through its lane or through all lanes.
   * @param {Band} band
   * @param {Layout} layout
   */
  drawExtent({ annotation, left, right, top }, layout) {
    if (annotation.style === "span" && annotation.lane !== null) return [];
    const row = layout.rows.find(({ lane }) => lane === annotation.lane);
    const height = (row ? row.top + row.height : layout.height) - top;
    return [position(element("div", `extent ${annotation.style}`), { left, top, height, width: right - left })];
  }

  /** @param {Band} band */
  drawLabel({ annotation, left, labelRight, top }) {
    const label = element("div", `band ${annotation.style}`, element("span", "", annotation.text));
    const [from, to] = [annotation.from, annotation.to].map((time) => showTime(time, this.timeline.nanoseconds));
    label.title = `${annotation.text} (${from === to ? from : `${from} to ${to}`})`;
    return position(label, { left, top, width: labelRight - left });
  }

  /**
   * @param {Bar} bar
   * @param {number} room The width that is in view.
   */
  drawBar(bar, room) {
    const { operation, left, right, top } = bar;
    const numbered = operation.role !== "context" && operation.line > 0;
    const drawn = element("div", `operation ${operation.role}${operation.end === null ? " lost" : ""}`,
      element("div", "text", numbered && element("span", "line", String(operation.line)),
        element("span", "label", operation.label), element("span", "reply", operation.reply)));
    this.card.attach(drawn, this.timeline.operations[this.abridged.indexOf(operation)], bar.rank);
    // Remarks have lines of their own, so they may reach beyond their operation, to the left if need be.
    const remarks = remarksOf(operation);
    const remarkWidth = Math.min(room - 70, 12 + characterWidth * Math.max(...remarks.map(({ text }) => text.length)));
    const remarkLeft = Math.max(0, Math.min(left, Math.max(right, room - 8) - remarkWidth));
    return [
      position(drawn, { left, top, width: right - left }),
      ...(bar.rank > 0 ? [position(element("div", "point"), pointOf(bar))] : []),
      ...remarks.map(({ style, text }, index) => position(element("div", style, text),
        { left: remarkLeft, width: remarkWidth, top: top + rowHeight - 5 + index * remarkHeight })),
    ];
  }

  /** @param {Layout} layout */
  drawOrder({ bars, width, height }) {
    const points = bars.filter(({ rank }) => rank > 0).sort((a, b) => a.rank - b.rank).map(pointOf);
    const picture = svgElement("svg", { class: "order", width, height, "aria-hidden": "true" });
    picture.append(svgElement("polyline", { points: points.map(({ left, top }) => `${left},${top}`).join(" ") }));
    return picture;
  }
}
