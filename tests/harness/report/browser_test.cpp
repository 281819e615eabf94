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

TEST(Browser, ShowsHostileBytesAsText) {
  EXPECT_EQ(run_in_browser(hostile_report(), "checkHostileText"), "passed");
}

}  // namespace
}  // namespace redlin::test
