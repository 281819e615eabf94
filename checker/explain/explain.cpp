#include "checker/explain/explain.h"

#include <array>
#include <limits>

#include "checker/explain/evidence.h"
#include "checker/explain/inquiry.h"

namespace redlin::explaining {
namespace {

// Where several hold, the one that assumes least comes first.
constexpr std::array theories{
    blame_connection_state,  blame_own_watch, blame_script_cache,   blame_reply_form,   blame_expiry,
    blame_plain_stale_read,  blame_type_check, blame_database, blame_split_transaction, blame_own_writes,
    blame_any_watch,         blame_race,      blame_pipeline,       blame_repeated_write, blame_failed_write,
    blame_half_done_write,   blame_missing_write, blame_routing,
};

Theory first_theory(Inquiry& inquiry) {
  for (const auto theory : theories) {
    if (Theory finding = theory(inquiry)) return finding;
  }
  return std::nullopt;
}

Explanation conclude(Inquiry& inquiry, Finding finding, Depth depth) {
  if (depth == Depth::full && finding.needs_observers) {
    std::ranges::copy(find_observers(inquiry, finding), std::back_inserter(finding.evidence));
  }
  Explanation explanation{.kind = std::string(finding.kind),
                          .sentence = finding.sentence,
                          .culprit = inquiry.culprit.index,
                          .allowed = inquiry.failed.allowed,
                          .operations = complete_evidence(inquiry, finding)};
  if (explanation.sentence.starts_with("client ")) explanation.sentence.front() = 'C';
  for (const OperationIndex index : finding.commands) {
    explanation.commands.push_back(identity_name(inquiry.outline[index].command));
  }
  make_set(explanation.commands);
  return explanation;
}

}  // namespace
}  // namespace redlin::explaining

namespace redlin {

Explanation explain(const History& history, const Failed& failed, const CheckOptions& options, Depth depth) {
  using namespace explaining;
  constexpr std::size_t recent_writes = 100;
  Inquiry inquiry(history, failed, options, recent_writes);
  Theory finding = first_theory(inquiry);
  if (!finding && !inquiry.traced_in_full && inquiry.observed().is<Bulk>()) {
    Inquiry deeper(history, failed, options, std::numeric_limits<std::size_t>::max());
    if ((finding = blame_missing_write(deeper))) return conclude(deeper, *finding, depth);
  }
  return conclude(inquiry, finding ? *finding : blame_reply(inquiry), depth);
}

}  // namespace redlin
