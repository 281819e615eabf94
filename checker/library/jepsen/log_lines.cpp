// Jepsen logs an event as its process, type, function, value and error, after whatever the logger puts first:
//
//   INFO  jepsen.util - 3	:ok	:cas	[3 0]
//
// A log also holds the messages of other loggers, and many go on for lines: the test's map, stack traces, the
// analysis. Those are skipped unless they plainly hold an event. Any other line that resembles one must be
// one.

#include <algorithm>
#include <span>
#include <vector>

#include "checker/library/jepsen/events.h"
#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin::jepsen {
namespace {

using LineWords = std::vector<std::string_view>;

void split_words(std::string_view line, LineWords& words) {
  words.clear();
  const auto blank = [](char byte) { return byte == ' ' || byte == '\t'; };
  for (const auto* at = line.begin(); (at = std::find_if_not(at, line.end(), blank)) != line.end();) {
    const auto* end = std::find_if(at, line.end(), blank);
    words.emplace_back(at, end);
    at = end;
  }
}

bool is_process(std::string_view word) { return parse_integer(word) || to_lower(word) == ":nemesis"; }

std::optional<JepsenEvent::Type> type_word(std::string_view word) {
  return word.starts_with(':') ? event_type(to_lower(word.substr(1))) : std::nullopt;
}

// Where the logger's own words end, if it is one that logs events. A history.txt has no such words.
std::size_t message_start(const LineWords& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto name = words[i].substr(0, words[i].find_first_of(":-"));
    if (name != "jepsen.util" && name != "jepsen.print") continue;
    return i + 1 < words.size() && words[i + 1] == "-" ? i + 2 : i + 1;
  }
  return 0;
}

// The index of the word after the level, such as INFO, in a line that starts a message. Otherwise 0.
std::size_t after_level(const LineWords& words) {
  constexpr std::size_t words_before_level_max = 3;  // A date, a time and a thread.
  for (std::size_t i = 0; i < words.size() && i <= words_before_level_max; ++i) {
    for (const std::string_view level : {"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}) {
      if (words[i] == level) return i + 1;
    }
  }
  return 0;
}

// The index of the process, where another logger's message holds PROCESS :TYPE :FUNCTION outside any map.
std::optional<std::size_t> plain_event_start(const LineWords& words) {
  const std::size_t start = after_level(words);
  for (auto i = start; i + 2 < words.size() && words[i].find('{') == std::string_view::npos; ++i) {
    const bool has_function = words[i + 2].starts_with(':') || !parse_integer(words[i]);
    if (is_process(words[i]) && type_word(words[i + 1]) && has_function) return i;
    if (start == 0) break;  // In the later lines of a message, only the beginning counts.
  }
  return std::nullopt;
}

// The index of the word that should name the process, in a line that looks like an event.
std::optional<std::size_t> event_start(const LineWords& words, bool in_log) {
  const auto start = message_start(words);
  if (start == 0 && in_log) return plain_event_start(words);
  const auto word = [&](std::size_t i) { return i < words.size() ? words[i] : std::string_view(); };
  if (is_process(word(start))) {
    const auto second = word(start + 1);
    if (second.empty() || second.starts_with(':') || word(start + 2).starts_with(':') ||
        event_type(to_lower(second))) {
      return start;
    }
  }
  for (auto i = start; i < words.size(); ++i) {
    // The analysis at the end of a log prints whole operations as maps.
    if (words[i].find('{') != std::string_view::npos || words[i] == ":type") break;
    if (!type_word(words[i])) continue;
    if (i > start && is_process(words[i - 1])) return i - 1;
    if (word(i + 1).starts_with(':')) return i == start ? i : i - 1;
  }
  return std::nullopt;
}

JepsenEvent read_event(std::span<const std::string_view> words, std::string_view file_name,
                       std::size_t line) {
  const auto type = words.size() >= 3 ? type_word(words[1]) : std::nullopt;
  const bool nemesis = to_lower(words[0]) == ":nemesis";
  if (!type || !is_process(words[0]) || !(nemesis || (words.size() >= 4 && words[2].starts_with(':')))) {
    throw InputError(file_name, line,
                     "this looks like an operation, but is not PROCESS :TYPE :FUNCTION VALUE");
  }
  JepsenEvent event{*type, line, nemesis ? "nemesis" : std::string(words[0]),
                    to_lower(words[2].substr(words[2][0] == ':' ? 1 : 0))};
  // What a nemesis or a failure prints is often not EDN, and says nothing about the object.
  if (nemesis || *type == JepsenEvent::Type::fail || *type == JepsenEvent::Type::info) return event;
  EdnReader reader({words[3].begin(), words.back().end()}, Syntax::edn, file_name, line);
  event.value = reader.read();
  return event;
}

}  // namespace

void read_log_lines(std::string_view text, std::string_view file_name, const EventSink& sink) {
  LineWords words;
  bool in_log = false;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const auto* end =
        std::find_if(text.begin(), text.end(), [](char byte) { return byte == '\r' || byte == '\n'; });
    split_words({text.begin(), end}, words);
    text = {end, text.end()};
    in_log = in_log || after_level(words) > 0;
    if (const auto start = event_start(words, in_log)) {
      auto event = read_event(std::span(words).subspan(*start), file_name, line);
      event.maybe_cut =
          text.empty() && event.value.items.empty() && event.value.kind != EdnValue::Kind::string;
      sink(std::move(event));
    }
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
}

}  // namespace redlin::jepsen
