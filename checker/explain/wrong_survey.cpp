#include "checker/explain/wrong_survey.h"

#include <fmt/core.h>

#include "checker/explain/formatter.h"

namespace redlin::explaining {
namespace {

// The last command to return before `start` was sent that may have written the key.
std::optional<OperationIndex> last_write_before(const ParsedHistory& parsed, const QualifiedKey& key,
                                                const AtomicRequest& start) {
  std::optional<OperationIndex> last;
  for (OperationIndex index = parsed.size(); index-- > 0;) {
    const auto return_ns = parsed[index].return_ns;
    if (!parsed.ends_request(index) || return_ns >= start.call_ns ||
        (last && return_ns <= parsed[*last].return_ns))
      continue;
    const AtomicRequest request = parsed.request(index);
    const auto writes = [&](const CommandCall& call) {
      return call.flushes(key.database) || call.names(key, true);
    };
    if (request.ran() && std::ranges::any_of(request.calls, writes)) last = index;
  }
  return last;
}

std::string what_is_wrong(const Formatter& formatter, const SurveyFault& fault) {
  const std::string key = formatter.key({fault.database, fault.key});
  switch (fault.kind) {
    case SurveyFault::Kind::misses_key:
      if (!fault.first_page) return fmt::format("left out {}, which existed throughout", key);
      return fmt::format("ended a scan that began on line {} and never returned {}, which existed throughout",
                         formatter.line(*fault.first_page), key);
    case SurveyFault::Kind::shows_absent:
      return fmt::format("returned {}, which did not exist", key);
    case SurveyFault::Kind::shows_expired:
      return fmt::format("returned {}, which had expired", key);
    case SurveyFault::Kind::too_few:
      return fmt::format("counted too few keys: database {} held at least {} throughout", fault.database,
                         fault.bound);
    case SurveyFault::Kind::too_many:
      break;
  }
  return fmt::format("counted too many keys: database {} held at most {}", fault.database, fault.bound);
}

}  // namespace

Explanation explain_wrong_survey(const ParsedHistory& parsed, const RedisViolation& failed) {
  const SurveyFault& fault = failed.survey_fault.value();
  const Formatter formatter(parsed.history());
  const AtomicRequest culprit = parsed.request(failed.culprit);
  const auto survey = std::ranges::find_if(culprit.calls, [&](const CommandCall& call) {
    return call.reads_database() && call.database == fault.database &&
           call.is("DBSIZE") == fault.is_of_count();
  });
  const std::size_t call = survey != culprit.calls.end() ? survey - culprit.calls.begin() : 0;
  const OperationIndex origin = culprit.calls[call].origin;
  Explanation explanation{
      .kind = fault.kind == SurveyFault::Kind::shows_expired ? "expired-key-served" : "wrong-reply",
      .commands = {identity_name(parsed[origin].command)},
      .sentence = fmt::format("{} {}.", formatter.call(culprit, call), what_is_wrong(formatter, fault)),
      .culprit = failed.culprit,
      // A list of every key would show the reader nothing.
      .allowed = fault.is_of_count() ? failed.allowed : std::vector<Reply>(),
      .operations = {failed.culprit, origin, culprit.multi.value_or(origin),
                     fault.first_page.value_or(origin)},
      .order = failed.order,
      .wrong_command = origin};
  if (explanation.sentence.starts_with("client ")) explanation.sentence.front() = 'C';
  if (!fault.is_of_count()) {
    const auto start = parsed.request(fault.first_page.value_or(failed.culprit));
    if (const auto write = last_write_before(parsed, {fault.database, fault.key}, start)) {
      explanation.sentence += fmt::format(" The last write to it was {}.", formatter.operation(*write));
      explanation.operations.push_back(*write);
      if (!fault.first_page && fault.kind != SurveyFault::Kind::shows_expired)
        explanation.kind = "stale-read";
    } else if (fault.kind == SurveyFault::Kind::shows_absent) {
      explanation.sentence +=
          " Nothing in the history had written it, so it may not have started on an empty database.";
    }
  }
  make_set(explanation.operations);
  return explanation;
}

}  // namespace redlin::explaining
