#include "checker/redis/surveys/refute_surveys.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "checker/redis/surveys/presence_index.h"

namespace redlin {
namespace {

using FaultKind = SurveyFault::Kind;

// A key that matches, is alive throughout, and is not among those shown.
std::optional<SurveyFault> find_missed_key(const Plan& plan, const Survey& survey, TimeRange time,
                                           std::vector<std::string_view> shown) {
  std::ranges::sort(shown);
  std::vector<checker::Cell> alive;
  plan.presence->matching(survey.database, survey.pattern).alive.find({time.from_ns, time.from_ns}, alive);
  for (const auto cell : alive) {
    const auto name = plan.cells.key(cell).name;
    if (!std::ranges::binary_search(shown, name) && plan.presence->during(cell, time) == Presence::alive)
      return SurveyFault{FaultKind::misses_key, survey.database, std::string(name)};
  }
  return std::nullopt;
}

std::optional<SurveyFault> find_wrong_count(const PresenceIndex& presence, const Survey& survey,
                                            TimeRange time) {
  std::vector<checker::Cell> in_doubt;
  presence.matching(survey.database, "*").in_doubt.find(time, in_doubt);
  std::ranges::sort(in_doubt);
  in_doubt.erase(std::ranges::unique(in_doubt).begin(), in_doubt.end());
  const auto [alive, expired] = presence.count_without(in_doubt, survey.database, time.from_ns);
  const std::int64_t most = alive + expired + std::ssize(in_doubt);
  if (survey.count < alive) return SurveyFault{FaultKind::too_few, survey.database, {}, alive};
  if (survey.count > most) return SurveyFault{FaultKind::too_many, survey.database, {}, most};
  return std::nullopt;
}

std::optional<SurveyFault> find_fault(Plan& plan, const Survey& survey, TimeRange time) {
  if (survey.kind == Survey::Kind::count) return find_wrong_count(*plan.presence, survey, time);
  for (const auto name : survey.shown) {
    const Presence presence = plan.presence->during(plan.cells.of({survey.database, name}), time);
    if (presence != Presence::absent && presence != Presence::expired) continue;
    return SurveyFault{presence == Presence::absent ? FaultKind::shows_absent : FaultKind::shows_expired,
                       survey.database, std::string(name)};
  }
  if (survey.kind != Survey::Kind::listing || !survey.takes_every_match) return std::nullopt;
  return find_missed_key(plan, survey, time, survey.shown);
}

struct ScanSoFar {
  checker::OperationId first_page = 0;
  std::vector<std::string_view> shown;
};

}  // namespace

void refute_survey_replies(Plan& plan) {
  for (SurveyingStep& step : plan.surveying) {
    if (plan.spans[step.id].lost) continue;
    for (const Survey& survey : step.surveys) {
      if (!step.fault) step.fault = find_fault(plan, survey, TimeRange::of(plan.spans[step.id]));
    }
  }
}

// A cursor holds all of a scan's state, so any pages of one client that follow each other's cursors from 0 to
// 0 are a scan.
void refute_paged_scans(const History& history, const Folded& folded, Plan& plan) {
  // A restart changes the order of the keys, and so what a cursor means.
  if (std::ranges::count(history.events, Event::Kind::restart, &Event::kind) > 0) return;
  // By client, database, pattern and the cursor that continues it.
  std::map<std::tuple<std::uint32_t, int, std::string_view, std::string_view>, ScanSoFar> scans;
  for (SurveyingStep& step : plan.surveying) {
    const checker::Span& span = plan.spans[step.id];
    for (const Survey& page : step.surveys) {
      if (span.lost || page.kind != Survey::Kind::sample || page.cursor.empty() || !page.takes_every_match)
        continue;
      ScanSoFar scan{step.id};
      if (page.cursor != "0") {
        auto earlier = scans.extract({span.client, page.database, page.pattern, page.cursor});
        if (!earlier) continue;
        scan = std::move(earlier.mapped());
      }
      scan.shown.insert(scan.shown.end(), page.shown.begin(), page.shown.end());
      if (page.next_cursor != "0") {
        scans[{span.client, page.database, page.pattern, page.next_cursor}] = std::move(scan);
      } else if (!step.fault) {
        step.fault =
            find_missed_key(plan, page, {plan.spans[scan.first_page].call, span.end}, std::move(scan.shown));
        if (step.fault) step.fault->first_page = folded.steps[plan.steps[scan.first_page].folded].operation;
      }
    }
  }
}

}  // namespace redlin
