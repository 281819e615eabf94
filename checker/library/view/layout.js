// Decides where everything on a timeline goes. The axis keeps the order of events but not their distances,
// so that a microsecond's race and a second's pause are both legible.
/* exported layOut, rowHeight */
"use strict";

/**
 * These mirror redlin/timeline.h.
 * @typedef {{key: string, before: string, after: string}} Change
 * @typedef {{lane: number, call: number, end: number | null, label: string, reply: string, role: string,
 *   line: number, keys: string[], details: Detail[], changes: Change[], allowed: string[]}} Operation
 * @typedef {{style: string, lane: number | null, from: number, to: number, text: string}} Annotation
 * @typedef {{lanes: string[], operations: Operation[], order: number[], annotations: Annotation[],
 *   omitted: number, nanoseconds: boolean}} Timeline
 *
 * A rank counts from 1 along the valid order; it is 0 for an operation that is not in it. The instant is the
 * time of its linearization point.
 * @typedef {{operation: Operation, rank: number, instant: number, left: number, right: number, point: number,
 *   top: number}} Bar
 * @typedef {{annotation: Annotation, left: number, right: number, top: number}} Band
 * @typedef {{lane: number, top: number, height: number}} Row
 * @typedef {{time: number, x: number}} Tick
 * @typedef {{bars: Bar[], bands: Band[], rows: Row[], ticks: Tick[], width: number, height: number}} Layout
 */

const rowHeight = 36;
const axisHeight = 26;
const spanHeight = 21;
const characterWidth = 7.3;

/** @param {Operation} operation */
function naturalWidth({ label, reply, role, allowed, line }) {
  const most = role === "context" ? 22 : 40;
  const number = role !== "context" && line > 0 ? String(line).length + 1 : 0;
  const characters = number + Math.min(label.length, most) + Math.min(reply.length, most) + 2;
  return 28 + characterWidth * Math.max(characters, Math.min(allowed.join(" or ").length, 2 * most) + 7);
}

/**
 * Gives an x to each call, linearization point and return, and to both ends of each band.
 * @param {Bar[]} bars
 * @param {Band[]} bands
 * @param {number} zoom
 * @returns {Tick[]}
 */
function placeAlong(bars, bands, zoom) {
  // At one instant calls come first, since operations that touch are concurrent.
  /** @type {{time: number, turn: number, place: (x: number) => number}[]} */
  const events = [];
  let earliest = -Infinity;
  for (const bar of bars.filter(({ rank }) => rank > 0).sort((a, b) => a.rank - b.rank)) {
    earliest = Math.max(earliest, bar.operation.call);
    bar.instant = earliest;
    events.push({ time: earliest, turn: 2, place: (x) => (bar.point = x + 12 * zoom) });
  }
  for (const bar of bars) {
    const { call, end } = bar.operation;
    const width = naturalWidth(bar.operation) * zoom;
    events.push({ time: call, turn: 1, place: (x) => (bar.left = x) });
    // One that got no reply is drawn as far as it is known to reach.
    events.push({ time: end ?? bar.instant, turn: 3, place: (x) => (bar.right = Math.max(x, bar.left + width)) });
  }
  for (const band of bands) {
    const { style, from, to, text } = band.annotation;
    const width = style === "span" ? 0 : (14 + characterWidth * Math.min(text.length, 40)) * zoom;
    events.push({ time: from, turn: 0, place: (x) => (band.left = x) });
    events.push({ time: to, turn: 4, place: (x) => (band.right = Math.max(x, band.left + width)) });
  }
  events.sort((a, b) => a.time - b.time || a.turn - b.turn);

  const ticks = [];
  let x = 8;
  for (const [index, { time, turn, place }] of events.entries()) {
    const previous = events[index - 1];
    const sameInstant = previous?.time === time;
    x = place(sameInstant && previous.turn === turn && turn !== 2 ? x : x + (sameInstant ? 5 : 9) * zoom);
    if (!sameInstant) ticks.push({ time, x });
  }
  return ticks;
}

/**
 * Puts each item on the first level that is free from its left end on.
 * @param {{left: number, right: number, top: number}[]} items
 * @param {number} top
 * @param {number} levelHeight
 * @returns {number} The bottom of the lowest level.
 */
function stack(items, top, levelHeight) {
  /** @type {number[]} */
  const busyUntil = [];
  for (const item of items) {
    const free = busyUntil.findIndex((right) => right < item.left);
    const level = free < 0 ? busyUntil.length : free;
    busyUntil[level] = item.right;
    item.top = top + level * levelHeight;
  }
  return top + busyUntil.length * levelHeight;
}

/**
 * Stacks the lanes, and within a lane the spans and the operations that overlap, as pipelined ones do.
 * @param {Bar[]} bars
 * @param {Band[]} bands
 * @returns {Row[]}
 */
function placeDown(bars, bands) {
  const rows = [];
  let top = axisHeight;
  for (const lane of [...new Set(bars.map(({ operation }) => operation.lane))].sort((a, b) => a - b)) {
    const spans = bands.filter(({ annotation }) => annotation.lane === lane && annotation.style === "span");
    const own = bars.filter(({ operation }) => operation.lane === lane);
    let bottom = stack(spans, top + 9, spanHeight);
    bottom = stack(own, bottom + 1, rowHeight);
    if (own.some(({ operation }) => operation.allowed.length > 0)) bottom += 14;
    rows.push({ lane, top, height: bottom - top });
    top = bottom;
  }
  return rows;
}

/**
 * A span is shown with the operations at both of its ends, and any other annotation with its lane.
 * @param {Annotation} annotation
 * @param {Operation[]} shown
 */
function goesWith({ style, lane, from, to }, shown) {
  const own = shown.filter((operation) => lane === null || operation.lane === lane);
  if (style !== "span" || lane === null) return own.length > 0;
  return own.some(({ call }) => call === from) && own.some(({ call, end }) => (end ?? call) === to);
}

/**
 * @param {Timeline} timeline
 * @param {(operation: Operation) => boolean} isShown
 * @param {number} zoom At 1, labels fit.
 * @returns {Layout}
 */
function layOut(timeline, isShown, zoom) {
  const ranks = new Map(timeline.order.map((index, position) => [index, position + 1]));
  const bars = timeline.operations
    .map((operation, index) =>
      ({ operation, rank: ranks.get(index) ?? 0, instant: operation.call, left: 0, right: 0, point: 0, top: 0 }))
    .filter(({ operation }) => isShown(operation));
  const shown = bars.map(({ operation }) => operation);
  const bands = timeline.annotations
    .filter((annotation) => goesWith(annotation, shown))
    .map((annotation) => ({ annotation, left: 0, right: 0, top: 0 }));
  const ticks = placeAlong(bars, bands, zoom);
  const rows = placeDown(bars, bands);
  const width = [...bars, ...bands].reduce((most, { right }) => Math.max(most, right), 0) + 16;
  return { bars, bands, rows, ticks, width, height: rows.reduce((sum, { height }) => sum + height, axisHeight) };
}
