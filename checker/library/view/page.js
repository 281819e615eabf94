// Builds the page from its embedded data: a summary, then one section for each history.
/* global element, definitions, button, TimelineView */
"use strict";

/**
 * These mirror redlin/timeline.h.
 * @typedef {{title: string, subtitle: string, text: string, tone: string, facts: Detail[], commands: Detail[],
 *   timeline: Timeline, group: string}} Section
 * @typedef {{title: string, verdict: string, tone: string, counts: Detail[], facts: Detail[],
 *   sections: Section[], commands: Detail[]}} Page
 */

// Later sections start closed, so that a page with hundreds opens at once.
const openSectionsMost = 3;
const briefFactMost = 24;
const unsearchedSectionsMost = 8;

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

/** @param {HTMLElement} code */
async function copy(code) {
  // The selection is also what the reader copies by hand where the browser refuses both ways.
  getSelection()?.selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent ?? "");
    return true;
  } catch {
    return document.execCommand("copy");
  }
}

/** @param {Detail[]} commands */
function commandList(commands) {
  return element("dl", "facts commands", ...commands.map(({ name, text }) => {
    const code = element(text.includes("\n") ? "pre" : "code", "", text);
    const copier = button("Copy", `Copy ${name}`, async () => {
      copier.textContent = await copy(code) ? "Copied" : "Selected";
    });
    copier.ariaLive = "polite";
    copier.addEventListener("blur", () => (copier.textContent = "Copy"));
    return element("div", "", element("dt", "", name), element("dd", "", code, copier));
  }));
}

/**
 * @typedef {{section: Section, link: HTMLElement, root: HTMLDetailsElement, draw: () => void}} Entry
 * @param {Section} section
 * @param {number} index
 * @returns {Entry}
 */
function entryOf(section, index) {
  const root = element("details", `section ${section.tone}`,
    element("summary", "",
      element("h2", "", section.title, " ", element("span", "subtitle", section.subtitle)),
      element("p", "sentence", section.text)),
    definitions("facts", section.facts),
    commandList(section.commands));
  root.id = `section-${index + 1}`;
  const draw = () => {
    if (!root.open || root.hidden || root.querySelector(".timeline") || section.timeline.operations.length === 0) return;
    const view = new TimelineView(section.timeline);
    root.firstElementChild?.after(view.root);
    view.show();
  };
  root.addEventListener("toggle", draw);
  const link = element("a", section.tone, section.subtitle || "details");
  link.href = `#${root.id}`;
  link.addEventListener("click", () => (root.open = true));
  return { section, link, root, draw };
}

/**
 * @param {Entry[]} entries
 * @param {(entry: Entry) => string} nameOf
 */
function gather(entries, nameOf) {
  /** @type {Map<string, Entry[]>} */
  const groups = new Map();
  for (const entry of entries) groups.set(nameOf(entry), [...(groups.get(nameOf(entry)) ?? []), entry]);
  return [...groups];
}

/**
 * A group's links, by kind. Only the first group's are shown at once.
 * @param {[string, Entry[]]} group
 * @param {number} index
 */
function contents([name, entries], index) {
  const kinds = element("dl", "facts", ...gather(entries, ({ section }) => section.title).map(([title, own]) =>
    element("div", "", element("dt", "", title), element("dd", "", ...own.map(({ link }) => link)))));
  if (!name) return kinds;
  const made = element("details", entries[0].section.tone, element("summary", "", `${name} (${entries.length})`), kinds);
  made.open = index === 0 && entries[0].section.tone === "fail";
  return made;
}

/** @param {Entry[]} entries */
function searchBox(entries) {
  const input = element("input", "search");
  const status = element("span", "status");
  input.type = "search";
  input.placeholder = input.ariaLabel = "Find a kind, a command or a word";
  status.ariaLive = "polite";
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const { section, link, root, draw } of entries) {
      const { group, title, subtitle, text, facts } = section;
      const all = [group, title, subtitle, text, ...facts.map((fact) => fact.text)].join(" ").toLowerCase();
      root.hidden = link.hidden = !words.every((word) => all.includes(word));
      draw();
    }
    status.textContent = `${entries.filter(({ root }) => !root.hidden).length} of ${entries.length} entries`;
  });
  return element("div", "controls", input,
    button("Close all", "Close all entries", () => entries.forEach(({ root }) => (root.open = false))), status);
}

/** @param {Page} page */
function showPage(page) {
  const entries = page.sections.map(entryOf);
  const groups = gather(entries, ({ section }) => section.group);
  document.title = `${page.verdict} · ${page.title}`;
  document.body.append(
    element("header", `summary ${page.tone}`,
      element("h1", "", element("span", "verdict", page.verdict), page.title),
      definitions("counts", page.counts),
      ...factLists(page.facts),
      commandList(page.commands),
      entries.length > 1 && element("nav", "",
        entries.length > unsearchedSectionsMost && searchBox(entries), ...groups.map(contents))),
    ...groups.map(([name, own]) => element("section", "group",
      name !== "" && element("h2", `heading ${own[0].section.tone}`, `${name} (${own.length})`),
      ...own.map(({ root }) => root))));
  for (const [index, { section, root, draw }] of entries.entries()) {
    const leads = index < openSectionsMost && section.group === page.sections[0].group;
    root.open = leads || location.hash === `#${root.id}`;
    draw();
  }
}

showPage(JSON.parse(document.getElementById("data")?.textContent ?? ""));
