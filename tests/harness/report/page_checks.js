// Runs inside a report's page. browser_test.cpp appends it, with a call of runCheck().
/* exported runCheck, checkTimelines, checkHostileText, checkManyEntries, checkScopeOfPass */
"use strict";

/**
 * @param {string} what
 * @param {boolean} holds
 */
function expectThat(what, holds) {
  if (!holds) throw new Error(what);
}

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(selector) {
  return Array.from(document.querySelectorAll(selector));
}

/** @param {string} selector */
function textOf(selector) {
  return all(selector).map((each) => each.textContent).join("|");
}

/**
 * @param {HTMLElement} operation
 * @param {string} type
 */
function cardAfter(operation, type) {
  operation.dispatchEvent(new Event(type));
  return operation.closest(".timeline")?.querySelector(".card:not([hidden])")?.textContent ?? "";
}

function checkWatchAnomaly() {
  expectThat("a lane for each client", textOf("#section-1 .lane-names div") === "client 1|client 2");
  const [span] = all("#section-1 .band.span");
  const [culprit] = all("#section-1 .operation.culprit");
  const script = all("#section-1 .operation").filter((each) => each.textContent?.includes("EVAL"))[0];
  const [spanBox, scriptBox, culpritBox] = [span, script, culprit].map((each) => each.getBoundingClientRect());
  expectThat("the span of the watch", span.textContent === "watching item: committed");
  expectThat("the write lies within the span, before EXEC",
    spanBox.left < scriptBox.left && scriptBox.right < culpritBox.left && culpritBox.right <= spanBox.right);
  expectThat("the allowed reply", textOf("#section-1 .allowed").includes("nil"));
  expectThat("the script's source on hover", cardAfter(script, "mouseenter").includes("scriptredis.call('SET'"));
  expectThat("the key's states on focus", /itemabsent[^|]*"7"/.test(cardAfter(script, "focus")));
  expectThat("no card once it is left", cardAfter(script, "blur") === "");
}

function checkLongHistory() {
  expectThat("the evidence alone at first", all("#section-2 .operation").length === 3);
  expectThat("the fault", textOf("#section-2 .band.fault") === "server paused");
  all("#section-2 .evidence-filter")[0].click();
  expectThat("a window", /^\d\d\d of 6,001 operations/.test(textOf("#section-2 .controls .status")));
  const [frame, culprit] = all("#section-2 :is(.scroller, .operation.culprit)")
    .map((each) => each.getBoundingClientRect());
  expectThat("the failure in view", frame.left < culprit.left && culprit.right < frame.right);

  const filter = /** @type {HTMLSelectElement} */ (all("#section-2 .key-filter")[0]);
  filter.value = "hits";
  filter.dispatchEvent(new Event("change"));
  expectThat("the filter by key", /^(INCR hits\|){100,}GET name$/.test(textOf("#section-2 .label")));
  expectThat("states that follow from operations outside the window",
    /hits.*"1999".*"2000"/.test(cardAfter(all("#section-2 .operation").slice(-2)[0], "focus")));
  const [canvas] = all("#section-2 .canvas");
  const width = canvas.offsetWidth;
  all("#section-2 [title='Zoom in']")[0].click();
  expectThat("zoom", canvas.offsetWidth > 1.3 * width);
}

function checkPass() {
  const operations = all("#section-3 .operation").map((each) => each.getBoundingClientRect());
  const points = all("#section-3 .point").map((each) => each.getBoundingClientRect());
  expectThat("a point for each operation", points.length === 3 && operations.length === 3);
  expectThat("points in order", points[0].x < points[1].x && points[1].x < points[2].x);
  expectThat("each point on an operation", points.every((point) => operations.some((box) =>
    box.left < point.left && point.right < box.right && box.top < point.bottom && point.top < box.bottom)));
}

function checkTimelines() {
  expectThat("the verdict", textOf(".verdict") === "2 anomalies");
  expectThat("the anomalies by kind", textOf("nav dt") === "watch-misses-write|stale-read|pass");
  checkWatchAnomaly();
  checkLongHistory();
  checkPass();
}

/** @param {string} selector */
function boxOf(selector) {
  return all(selector)[0].getBoundingClientRect();
}

function checkAxis() {
  all("#section-1 .evidence-filter")[0].click();
  expectThat("the wait's length", textOf("#section-1 .wait-label") === "60 ms");
  expectThat("room for a wait", boxOf("#section-1 .wait").width > 80);
  expectThat("the expiry", textOf("#section-1 .band.expiry") === "lock expires");
  expectThat("the expiry before the read", boxOf("#section-1 .extent.expiry").right < boxOf("#section-1 .culprit").left);
  expectThat("the write behind the legal reply", textOf("#section-1 .basis") === "after SET lock 1 PX 20 (line 2)");
  const [scroller] = all("#section-1 .scroller");
  expectThat("the axis above scrolled lanes",
    scroller.scrollTop > 300 && Math.abs(boxOf("#section-1 .axis").top - boxOf("#section-1 .scroller").top) < 2);
  for (const title of ["Zoom in", "Zoom in", "Zoom in", "Zoom out", "Zoom to fit", "Zoom in", "Zoom in"]) {
    all(`#section-1 [title='${title}']`)[0].click();
    const [frame, culprit] = [boxOf("#section-1 .scroller"), boxOf("#section-1 .operation.culprit")];
    expectThat(`the failure in view after ${title}`, frame.left + 88 <= culprit.left && culprit.right <= frame.right &&
      frame.top < culprit.top && culprit.bottom < frame.bottom);
    const boxes = all("#section-1 :is(.operation, .band, .allowed, .basis)").map((each) => each.getBoundingClientRect());
    expectThat(`nothing covered after ${title}`, boxes.every((one, index) => boxes.slice(index + 1).every((other) =>
      one.right <= other.left || other.right <= one.left || one.bottom <= other.top || other.bottom <= one.top)));
  }
}

function checkCard() {
  const [culprit] = all("#section-2 .operation.culprit");
  const [card] = all("#section-2 .card");
  expectThat("the wrong command", /wrongGET z → [^|]*xBx/.test(cardAfter(culprit, "focus")));
  expectThat("the place where the replies differ", textOf("#section-2 .card mark") === "B|A");
  culprit.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  expectThat("Enter moves into the card", document.activeElement === card);
  card.dispatchEvent(new Event("mouseleave"));
  card.scrollIntoView();
  const { left, top } = card.getBoundingClientRect();
  expectThat("the pointer reaches its text", card.contains(document.elementFromPoint(left + 30, top + 20)));
  card.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
  expectThat("Escape returns", card.hidden && document.activeElement === culprit);
}

function checkManyEntries() {
  expectThat("the groups, new first",
    /^New \(2\)\|Known.*\(95\)\|Allowed.*\(1\)\|Fixed.*\(1\)$/.test(textOf(".heading")));
  expectThat("only new entries are drawn at first", all(".timeline").length === 2);
  checkAxis();
  checkCard();
  const [copier] = all("#section-2 pre + button");
  copier.focus();
  expectThat("a copy button that the keyboard reaches", document.activeElement === copier);
  copier.click();
  expectThat("it takes the whole block", String(getSelection()).trim() === "MULTI\nEXEC");
  const search = /** @type {HTMLInputElement} */ (all(".search")[0]);
  search.value = "by DESIGN";
  search.dispatchEvent(new Event("input"));
  const shown = all(":is(.section, .heading)").filter((each) => each.offsetHeight > 0);
  expectThat("the search", shown.length === 2 && shown[1].id === "section-98");
}

function checkScopeOfPass() {
  expectThat("what was tested", /testedThe replies to 12 operations/.test(textOf(".summary")));
  expectThat("what was not",
    /not tested• expiry\n• scripts, as there were none\n• recovery from a crash/.test(textOf(".summary")));
}

function checkHostileText() {
  const cards = all(".operation").map((each) => cardAfter(each, "focus"));
  expectThat("markup is shown", textOf("h1").includes("script><img") && cards.some((card) => card.includes("<img")));
  expectThat("markup makes no element", all("img").length === 0 && all("script").length === 3);
}

/** @param {() => void} check */
function runCheck(check) {
  try {
    check();
    document.title = "passed";
  } catch (error) {
    document.title = String(error);
  }
}
