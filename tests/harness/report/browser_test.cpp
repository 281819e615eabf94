// Opens report.html in headless Chromium, where page_checks.js uses it as a reader would.
#include <unistd.h>

#include <cstdlib>

#include <gmock/gmock.h>

#include "harness/report/output.h"
#include "tests/checker/explain/cases.h"
#include "tests/support/support.h"

namespace redlin::test {
namespace {

// The page's title afterwards, which is "passed" or names what failed.
std::string run_in_browser(const Report& report, std::string_view check) {
  const TempDir folder;
  const std::string page = folder.write(
      "report.html", fmt::format("{}<script>{}\nrunCheck({});</script>", to_html(report),
                                 read_file(REDLIN_SOURCE_DIR "/tests/harness/report/page_checks.js"), check));
  const std::string command = fmt::format(
      "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
      "--disable-component-update --disable-sync --window-size=1300,900 {} --user-data-dir='{}' "
      "--dump-dom 'file://{}' >'{}' 2>'{}'",
      geteuid() == 0 ? "--no-sandbox" : "", folder.path("profile"), page, folder.path("dom"),
      folder.path("log"));
  if (std::system(command.c_str()) != 0) return "Chromium failed: " + read_file(folder.path("log"));
  const std::string dom = read_file(folder.path("dom"));
  const std::size_t start = dom.find("<title>") + 7;
  return dom.substr(start, dom.find("</title>") - start);
}

TEST(Browser, DrawsViolationsWindowsFaultsAndPasses) {
  Report report{.mode = "check"};
  report.add(anomaly_of(recorded("anomalies/watch-misses-write-script-error.bad")));
  History history = long_history_with_stale_read(2000, 2);
  const std::int64_t time_ns = history.operations.back().call_ns - 50;
  history.events.push_back({Event::Kind::pause, time_ns, time_ns + 20, {}, "server paused"});
  report.add(anomaly_of(history));
  const History passing = recorded("anomalies/torn-command-mset.ok");
  report.drawings.push_back(
      make_drawing("passing", passing, std::get<checker::Linearizable>(check_history(passing))));
  EXPECT_EQ(run_in_browser(report, "checkTimelines"), "passed");
}

// Thirty clients write, 60 ms pass in which a key expires, and the first client still reads it.
History late_read_among_many_clients() {
  History history;
  append(history, 0, {"SET", "lock", "1", "PX", "20"}, Status{"OK"});
  for (std::uint32_t client = 0; client < 30; ++client)
    append(history, client, {"SET", "other", "1"}, Status{"OK"});
  history.operations.push_back({29, 0, 60'000'000, 60'000'100, {"GET", "lock"}, Bulk{"1"}});
  history.operations.push_back({29, 0, 60'000'050, 60'000'200, {"PING"}, Status{"PONG"}});
  for (std::uint32_t client = 0; client < 30; ++client) append(history, client, {"PING"}, Status{"PONG"});
  history.events.push_back({Event::Kind::pause, 350, 360, 0, "a pause with a long name"});
  history.events.push_back({Event::Kind::note, 350, 350, {}, "one note with a long name"});
  history.events.push_back({Event::Kind::note, 360, 360, {}, "another note"});
  return history;
}

TEST(Browser, KeepsWhatMattersInViewAmongManyEntries) {
  Report report{.mode = "run", .baseline = "old"};
  report.anomalies.assign(96, anomaly_of(recorded("anomalies/torn-command-mset.bad")));
  for (Anomaly& anomaly : report.anomalies) anomaly.known = true;
  report.anomalies[0].allowed_because = "by design";
  report.fixed.push_back(make_anomaly(kinds::server_crash, "It crashed."));
  report.anomalies.push_back(anomaly_of(late_read_among_many_clients()));
  report.anomalies.push_back(anomaly_of(long_exec_with_wrong_reply()));
  report.anomalies.back().steps = "MULTI\nEXEC\n";
  EXPECT_EQ(run_in_browser(report, "checkManyEntries"), "passed");
}

TEST(Browser, SaysWhatAPassCovers) {
  const Report report{.mode = "run",
                      .operations = 12,
                      .exercised = {{"commits", 3}, {"scripts", 0}},
                      .untested_features = {"expiry"}};
  EXPECT_EQ(run_in_browser(report, "checkScopeOfPass"), "passed");
}

TEST(Browser, ShowsHostileBytesAsText) {
  EXPECT_EQ(run_in_browser(hostile_report(), "checkHostileText"), "passed");
}

}  // namespace
}  // namespace redlin::test
