// Builds the page from its embedded data: a summary, then one section for each history.
/* global element, definitions, TimelineView */
"use strict";

/**
 * These mirror redlin/timeline.h.
 * @typedef {{title: string, subtitle: string, text: string, tone: string, facts: Detail[], commands: Detail[],
 *   timeline: Timeline}} Section
 * @typedef {{title: string, verdict: string, tone: string, counts: Detail[], facts: Detail[],
 *   sections: Section[]}} Page
 */

// Later sections start closed, so that a page with hundreds opens at once.
const openSectionsMost = 3;
const briefFactMost = 24;

/**
 * The brief ones share a line.
 * @param {Detail[]} facts
 */
function factLists(facts) {
  const isBrief = (/** @type {Detail} */ { text }) => text.length <= briefFactMost;
  return [
    definitions("facts brief", facts.filter(isBrief)),
    definitions("facts", facts.filter((fact) => !isBrief(fact))),
  ];
}

/** @param {Section[]} sections */
function contents(sections) {
  /** @type {Map<string, HTMLElement>} */
  const kinds = new Map();
  for (const [index, { title, subtitle, tone }] of sections.entries()) {
    const link = element("a", tone, subtitle || "details");
    link.href = `#section-${index + 1}`;
    link.addEventListener("click", () => document.querySelector(link.hash)?.setAttribute("open", ""));
    const links = kinds.get(title) ?? element("dd", "");
    links.append(link);
    kinds.set(title, links);
  }
  return element("nav", "", element("dl", "facts",
    ...[...kinds].map(([title, links]) => element("div", "", element("dt", "", title), links))));
}

/**
 * @param {Section} section
 * @param {number} index
 */
function addSection(section, index) {
  const made = element("details", `section ${section.tone}`,
    element("summary", "",
      element("h2", "", section.title, " ", element("span", "subtitle", section.subtitle)),
      element("p", "sentence", section.text)),
    definitions("facts", section.facts),
    definitions("facts commands", section.commands));
  made.id = `section-${index + 1}`;
  made.open = index < openSectionsMost || location.hash === `#${made.id}`;
  document.body.append(made);

  const drawTimeline = () => {
    if (!made.open || made.querySelector(".timeline") || section.timeline.operations.length === 0) return;
    const view = new TimelineView(section.timeline);
    made.firstElementChild?.after(view.root);
    view.show();
  };
  made.addEventListener("toggle", drawTimeline);
  drawTimeline();
}

/** @param {Page} page */
function showPage(page) {
  document.title = `${page.verdict} · ${page.title}`;
  document.body.append(element("header", `summary ${page.tone}`,
    element("h1", "", element("span", "verdict", page.verdict), page.title),
    definitions("counts", page.counts),
    ...factLists(page.facts),
    page.sections.length > 1 && contents(page.sections)));
  page.sections.forEach(addSection);
}

showPage(JSON.parse(document.getElementById("data")?.textContent ?? ""));
