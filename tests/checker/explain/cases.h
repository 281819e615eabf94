// Histories for the tests of explanations and reports.
#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

#include "harness/report/report.h"
#include "histories/format/history_file.h"

namespace redlin::test {

// Such as "anomalies/stale-read.bad".
inline History recorded(std::string_view name) {
  return read_history(fmt::format(REDLIN_SOURCE_DIR "/tests/model/histories/{}.jsonl", name));
}

// These throw unless the history fails.
inline Explanation explanation_of(const History& history) {
  return explain(history, std::get<RedisViolation>(check_history(history)));
}

inline Anomaly anomaly_of(const History& history) { return make_anomaly(history, explanation_of(history)); }

// Adds an operation that starts after all others have returned.
inline void append(History& history, std::uint32_t client, const Command& command, Reply reply) {
  while (history.clients.size() <= client) history.clients.push_back(std::to_string(history.clients.size()));
  const std::int64_t now_ns = history.operations.empty() ? 0 : history.operations.back().return_ns;
  history.operations.push_back({client, 0, now_ns + 100, now_ns + 200, command, std::move(reply)});
}

// Counters and a list keep changing while the key "name" is set now and then. A last GET of it gives the
// value from `writes_back` writes earlier.
inline History long_history_with_stale_read(int rounds, int writes_back) {
  History history;
  for (int round = 0; round < rounds; ++round) {
    append(history, 0, {"SET", "name", fmt::format("v{}", round)}, Status{"OK"});
    append(history, 1, {"INCR", "hits"}, Integer{round + 1});
    append(history, 2, {"RPUSH", "log", "entry"}, Integer{round + 1});
  }
  append(history, 3, {"GET", "name"}, Bulk{fmt::format("v{}", rounds - 1 - writes_back)});
  return history;
}

// The last of 41 commands reads a long value, with a B in the place of the A in its middle.
inline History long_exec_with_wrong_reply() {
  const std::string half(300, 'x');
  History history;
  append(history, 0, {"SET", "z", half + "A" + half}, Status{"OK"});
  append(history, 1, {"MULTI"}, Status{"OK"});
  Array replies(40, Status{"OK"});
  for (std::size_t key = 0; key < replies.size(); ++key)
    append(history, 1, {"SET", fmt::format("k{}", key), "1"}, Status{"QUEUED"});
  append(history, 1, {"GET", "z"}, Status{"QUEUED"});
  replies.emplace_back(Bulk{half + "B" + half});
  append(history, 1, {"EXEC"}, replies);
  return history;
}

inline constexpr std::string_view hostile_text =
    "</script><img src=x onerror=alert(1)>]]>```\x1b[31m\x07\xff\xc2\x9b\xe2\x80\xae\xef\xbf\xbf\r\n@team "
    "[a](http://b)";

// Each piece of text in it that a user or a server supplies is hostile_text.
inline Report hostile_report() {
  const std::string text(hostile_text);
  History history;
  append(history, 0,
         {"EVAL", "return redis.call('SET', KEYS[1], ARGV[1]) --[==[" + text + "]==]", "1", text, text},
         Status{"OK"});
  append(history, 1, {"GET", text}, Error{"ERR " + text});
  history.clients[1] = text;
  history.events.push_back({Event::Kind::note, 150, 150, {}, text});
  Report report{.mode = "run", .target = text, .server = text, .rerun = text, .left_out = {text}};
  report.add(anomaly_of(history));
  report.anomalies[0].history = report.anomalies[0].replay = text;
  append(history, 0, {"AUTH", "hunter2"}, Error{"ERR hunter2 is wrong"});
  append(history, 0, {"CONFIG", "SET", "requirepass", "hunter2"},
         Error{"ERR unknown command 'CONFIG', with args beginning with: 'SET' 'requirepass' 'hunter2'"});
  report.add(make_anomaly(kinds::server_crash, text, history, 3));
  report.count_undecided(text);
  report.inputs.push_back({text, Outcome::undecided, text});
  return report;
}

}  // namespace redlin::test
