// The card that describes the operation under the pointer, or the one that has the focus.
/* global element, position, remarksOf, remarkHeight */
/* exported Card, showTime, firstDifference */
"use strict";

// Long enough for the pointer to travel from an operation to its card.
const cardLingerMs = 200;

/**
 * @param {number} time
 * @param {boolean} nanoseconds
 * @param {number} digits
 */
function showTime(time, nanoseconds, digits = 5) {
  if (!nanoseconds) return String(time);
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(time))) / 3));
  return `${Number((time / 1000 ** power).toPrecision(digits))} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {string} text
 * @param {string} other
 */
function firstDifference(text, other) {
  let at = 0;
  for (const character of text) {
    if (!other.startsWith(character, at)) break;
    at += character.length;
  }
  return at;
}

/**
 * Marks the place where a text first differs from another, unless that is plain to see.
 * @param {string} text
 * @param {string} other
 */
function marked(text, other = text) {
  const at = firstDifference(text, other);
  if (at < 16 || text === other) return [text];
  const [character = ""] = text.slice(at);
  return [text.slice(0, at), element("mark", "", character), text.slice(at + character.length)];
}

/**
 * @param {Timeline} timeline
 * @param {Operation} operation
 * @param {number} rank
 */
function describe({ lanes, nanoseconds, culprit_name: culpritName }, operation, rank) {
  const { call, end, changes, allowed, reply } = operation;
  const heading = [
    lanes[operation.lane],
    operation.line > 0 && `line ${operation.line}`,
    `at ${showTime(call, nanoseconds)}, ${end === null ? "no reply" : `for ${showTime(end - call, nanoseconds, 3)}`}`,
    rank > 0 && `step ${rank} of the order`,
  ];
  const impossible = operation.role === "culprit" && !culpritName;
  /** @type {{name: string, text: string, other?: string}[]} */
  const rows = [
    { name: "operation", text: operation.label },
    ...operation.details,
    { name: impossible ? "impossible" : "reply", text: reply, other: allowed[0] },
    ...allowed.map((text, index) => ({ name: index === 0 ? "a legal reply" : "or", text, other: reply })),
    { name: "note", text: operation.note },
  ];
  const state = element("table", "",
    element("tr", "", ...["", "before", impossible ? "after, if it ran here" : "after"]
      .map((name) => element("th", "", name))),
    ...changes.map(({ key, before, after }) => element("tr", before === after ? "" : "changed",
      element("th", "", key), element("td", "", ...marked(before, after)), element("td", "", ...marked(after, before)))));
  return [
    element("header", "", heading.filter(Boolean).join(" · ")),
    element("dl", "", ...rows.filter(({ text }) => text).map(({ name, text, other }) =>
      element("div", name === "wrong" || name === "impossible" ? "wrong" : "",
        element("dt", "", name), element("dd", "", ...marked(text, other))))),
    ...(changes.length > 0 ? [state] : []),
  ];
}

// It stays while the pointer or the focus is on it or on its operation, so that its text can be selected.
class Card {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    /** @type {HTMLElement | null} */
    this.owner = null;
    this.clearance = 0;
    this.timer = 0;
    this.root = element("aside", "card");
    this.root.role = "dialog";
    this.root.ariaLabel = "Details of the operation";
    this.root.tabIndex = -1;
    this.root.hidden = true;
    this.root.addEventListener("mouseenter", () => window.clearTimeout(this.timer));
    this.root.addEventListener("mouseleave", () => this.linger());
    this.root.addEventListener("blur", (event) => {
      if (event.relatedTarget !== this.owner && document.hasFocus()) this.close();
    });
    this.root.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      this.owner?.focus();
      this.close();
    });
  }

  /**
   * @param {HTMLElement} drawn
   * @param {Operation} operation
   * @param {number} rank
   */
  attach(drawn, operation, rank) {
    const open = () => {
      window.clearTimeout(this.timer);
      if (this.owner === drawn) return;
      this.owner = drawn;
      this.clearance = 6 + remarkHeight * remarksOf(operation).length;
      this.root.replaceChildren(...describe(this.timeline, operation, rank));
      this.root.hidden = false;
      this.place();
    };
    drawn.tabIndex = 0;
    for (const type of ["focus", "click"]) drawn.addEventListener(type, open);
    drawn.addEventListener("mouseenter", () => document.activeElement === this.root || open());
    drawn.addEventListener("mouseleave", () => this.linger());
    drawn.addEventListener("blur", (event) => {
      if (event.relatedTarget !== this.root && this.owner === drawn) this.close();
    });
    drawn.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.close();
      if (event.key !== "Enter") return;
      open();
      this.root.focus();
    });
  }

  linger() {
    window.clearTimeout(this.timer);
    if (document.activeElement === this.root || document.activeElement === this.owner) return;
    this.timer = window.setTimeout(() => this.close(), cardLingerMs);
  }

  close() {
    this.owner = null;
    this.root.hidden = true;
  }

  // Under its operation, or above it where only that fits the window.
  place() {
    if (!this.owner || !this.root.parentElement) return;
    const frame = this.root.parentElement.getBoundingClientRect();
    const box = this.owner.getBoundingClientRect();
    const { offsetWidth, offsetHeight } = this.root;
    const below = box.bottom + this.clearance;
    const above = below + offsetHeight > window.innerHeight && box.top > offsetHeight + 6;
    position(this.root, {
      left: Math.max(0, Math.min(box.left - frame.left, frame.width - offsetWidth)),
      top: (above ? box.top - offsetHeight - 6 : below) - frame.top,
    });
  }
}
