// Runs inside a report's page. browser_test.cpp appends it, with a call of runCheck().
/* exported runCheck, checkTimelines, checkHostileText */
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
