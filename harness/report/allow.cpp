#include "harness/report/allow.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "histories/format/encoding.h"
#include "histories/format/files.h"
#include "histories/workload/coverage_names.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::string_view allow_file_heading =
    "# Deviations from Redis that redlin accepts: KIND COMMANDS: reason\n"
    "# An entry allows each anomaly of its kind that involves all of its commands; * stands for any.\n";

std::vector<std::string> words_of(const std::string& text, const char* separators) {
  std::vector<std::string> words;
  boost::split(words, text, boost::is_any_of(separators));
  std::erase(words, "");
  return words;
}

// As it stands in an identity. Throws std::invalid_argument.
std::string command_named(const std::vector<std::string>& words) {
  std::string name = to_upper(fmt::to_string(fmt::join(words, " ")));
  const auto spec = std::ranges::find(command_table(), name, &CommandSpec::name);
  if (spec != command_table().end()) return spec->has(CommandSpec::runs_script) ? "EVAL" : name;
  if (name == "UNKNOWN") return name;
  throw std::invalid_argument(fmt::format("{} is not a command that redlin knows{}", show_word(name),
                                          words.size() > 1 ? "; put commas between commands" : ""));
}

// Whether the fault likely affects more commands than the run has met, so that its entry should have a *.
bool is_widespread(const AnomalyKind& kind, const Report& report) {
  constexpr std::ptrdiff_t identities_least = 3;
  // If an anomaly was met this often, the run would also have met others of its kind that are as likely.
  constexpr std::uint64_t occurrences_enough = 10;
  if (std::ranges::count(report.anomalies, kind.name, &Anomaly::kind) >= identities_least) return true;
  // These say little of the cause, so unrelated faults share them.
  if (kind.family == AnomalyFamily::symptom || kind.family == AnomalyFamily::inferred) return false;
  return std::ranges::any_of(report.anomalies, [&](const Anomaly& anomaly) {
    return anomaly.kind == kind.name && anomaly.occurrences < occurrences_enough;
  });
}

}  // namespace

AllowList::Entry AllowList::parse_entry(const std::string& line) {
  const std::size_t colon = line.find(':');
  Entry entry{.reason = colon == std::string::npos ? "" : boost::trim_copy(line.substr(colon + 1))};
  if (entry.reason.empty())
    throw std::invalid_argument("an entry needs a reason, as in \"KIND COMMAND: reason\"");
  const std::size_t kind_end = std::min(line.find_first_of(" \t"), colon);
  entry.kind = to_lower(line.substr(0, kind_end));
  if (find_kind(entry.kind) == nullptr)
    throw std::invalid_argument(show_word(entry.kind) + " is not a kind of anomaly");
  for (const std::string& command : words_of(line.substr(kind_end, colon - kind_end), ",")) {
    const std::vector<std::string> words = words_of(command, " \t");
    if (!words.empty() && words != std::vector<std::string>{"*"})
      entry.commands.push_back(entry.kind == kinds::missing_feature ? coverage_name(command)
                                                                    : command_named(words));
  }
  return entry;
}

AllowList AllowList::read(const std::string& path) { return parse(read_whole_file(path), path); }

AllowList AllowList::parse(std::string_view text, const std::string& path) {
  text = without_byte_order_mark(text, path);
  std::vector<std::string> lines;
  boost::split(lines, boost::replace_all_copy(std::string(text), "\r\n", "\n"), boost::is_any_of("\r\n"));
  AllowList list;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string line = boost::trim_copy(lines[at]);
    if (line.empty() || line.starts_with('#')) continue;
    try {
      list.entries_.push_back(parse_entry(line));
    } catch (const std::invalid_argument& error) {
      throw InputError(path, at + 1, error.what());
    }
  }
  return list;
}

bool AllowList::Entry::matches(std::string_view anomaly_kind, std::span<const std::string> involved) const {
  return kind == anomaly_kind && std::ranges::all_of(commands, [&](const std::string& command) {
           return std::ranges::count(involved, command) > 0;
         });
}

std::string AllowList::Entry::name() const {
  return identity_of(kind, commands) + (commands.empty() ? " *" : "");
}

bool AllowList::allows(std::string_view kind, std::span<const std::string> commands) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.matches(kind, commands); });
}

void AllowList::apply(Report& report) const {
  if (entries_.empty()) return;
  report.unmatched_allowances.clear();
  for (const Entry& entry : entries_) {
    bool matched = false;
    for (Anomaly& anomaly : report.anomalies) {
      if (!entry.matches(anomaly.kind, anomaly.commands)) continue;
      matched = true;
      if (!anomaly.allowed_because) anomaly.allowed_because = entry.reason;
    }
    if (!matched) report.unmatched_allowances.push_back(entry.name());
  }
}

void extend_allow_file(const Report& report, const std::string& path) {
  std::string text = std::filesystem::exists(path) ? read_whole_file(path) : std::string(allow_file_heading);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  for (const Anomaly& anomaly : report.anomalies) {
    const AnomalyKind* kind = find_kind(anomaly.kind);
    if (kind == nullptr || anomaly.allowed_because ||
        AllowList::parse(text, path).allows(anomaly.kind, anomaly.commands))
      continue;
    const bool any = anomaly.commands.empty() || is_widespread(*kind, report);
    text += fmt::format("\n# {}\n{}: found on {}\n", printable(anomaly.sentence),
                        any ? anomaly.kind + " *" : identity_of(anomaly),
                        printable(report.server.empty() ? "the target" : report.server));
  }
  replace_file(path, text);
}

}  // namespace redlin
