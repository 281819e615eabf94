#include "checker/redis/surveys/narrow_surveys.h"

#include <algorithm>

#include "checker/redis/surveys/key_presence.h"
#include "checker/redis/surveys/refute_surveys.h"

namespace redlin {
namespace {

// Past this many cells for each step of the history, footprints would take more memory than they save time.
constexpr std::size_t survey_cells_for_each_step = 32;
constexpr std::size_t survey_cells_always_allowed = 1U << 20U;

// A few flushes cost less than the index does, even if each goes through every key.
bool needs_presence(const Plan& plan, SurveyFootprints footprints) {
  constexpr std::size_t cells_for_each_step = 8;
  const auto has_survey = [&](auto test) {
    return std::ranges::any_of(plan.surveying,
                               [&](const auto& step) { return std::ranges::any_of(step.surveys, test); });
  };
  if (footprints == SurveyFootprints::whole)
    return has_survey([](const Survey& survey) { return !survey.cursor.empty(); });
  return has_survey([](const Survey& survey) { return survey.kind != Survey::Kind::flush; }) ||
         plan.surveying.size() * plan.cells.size() > cells_for_each_step * plan.steps.size();
}

class SurveyNarrower {
 public:
  explicit SurveyNarrower(Plan& plan)
      : plan_(plan),
        cells_left_(survey_cells_always_allowed + (survey_cells_for_each_step * plan.steps.size())) {}

  void run() {
    std::vector<checker::Access> accesses;
    accesses.reserve(plan_.accesses.size());
    auto surveying = plan_.surveying.begin();
    for (checker::OperationId id = 0; id < plan_.steps.size(); ++id) {
      auto own = plan_.footprint(id).accesses;
      if (surveying != plan_.surveying.end() && surveying->id == id && narrow(*surveying++, own))
        own = narrowed_;
      plan_.steps[id].first_access = static_cast<std::uint32_t>(accesses.size());
      accesses.insert(accesses.end(), own.begin(), own.end());
    }
    plan_.accesses = std::move(accesses);
  }

 private:
  // True if narrowed_ holds the step's new footprint.
  bool narrow(SurveyingStep& step, std::span<const checker::Access> named) {
    const bool only_samples = step.has_only(Survey::Kind::sample);
    const bool can_narrow = !step.reads_other_keys && (only_samples || (plan_.presence && cells_left_ > 0));
    if (!can_narrow && !step.fault) return false;
    narrowed_.clear();
    // A refuted step fits no state, so it needs no cell.
    if (!step.fault) find_accesses(step, named);
    cells_left_ -= std::min(cells_left_, narrowed_.size());
    step.is_narrowed = true;
    plan_.steps[step.id].everything = false;
    plan_.steps[step.id].eager =
        std::ranges::all_of(narrowed_, [](const auto& access) { return access.changes == 0; });
    return true;
  }

  void find_accesses(const SurveyingStep& step, std::span<const checker::Access> named) {
    std::vector<checker::Cell> cells;
    for (const Survey& survey : step.surveys) add_cells(survey, TimeRange::of(plan_.spans[step.id]), cells);
    for (const auto& access : named) cells.push_back(access.cell);
    std::ranges::sort(cells);
    cells.erase(std::ranges::unique(cells).begin(), cells.end());

    // To find a key expired is to write it, and only a count never does.
    const bool writes =
        step.has(Survey::Kind::flush) || (plan_.traits.has_deadlines && !step.has_only(Survey::Kind::count));
    for (const auto cell : cells)
      narrowed_.push_back(writes ? checker::Access::write(cell) : checker::Access::read(cell));
    for (const auto& access : named) {
      auto& own = *std::ranges::lower_bound(narrowed_, access.cell, {}, &checker::Access::cell);
      own.changes |= access.changes;
      own.overwrites = access.overwrites;
    }
  }

  void add_cells(const Survey& survey, TimeRange time, std::vector<checker::Cell>& cells) {
    if (survey.kind == Survey::Kind::sample) {
      for (const auto name : survey.shown) cells.push_back(plan_.cells.of({survey.database, name}));
      return;
    }
    for (int database = 0; database < model::database_count; ++database) {
      if (!survey.covers(database)) continue;
      const MatchingKeys& keys = plan_.presence->matching(database, survey.pattern);
      // A flush itself puts in doubt each key that it may find.
      keys.in_doubt.find(time, cells);
      // The index does not know the types of keys.
      if (!survey.takes_every_match) keys.alive.find(time, cells);
    }
  }

  Plan& plan_;
  std::size_t cells_left_;
  std::vector<checker::Access> narrowed_;
};

}  // namespace

void plan_surveys(const CheckInput& input, Plan& plan, SurveyFootprints footprints) {
  if (plan.surveying.empty()) return;
  if (!plan.traits.writes_unnamed_keys && needs_presence(plan, footprints))
    plan.presence = index_presence(input, plan);
  if (plan.presence) refute_paged_scans(input.history, input.folded, plan);
  if (footprints == SurveyFootprints::whole) return;
  if (plan.presence) refute_survey_replies(plan);
  SurveyNarrower(plan).run();
}

}  // namespace redlin
