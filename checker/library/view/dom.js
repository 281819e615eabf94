// Builds elements. Strings only ever become text nodes, so no history can inject markup.
/* exported element, svgElement, definitions, position, button */
"use strict";

/** @typedef {{name: string, text: string}} Detail */

/**
 * Spells out the characters that would be invisible, or would reorder their neighbours.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string | false)} children False is left out.
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) {
    if (child !== false) made.append(typeof child === "string" ? visible(child) : child);
  }
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * @param {string} className
 * @param {Detail[]} details
 */
function definitions(className, details) {
  return element("dl", className,
    ...details.map(({ name, text }) => element("div", "", element("dt", "", name), element("dd", "", text))));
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
