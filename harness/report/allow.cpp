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
    "# An entry allows each anomaly of its kind that involves all of its commands.\n"
    "# One with no commands allows the fault of its kind that any command shows.\n";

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

// Whether the entry names the anomaly by commands that experiments have since cleared.
bool is_outdated_name(const AllowList::Entry& entry, const Anomaly& anomaly) {
  std::vector<std::string> involved = anomaly.commands;
  involved.insert(involved.end(), anomaly.also_through.begin(), anomaly.also_through.end());
  const auto names_symptom = [](std::string_view kind) {
    return find_kind(kind)->family != AnomalyFamily::specific;
  };
  const bool is_like =
      entry.kind == anomaly.kind || (names_symptom(entry.kind) && is_about_values(anomaly.kind));
  return is_like && !entry.commands.empty() && entry.matches(entry.kind, involved, true);
}

bool falls_under(std::string_view kind, std::string_view listed) {
  const AnomalyKind* found = find_kind(kind);
  return kind == listed || (found != nullptr && found->refines == listed);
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
    if (words == std::vector<std::string>{"*"}) {
      entry.is_for_any = true;
    } else if (!words.empty()) {
      entry.commands.push_back(entry.kind == kinds::missing_feature ? coverage_name(command)
                                                                    : command_named(words));
    }
  }
  std::ranges::sort(entry.commands);
  entry.is_for_any = entry.is_for_any && entry.commands.empty();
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

bool AllowList::Entry::matches(std::string_view anomaly_kind, std::span<const std::string> involved,
                               bool is_generalized) const {
  if (is_generalized &&
      Cause{kind, commands}.is_same_as({std::string(anomaly_kind), {involved.begin(), involved.end()}}))
    return true;
  const bool says_little = find_kind(kind)->family == AnomalyFamily::symptom && !involved.empty();
  if (commands.empty() && !is_for_any && (is_generalized || says_little)) return false;
  return falls_under(anomaly_kind, kind) && std::ranges::all_of(commands, [&](const std::string& command) {
           return std::ranges::count(involved, command) > 0;
         });
}

std::string AllowList::Entry::name() const { return identity_of(kind, commands) + (is_for_any ? " *" : ""); }

std::optional<std::string> AllowList::reason_for(std::string_view kind, std::span<const std::string> commands,
                                                 bool is_generalized) const {
  const auto entry = std::ranges::find_if(
      entries_, [&](const Entry& each) { return each.matches(kind, commands, is_generalized); });
  return entry == entries_.end() ? std::nullopt : std::optional(entry->reason);
}

bool AllowList::allows_any(std::string_view kind) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.is_for_any && falls_under(kind, entry.kind); });
}

void AllowList::apply(Report& report) const {
  if (entries_.empty()) return;
  report.unmatched_allowances.clear();
  for (const Entry& entry : entries_) {
    const auto matches = [&](const Anomaly& each) {
      return entry.matches(each.kind, each.commands, each.is_generalized);
    };
    if (std::ranges::none_of(report.anomalies, matches)) report.unmatched_allowances.push_back(entry.name());
  }
  for (Anomaly& anomaly : report.anomalies) {
    if (!anomaly.allowed_because)
      anomaly.allowed_because = reason_for(anomaly.kind, anomaly.commands, anomaly.is_generalized);
    const auto outdated =
        std::ranges::find_if(entries_, [&](const Entry& entry) { return is_outdated_name(entry, anomaly); });
    if (anomaly.fails_run() && outdated != entries_.end())
      anomaly.allow_hint = fmt::format("{}: {}", identity_of(anomaly), outdated->reason);
  }
}

void extend_allow_file(const Report& report, const std::string& path) {
  std::string text = std::filesystem::exists(path) ? read_whole_file(path) : std::string(allow_file_heading);
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  for (const Anomaly& anomaly : report.anomalies) {
    if (find_kind(anomaly.kind) == nullptr || anomaly.allowed_because ||
        AllowList::parse(text, path).allows(anomaly.kind, anomaly.commands, true))
      continue;
    text += fmt::format("\n# {}\n{}: found on {}\n", printable(anomaly.sentence), identity_of(anomaly),
                        printable(report.server.empty() ? "the target" : report.server));
  }
  replace_file(path, text);
}

}  // namespace redlin
