#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <pugixml.hpp>

#include "harness/report/columns.h"
#include "harness/report/output.h"
#include "harness/report/wording.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// XML has no way to write these two code points.
std::string xml_text(std::string text) {
  boost::replace_all(text, "\xEF\xBF\xBE", "\\ufffe");
  boost::replace_all(text, "\xEF\xBF\xBF", "\\uffff");
  return text;
}

void set_attribute(pugi::xml_node node, const char* name, std::string_view text) {
  node.append_attribute(name) = xml_text(printable(text)).c_str();
}

pugi::xml_node add_case(pugi::xml_node suite, std::string_view group, std::string_view name) {
  pugi::xml_node test = suite.append_child("testcase");
  set_attribute(test, "classname", fmt::format("redlin.{}", group));
  set_attribute(test, "name", name);
  return test;
}

std::string plain_lines(const Details& details) {
  std::string lines;
  for (const auto& [name, text] : details) lines += fmt::format("{}: {}\n", name, text);
  return lines;
}

void add_anomaly_case(pugi::xml_node suite, const Anomaly& anomaly) {
  pugi::xml_node test = add_case(suite, "anomaly", identity_of(anomaly));
  if (!anomaly.fails_run()) {
    set_attribute(
        test.append_child("skipped"), "message",
        anomaly.allowed_because ? "allowed: " + *anomaly.allowed_because : "known: the baseline has it too");
    return;
  }
  pugi::xml_node failure = test.append_child("failure");
  set_attribute(failure, "type", anomaly.kind);
  set_attribute(failure, "message", anomaly.sentence);
  failure.text() = xml_text(fmt::format("{}\n\n{}\n{}", printable(anomaly.sentence),
                                        to_columns(anomaly.timeline, {}), plain_lines(facts_of(anomaly))))
                       .c_str();
}

void add_error(pugi::xml_node test, Outcome outcome, std::string_view message) {
  pugi::xml_node error = test.append_child("error");
  set_attribute(error, "type", name_of(outcome));
  set_attribute(error, "message", message);
}

}  // namespace

std::string to_junit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  set_attribute(suite, "name", title_of(report));

  for (const Anomaly& anomaly : report.anomalies) add_anomaly_case(suite, anomaly);
  for (const Anomaly& anomaly : report.fixed) add_case(suite, "fixed", identity_of(anomaly));
  for (const Input& input : report.inputs) {
    // The anomaly is already a test case, which an allow file may have marked as skipped.
    if (input.outcome == Outcome::anomaly) continue;
    const pugi::xml_node test = add_case(suite, report.mode, input.path);
    if (input.outcome != Outcome::pass) add_error(test, input.outcome, message_of(input));
  }
  for (const Count& reason : report.undecided) {
    add_error(add_case(suite, "undecided", reason.name), Outcome::undecided, reason.name);
  }
  if (report.inputs.empty() && report.outcome() == Outcome::pass) add_case(suite, report.mode, "no anomaly");

  suite.append_attribute("tests") = suite.select_nodes("testcase").size();
  suite.append_attribute("failures") = suite.select_nodes("testcase/failure").size();
  suite.append_attribute("errors") = suite.select_nodes("testcase/error").size();
  suite.append_attribute("skipped") = suite.select_nodes("testcase/skipped").size();
  set_attribute(suite, "time", fmt::format("{:.3f}", report.seconds));
  suite.append_child("system-out").text() =
      xml_text(plain_lines(counts_of(report)) + plain_lines(facts_of(report))).c_str();
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace redlin
