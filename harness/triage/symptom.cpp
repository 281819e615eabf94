#include "harness/triage/symptom.h"

#include <algorithm>
#include <cctype>

#include "checker/explain/formatter.h"
#include "histories/workload/program_edits.h"

namespace redlin {
namespace {

// The history fits `kind` too, but does not show it.
bool leaves_open(const FailedRound& failure, std::string_view kind) {
  return std::ranges::count(failure.explanation->not_ruled_out, kind) > 0;
}

std::string_view as_clients_see(std::string_view kind) {
  return kind == kinds::server_crash ? kinds::connection_closed : kind;
}

// The start is enough to tell two errors apart, and a script's error goes on with its SHA1.
std::string letters_of(std::string_view error, std::string_view key_prefix) {
  constexpr std::size_t length_max = 40;
  std::string letters(
      error.substr(0, std::min(key_prefix.empty() ? length_max : error.find(key_prefix), length_max)));
  std::erase_if(letters, [](unsigned char each) { return std::isalpha(each) == 0; });
  return letters;
}

// A script counts twice, as taking a command out of one may uncover the cause too.
std::size_t size_of(const FailedRound& failure) {
  const Program& program = *failure.history().program;
  const auto is_script = [&](shrinking::CommandPosition place) {
    return explaining::identity_name(shrinking::command_at(program, place)) == "EVAL";
  };
  const auto places = shrinking::joined(shrinking::units_of(program));
  return places.size() + static_cast<std::size_t>(std::ranges::count_if(places, is_script));
}

}  // namespace

bool is_same_breakdown(std::string_view kind, std::string_view other) {
  return as_clients_see(kind) == as_clients_see(other);
}

Symptom symptom_of(const FailedRound& failure) {
  if (!failure.explanation) return {std::string(as_clients_see(failure.kind))};
  const Explanation& explanation = *failure.explanation;
  const Operation& wrong = failure.history().operations[explanation.wrong_command];
  Symptom symptom{explaining::identity_name(wrong.command),
                  letters_of(explanation.error, failure.history().header.key_prefix),
                  explanation.should_be_error};
  if (symptom.what == "EXEC" && wrong.reply) {
    symptom.wrong_commit = (wrong.reply->is<Array>() ? 1 : 0) -
                           (std::ranges::any_of(explanation.allowed, &Reply::is<Array>) ? 1 : 0);
  }
  return symptom;
}

bool is_alike(const Symptom& left, const Symptom& right) {
  return left.what == right.what && left.error.empty() == right.error.empty() &&
         left.should_be_error == right.should_be_error && left.wrong_commit == right.wrong_commit;
}

AnomalyFamily family_of(const FailedRound& failure) { return find_kind(failure.kind)->family; }

// The kind of a wrong reply is only a guess, which gets better as the program shrinks, so it may change.
bool is_same_fault(const FailedRound& original, const FailedRound& found) {
  if (!original.explanation || !found.explanation) return is_same_breakdown(found.kind, original.kind);
  if (found.kind == original.kind && family_of(found) != AnomalyFamily::symptom) return true;
  // Of two histories that fit a specific kind, the one that shows it is the better example.
  if (leaves_open(found, original.kind)) return false;
  // A server that gives all commands a wrong null or error code shows that in most rounds.
  if (found.kind != original.kind && found.commands.empty() &&
      severity_rank(found.kind) > severity_rank("missing-error"))
    return false;
  const Symptom before = symptom_of(original);
  const Symptom after = symptom_of(found);
  // One race shows as many different wrong replies.
  if (original.races() && found.races() && family_of(found) != AnomalyFamily::symptom)
    return severity_rank(found.kind) <= severity_rank("watch-check-races-exec") || is_alike(after, before);
  // A script's wrong reply may be that of a command in it.
  if (before.what == "EVAL" && after.what != "EVAL" && after.wrong_commit == 0) return true;
  if (!is_alike(after, before)) return false;
  // Removing a command may uncover the cause, but changing one just makes a different anomaly.
  return found.kind == original.kind || leaves_open(original, found.kind) || original.races() ||
         size_of(found) < size_of(original);
}

bool is_same_failure(const FailedRound& original, const FailedRound& found) {
  if (is_alike(symptom_of(found), symptom_of(original)))
    return original.races() || !original.explanation || found.identity() == original.identity() ||
           found.explanation->wrong_command == original.explanation->wrong_command;
  return original.races() && found.kind == original.kind && family_of(found) != AnomalyFamily::symptom;
}

}  // namespace redlin
