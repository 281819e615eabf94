#include "harness/report/summary.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "checker/library/view/json.h"
#include "harness/report/output.h"
#include "histories/format/encoding.h"
#include "histories/format/files.h"

namespace redlin {

NLOHMANN_JSON_SERIALIZE_ENUM(Outcome, {{Outcome::error, "error"},
                                       {Outcome::pass, "pass"},
                                       {Outcome::anomaly, "anomaly"},
                                       {Outcome::undecided, "undecided"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reproduction, runs, failures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StuckPoint, line, command, keys, valid_through_line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NotJudged, operations, lines, key_count, keys)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Drawing, title, timeline)

namespace {

using checker::Timeline;
using nlohmann::json;

constexpr std::string_view summary_format = "redlin-summary";
constexpr int summary_version = 1;

// Marks a field that earlier releases did not write.
constexpr bool may_be_absent = true;

// Each of these names the fields that are both written and read.
void report_fields(auto& report, auto field) {
  field("mode", report.mode);
  field("target", report.target);
  field("server", report.server);
  field("dialect", report.dialect);
  field("rerun", report.rerun);
  field("conclusion", report.conclusion);
  field("seed", report.seed);
  field("shards", report.shards);
  field("interrupted", report.interrupted);
  field("operations", report.operations);
  field("seconds", report.seconds);
  field("exercised", report.exercised);
  field("left_out", report.left_out);
  field("undecided", report.undecided);
  field("unmatched_allowances", report.unmatched_allowances);
  field("baseline", report.baseline, may_be_absent);
}

void anomaly_fields(auto& anomaly, auto field) {
  field("kind", anomaly.kind);
  field("commands", anomaly.commands);
  field("sentence", anomaly.sentence);
  field("history", anomaly.history);
  field("replay", anomaly.replay);
  field("log", anomaly.log);
  field("seed", anomaly.seed);
  field("occurrences", anomaly.occurrences);
  field("reproduction", anomaly.reproduction);
  field("allowed_because", anomaly.allowed_because);
  field("generalized", anomaly.is_generalized, may_be_absent);
  field("also_through", anomaly.also_through, may_be_absent);
  field("on_baseline", anomaly.on_baseline, may_be_absent);
  field("known", anomaly.known, may_be_absent);
  field("allow_hint", anomaly.allow_hint, may_be_absent);
  field("steps", anomaly.steps, may_be_absent);
  field("output", anomaly.output, may_be_absent);
}

void input_fields(auto& input, auto field) {
  field("path", input.path);
  field("verdict", input.outcome);
  field("message", input.message);
  field("operations", input.operations);
  field("reproduction", input.reproduction);
  field("stuck", input.stuck, may_be_absent);
  field("not_judged", input.not_judged, may_be_absent);
}

auto writer_to(json& object) {
  return [&object](const char* name, const auto& value, bool /*optional*/ = false) { object[name] = value; };
}

auto reader_of(const json& object) {
  return [&object]<class Value>(const char* name, Value& value, bool optional = false) {
    if (optional && !object.contains(name)) return;
    try {
      value = object.at(name).get<Value>();
    } catch (const json::exception&) {
      throw std::invalid_argument(fmt::format("its field \"{}\" is missing or has the wrong type", name));
    }
  };
}

json anomaly_json(const Anomaly& anomaly) {
  const AnomalyKind* kind = find_kind(anomaly.kind);
  json object{{"identity", identity_of(anomaly)},
              {"rule", kind != nullptr ? kind->rule : ""},
              {"operations", explanation_size(anomaly)},
              {"line", nullptr},
              {"evidence", json::array()}};
  anomaly_fields(anomaly, writer_to(object));
  for (const Timeline::Operation& operation : anomaly.timeline.operations) {
    if (operation.role == Timeline::Role::context) continue;
    const json line = operation.line > 0 ? json(operation.line) : json();
    json& row = object["evidence"].emplace_back(json{{"line", line},
                                                     {"client", anomaly.timeline.lanes.at(operation.lane)},
                                                     {"call", operation.call},
                                                     {"return", operation.end},
                                                     {"command", operation.label},
                                                     {"reply", operation.reply}});
    if (operation.role != Timeline::Role::culprit) continue;
    row["expected"] = operation.allowed;
    object["line"] = line;
  }
  return object;
}

json parse_json_file(const std::string& path) {
  // Copying or comparing a value recurses, so its depth needs a bound.
  const auto shallow = [&](int depth, json::parse_event_t, json&) {
    if (depth > 16) throw InputError(path, 0, "is nested too deeply for a report");
    return true;
  };
  const std::string file = read_whole_file(path);
  const std::string_view text = without_byte_order_mark(file, path);
  try {
    return json::parse(text, shallow);
  } catch (const json::parse_error& error) {
    throw InputError(path, 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n'),
                     error.byte > text.size() ? "the file is cut short" : "this is not JSON");
  }
}

void read_timelines(const std::string& path, Report& report) {
  if (!std::filesystem::exists(path)) return;
  const json timelines = parse_json_file(path);
  for (Anomaly& anomaly : report.anomalies) {
    Timeline& timeline = anomaly.timeline = timelines.value(identity_of(anomaly), Timeline{});
    const bool sound =
        std::ranges::all_of(timeline.operations,
                            [&](const auto& each) { return each.lane < timeline.lanes.size(); }) &&
        std::ranges::all_of(timeline.order,
                            [&](std::uint32_t each) { return each < timeline.operations.size(); });
    if (!sound) throw InputError(path, 0, "has a timeline that refers to a missing lane or operation");
  }
}

}  // namespace

std::string to_json(const Report& report) {
  json object{{"format", summary_format},   {"version", summary_version}, {"verdict", report.outcome()},
              {"anomalies", json::array()}, {"allowed", json::array()},   {"inputs", json::array()},
              {"known", json::array()},     {"fixed", json::array()}};
  report_fields(report, writer_to(object));
  object["left_out_because"] = report.left_out_because;
  object["untested_features"] = report.untested_features;
  for (const Anomaly& anomaly : report.anomalies) {
    const char* accepted_as = anomaly.allowed_because ? "allowed" : "known";
    object[anomaly.fails_run() ? "anomalies" : accepted_as].push_back(anomaly_json(anomaly));
  }
  for (const Anomaly& anomaly : report.fixed) object["fixed"].push_back(anomaly_json(anomaly));
  for (const Input& input : report.inputs) input_fields(input, writer_to(object["inputs"].emplace_back()));
  return checker::dump_json(object) + "\n";
}

std::string timelines_json(const Report& report) {
  json object = json::object();
  for (const Anomaly& anomaly : report.anomalies) {
    constexpr std::size_t operations_kept = 300;
    Timeline timeline = anomaly.timeline;
    narrow(timeline, operations_kept);
    object[identity_of(anomaly)] = timeline;
  }
  return checker::dump_json(object) + "\n";
}

Report read_summary(const std::string& path) {
  std::string reading = path;
  try {
    const json object = parse_json_file(path);
    if (!object.is_object() || object.value("format", "") != summary_format) {
      throw InputError(path, 0, "is not a summary that redlin wrote");
    }
    if (const int version = object.at("version"); version > summary_version) {
      throw InputError(
          path, 0, fmt::format("has version {}, and this redlin reads up to {}", version, summary_version));
    }
    Report report;
    report_fields(report, reader_of(object));
    // Release 0.1.0 wrote neither.
    report.left_out_because = object.value("left_out_because", report.left_out_because);
    report.untested_features = object.value("untested_features", report.untested_features);
    for (const char* list : {"anomalies", "allowed"}) {
      for (const json& each : object.at(list))
        anomaly_fields(report.anomalies.emplace_back(), reader_of(each));
    }
    for (const auto& [list, anomalies] : {std::pair("known", &report.anomalies), {"fixed", &report.fixed}}) {
      for (const json& each : object.value(list, json::array()))
        anomaly_fields(anomalies->emplace_back(), reader_of(each));
    }
    for (const json& each : object.at("inputs")) input_fields(report.inputs.emplace_back(), reader_of(each));
    reading = std::filesystem::path(path).replace_filename("timelines.json");
    read_timelines(reading, report);
    return report;
  } catch (const std::invalid_argument& error) {
    throw InputError(reading, 0, fmt::format("is not part of a whole report: {}", error.what()));
  } catch (const json::exception&) {
    throw InputError(reading, 0, "is not part of a whole report: a field is missing or has the wrong type");
  }
}

// CBOR, unlike JSON, keeps bytes that are not UTF-8.
std::string pack_report(const Report& report) {
  json object{{"drawings", report.drawings}, {"anomalies", json::array()}, {"inputs", json::array()}};
  report_fields(report, writer_to(object));
  for (const Anomaly& anomaly : report.anomalies)
    anomaly_fields(anomaly,
                   writer_to(object["anomalies"].emplace_back(json{{"timeline", anomaly.timeline}})));
  for (const Input& input : report.inputs) input_fields(input, writer_to(object["inputs"].emplace_back()));
  std::string bytes;
  json::to_cbor(object, bytes);
  return bytes;
}

Report unpack_report(std::string_view bytes) {
  const json object = json::from_cbor(bytes);
  Report report;
  report_fields(report, reader_of(object));
  object.at("drawings").get_to(report.drawings);
  for (const json& each : object.at("anomalies")) {
    anomaly_fields(report.anomalies.emplace_back(), reader_of(each));
    each.at("timeline").get_to(report.anomalies.back().timeline);
  }
  for (const json& each : object.at("inputs")) input_fields(report.inputs.emplace_back(), reader_of(each));
  return report;
}

void write_report(const Report& report, const std::string& folder) {
  const std::filesystem::path root(folder);
  replace_file(root / "report.html", to_html(report));
  replace_file(root / "summary.md", to_markdown(report));
  replace_file(root / "junit.xml", to_junit(report));
  replace_file(root / "timelines.json", timelines_json(report));
  // Last, so that whoever waits for it finds the others.
  replace_file(root / "summary.json", to_json(report));
}

}  // namespace redlin
