#include "checker/library/jepsen/transcript.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "checker/library/jepsen/events.h"
#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin::jepsen {
namespace {

class Pairing {
 public:
  explicit Pairing(std::string_view file_name) : file_name_(file_name) {}

  void add(JepsenEvent&& event) {
    ++now_;
    if (event.process.starts_with("nemesis")) return transcript_.faults.push_back({now_, event.function});
    // A process with a name, and not a number, is numbered by when it appears.
    const auto number = parse_integer(event.process).value_or(-1 - std::ssize(processes_));
    auto& process = processes_.try_emplace(event.process, Process{number}).first->second;
    if (event.type == JepsenEvent::Type::invoke) {
      invoke(process, std::move(event));
    } else {
      complete(process, std::move(event));
    }
  }

  Transcript finish() && {
    if (now_ == 0) throw InputError(file_name_, 1, "the file holds no Jepsen operation");
    std::erase_if(transcript_.entries, [](const JepsenOperation& entry) { return entry.end == failed; });
    return std::move(transcript_);
  }

 private:
  static constexpr std::int64_t failed = -1;
  struct Process {
    std::int64_t number;
    std::optional<std::size_t> open;  // An index into the entries.
  };

  [[noreturn]] void refuse(const JepsenEvent& event, std::string_view cause) const {
    throw InputError(file_name_, event.line,
                     fmt::format("process {} {}", show_word(event.process, 40), cause));
  }

  void invoke(Process& process, JepsenEvent&& event) {
    auto& entries = transcript_.entries;
    if (process.open) {
      refuse(event, fmt::format("invokes again before its operation on line {} completes",
                                entries[*process.open].call_line));
    }
    process.open = entries.size();
    entries.push_back({.client = process.number,
                       .call = now_,
                       .call_line = event.line,
                       .function = std::move(event.function),
                       .key = std::move(event.key),
                       .argument = std::move(event.value)});
  }

  void complete(Process& process, JepsenEvent&& event) {
    if (!process.open) refuse(event, "completes an operation that it has not invoked");
    auto& entry = transcript_.entries[*process.open];
    process.open.reset();
    if (event.function != entry.function) {
      refuse(event, fmt::format("completes :{}, but invoked :{} on line {}", printable(event.function, 40),
                                printable(entry.function, 40), entry.call_line));
    }
    if (event.type == JepsenEvent::Type::fail) entry.end = failed;
    if (event.type != JepsenEvent::Type::ok) return;
    if (entry.key.is_nil()) {
      entry.key = std::move(event.key);
    } else if (!event.key.is_nil() && canonical(event.key) != canonical(entry.key)) {
      refuse(event, fmt::format("completes with another :key than it invoked on line {}", entry.call_line));
    }
    entry.end = now_;
    entry.reply_line = event.line;
    entry.result = std::move(event.value);
    entry.maybe_cut = event.maybe_cut;
  }

  std::string_view file_name_;
  Transcript transcript_;
  std::unordered_map<std::string, Process> processes_;
  std::int64_t now_ = 0;
};

// Jepsen's independent tests wrap each value as [key value]. A plain value may be a pair too, so the sign is
// a pair where none is expected: around nil, as in the call of a read, or around a compare-and-set's own
// pair.
bool shows_tuple(const JepsenOperation& entry) {
  if (!entry.key.is_nil() || !entry.argument.is_pair() || entry.argument.items[0].is_nil()) return false;
  const auto& key = entry.argument.items[0];
  const auto& value = entry.argument.items[1];
  if (entry.function == "cas") return value.is_pair() && !key.is_pair();
  return value.is_nil();
}

void unwrap_tuple(JepsenOperation& entry, std::size_t evidence_line, std::string_view file_name) {
  const auto unwrap = [&](EdnValue& value, std::size_t line) {
    if (!value.is_pair()) {
      throw InputError(file_name, line,
                       fmt::format("expected a [key value] tuple, as on line {}", evidence_line));
    }
    auto tuple = std::move(value.items);
    value = std::move(tuple[1]);
    return std::move(tuple[0]);
  };
  entry.key = unwrap(entry.argument, entry.call_line);
  // A write's completion need not repeat its value.
  if (entry.end == checker::never || (!entry.result.is_pair() && !entry.argument.is_nil())) return;
  if (canonical(unwrap(entry.result, entry.reply_line)) != canonical(entry.key)) {
    throw InputError(file_name, entry.reply_line,
                     fmt::format("the tuple has another key than on line {}", entry.call_line));
  }
}

}  // namespace

Transcript read_transcript(std::string_view text, std::string_view file_name) {
  Pairing pairing(file_name);
  read_events(text, file_name, [&](JepsenEvent&& event) { pairing.add(std::move(event)); });
  auto transcript = std::move(pairing).finish();
  auto& entries = transcript.entries;
  if (const auto evidence = std::find_if(entries.begin(), entries.end(), shows_tuple);
      evidence != entries.end()) {
    for (auto& entry : entries) unwrap_tuple(entry, evidence->call_line, file_name);
  }
  const auto keyed = [](const JepsenOperation& entry) { return !entry.key.is_nil(); };
  const auto with_key = std::find_if(entries.begin(), entries.end(), keyed);
  const auto without = std::find_if_not(entries.begin(), entries.end(), keyed);
  if (with_key != entries.end() && without != entries.end()) {
    throw InputError(
        file_name, without->call_line,
        fmt::format("the operation has no key, though the one on line {} has", with_key->call_line));
  }
  return transcript;
}

}  // namespace redlin::jepsen
