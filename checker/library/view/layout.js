// Decides where everything on a timeline goes. The axis keeps the order of events but not their distances,
// so that a microsecond's race and a second's pause are both legible. A wait gets room of its own.
/* exported layOut, rowHeight, axisHeight, remarksOf, remarkHeight, characterWidth */
"use strict";

/**
 * These mirror redlin/timeline.h.
 * @typedef {{key: string, before: string, after: string}} Change
 * @typedef {{lane: number, call: number, end: number | null, label: string, reply: string, role: string,
 *   line: number, keys: string[], details: Detail[], changes: Change[], allowed: string[], note: string}} Operation
 * @typedef {{style: string, lane: number | null, from: number, to: number, text: string}} Annotation
 * @typedef {{lanes: string[], operations: Operation[], order: number[], annotations: Annotation[],
 *   omitted: number, nanoseconds: boolean, culprit_name: string}} Timeline
 *
 * A rank counts from 1 along the valid order; it is 0 for an operation that is not in it. The instant is the
 * time of its linearization point.
 * @typedef {{operation: Operation, rank: number, instant: number, left: number, right: number, point: number,
 *   top: number}} Bar
 * A band's label starts at its left, and may reach beyond its right.
 * @typedef {{annotation: Annotation, left: number, right: number, labelRight: number, top: number}} Band
 * @typedef {{duration: number, left: number, right: number}} Wait
 * @typedef {{lane: number, top: number, height: number}} Row
 * @typedef {{time: number, x: number}} Tick
 * @typedef {{bars: Bar[], bands: Band[], rows: Row[], ticks: Tick[], waits: Wait[], width: number,
 *   height: number}} Layout
 */

const rowHeight = 36;
const axisHeight = 26;
const spanHeight = 21;
const remarkHeight = 16;
const characterWidth = 7.3;
const labelCharacterWidth = 7;
const waitLeastNs = 5e6;

/**
 * The lines under a culprit.
 * @param {Operation} operation
 */
function remarksOf({ allowed, note }) {
  const legal = allowed.length > 1 ? "legal replies include" : "a legal reply";
  return [
    ...(allowed.length > 0 ? [{ style: "allowed", text: `${legal}: ${allowed.join(" or ")}` }] : []),
    ...note.split("\n").filter(Boolean).map((text) => ({ style: "basis", text })),
  ];
}

/** @param {Operation} operation */
function naturalWidth({ label, reply, role, line }) {
  const most = role === "context" ? 22 : 40;
  const number = role !== "context" && line > 0 ? String(line).length + 1 : 0;
  const characters = number + Math.min(label.length, most) + Math.min(reply.length, most) + 2;
  return 28 + characterWidth * characters;
}

/**
 * The shortest time between two events that counts as a wait: a few milliseconds, and far more than the usual step.
 * @param {number[]} times In order.
 */
function shortestWait(times) {
  const steps = times.slice(1).map((time, index) => time - times[index]).filter(Boolean).sort((a, b) => a - b);
  return Math.max(waitLeastNs, 10 * (steps[Math.floor((steps.length - 1) / 4)] ?? 0));
}

/**
 * Gives an x to each call, linearization point and return, and to both ends of each band.
 * @param {Bar[]} bars
 * @param {Band[]} bands
 * @param {number} zoom
 * @param {boolean} nanoseconds
 */
function placeAlong(bars, bands, zoom, nanoseconds) {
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
    const { style, from, to } = band.annotation;
    const width = style === "span" ? 0 : 12 * zoom;
    // A wait or a fault that begins as an operation returns comes after it.
    events.push({ time: from, turn: style === "span" || from === to ? 0 : 4, place: (x) => (band.left = x) });
    events.push({ time: to, turn: 5, place: (x) => (band.right = Math.max(x, band.left + width)) });
  }
  events.sort((a, b) => a.time - b.time || a.turn - b.turn);

  // A wait runs from one operation's event to the next, whatever bands begin or end within it.
  const bounds = events.filter(({ turn }, index) => (turn >= 1 && turn <= 3) || index === 0 || index === events.length - 1);
  const waitLeast = nanoseconds ? shortestWait(bounds.map(({ time }) => time)) : Infinity;
  /** @type {Tick[]} */
  const ticks = [];
  /** @type {Wait[]} */
  const waits = [];
  let x = 8;
  let passed = 0;  // Of the bounds.
  let boundX = x;
  for (const [index, event] of events.entries()) {
    const { time, turn, place } = event;
    const previous = events[index - 1];
    const duration = passed > 0 ? bounds[passed].time - bounds[passed - 1].time : 0;
    const waiting = duration >= waitLeast;
    // Each factor of ten adds the same width.
    if (waiting) x += (72 + 22 * Math.log10(duration / waitLeastNs)) * zoom * (time - previous.time) / duration;
    if (waiting && event === bounds[passed]) waits.push({ duration, left: boundX + 4 * zoom, right: x + 2 * zoom });
    const sameInstant = previous?.time === time;
    x = place(sameInstant && previous.turn === turn && turn !== 2 ? x : x + (sameInstant ? 5 : 9) * zoom);
    if (!sameInstant) ticks.push({ time, x });
    if (event !== bounds[passed]) continue;
    passed += 1;
    boundX = x;
  }
  for (const band of bands) {
    const { style, text } = band.annotation;
    const labelWidth = (14 + labelCharacterWidth * Math.min(text.length, 60)) * Math.min(1.25 * zoom, 1);
    band.labelRight = style === "span" ? band.right : Math.max(band.right, band.left + labelWidth);
  }
  return { ticks, waits };
}

/**
 * Puts each item on the first level that is free from its left end on. A level is as high as its highest item.
 * @template {{left: number, top: number}} Item
 * @param {Item[]} items
 * @param {number} top
 * @param {(item: Item) => {right: number, height: number}} extentOf
 * @returns {number} The bottom of the lowest level.
 */
function stack(items, top, extentOf) {
  /** @type {{busyUntil: number, height: number, members: Item[]}[]} */
  const levels = [];
  for (const item of [...items].sort((a, b) => a.left - b.left)) {
    const { right, height } = extentOf(item);
    let level = levels.find(({ busyUntil }) => busyUntil < item.left);
    if (!level) levels.push(level = { busyUntil: 0, height: 0, members: [] });
    level.busyUntil = right;
    level.height = Math.max(level.height, height);
    level.members.push(item);
  }
  let bottom = top;
  for (const { height, members } of levels) {
    for (const member of members) member.top = bottom;
    bottom += height;
  }
  return bottom;
}

/**
 * Stacks the lanes, and within a lane the labels and the operations that overlap, as pipelined ones do.
 * The labels of what concerns all lanes stand above the first.
 * @param {Bar[]} bars
 * @param {Band[]} bands
 */
function placeDown(bars, bands) {
  const stackLabels = (/** @type {number | null} */ lane, /** @type {number} */ from) =>
    stack(bands.filter(({ annotation }) => annotation.lane === lane), from,
      ({ labelRight }) => ({ right: labelRight, height: spanHeight }));
  /** @type {Row[]} */
  const rows = [];
  let top = bands.some(({ annotation }) => annotation.lane === null) ? stackLabels(null, axisHeight + 3) : axisHeight;
  for (const lane of [...new Set(bars.map(({ operation }) => operation.lane))].sort((a, b) => a - b)) {
    const bottom = stack(bars.filter(({ operation }) => operation.lane === lane), stackLabels(lane, top + 9) + 1,
      ({ right, operation }) => ({ right, height: rowHeight + remarkHeight * remarksOf(operation).length }));
    rows.push({ lane, top, height: bottom - top });
    top = bottom;
  }
  return { rows, height: top };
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
    .map((annotation) => ({ annotation, left: 0, right: 0, labelRight: 0, top: 0 }));
  const along = placeAlong(bars, bands, zoom, timeline.nanoseconds);
  const width = Math.max(0, ...bars.map(({ right }) => right), ...bands.map(({ labelRight }) => labelRight)) + 16;
  return { bars, bands, width, ...along, ...placeDown(bars, bands) };
}
