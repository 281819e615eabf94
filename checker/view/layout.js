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
 * A rank counts from 1 along the valid order; it is 0 for an operation that is not in it.
 * @typedef {{operation: Operation, rank: number, left: number, right: number, point: number, top: number}} Bar
 * @typedef {{annotation: Annotation, left: number, right: number}} Band
 * @typedef {{lane: number, top: number, height: number}} Row
 * @typedef {{time: number, x: number}} Tick
 * @typedef {{bars: Bar[], bands: Band[], rows: Row[], ticks: Tick[], width: number, height: number}} Layout
 */

const rowHeight = 36;
const axisHeight = 26;
const spanTitleHeight = 17;
const characterWidth = 7.3;

/** @param {Operation} operation */
function naturalWidth({ label, reply, role, allowed }) {
  const characters = Math.max(label.length + reply.length + 1, allowed.join(" or ").length + 7);
  return 34 + characterWidth * Math.min(characters, role === "context" ? 34 : 56);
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
    events.push({ time: earliest, turn: 2, place: (x) => (bar.point = x + 12 * zoom) });
  }
  for (const bar of bars) {
    const { call, end } = bar.operation;
    const width = naturalWidth(bar.operation) * zoom;
    events.push({ time: call, turn: 1, place: (x) => (bar.left = x) });
    if (end === null) continue;
    events.push({ time: end, turn: 3, place: (x) => (bar.right = Math.max(x, bar.left + width)) });
  }
  for (const band of bands) {
    events.push({ time: band.annotation.from, turn: 0, place: (x) => (band.left = x) });
    events.push({ time: band.annotation.to, turn: 4, place: (x) => (band.right = x) });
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
  for (const bar of bars.filter(({ operation }) => operation.end === null)) {
    bar.right = Math.max(x + 24, bar.left + naturalWidth(bar.operation) * zoom);
  }
  return ticks;
}

/**
 * Stacks the lanes, and within a lane the operations that overlap, as pipelined ones do.
 * @param {Bar[]} bars
 * @param {Band[]} bands
 * @returns {Row[]}
 */
function placeDown(bars, bands) {
  const rows = [];
  let top = axisHeight;
  for (const lane of [...new Set(bars.map(({ operation }) => operation.lane))].sort((a, b) => a - b)) {
    const padding = bands.some(({ annotation }) => annotation.lane === lane) ? 8 + spanTitleHeight : 10;
    /** @type {number[]} */
    const busyUntil = [];
    for (const bar of bars.filter(({ operation }) => operation.lane === lane)) {
      const free = busyUntil.findIndex((right) => right < bar.left);
      const level = free < 0 ? busyUntil.length : free;
      busyUntil[level] = bar.right;
      bar.top = top + padding + level * rowHeight;
    }
    const explained = bars.some(({ operation }) => operation.lane === lane && operation.allowed.length > 0);
    const height = padding + busyUntil.length * rowHeight + (explained ? 20 : 6);
    rows.push({ lane, top, height });
    top += height;
  }
  return rows;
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
    .map((operation, index) => ({ operation, rank: ranks.get(index) ?? 0, left: 0, right: 0, point: 0, top: 0 }))
    .filter(({ operation }) => isShown(operation));
  const bands = timeline.annotations
    .filter(({ style, lane, from, to }) => lane === null || bars.some(({ operation }) =>
      operation.lane === lane && (style !== "span" || (from <= operation.call && operation.call <= to))))
    .map((annotation) => ({ annotation, left: 0, right: 0 }));
  const ticks = placeAlong(bars, bands, zoom);
  const rows = placeDown(bars, bands);
  const width = [...bars, ...bands].reduce((most, { right }) => Math.max(most, right), 0) + 16;
  return { bars, bands, rows, ticks, width, height: rows.reduce((sum, { height }) => sum + height, axisHeight) };
}
