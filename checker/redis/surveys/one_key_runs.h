// Runs the model on one key alone, in every order of the steps that overlap. That shows whether the key
// exists after a write whose reply does not, such as an SREM or a script.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "checker/redis/redis_problem.h"
#include "checker/redis/surveys/key_outlook.h"

namespace redlin {

class OneKeyRuns {
 public:
  // All three must outlive it.
  OneKeyRuns(const CheckInput& input, const Plan& plan, const OutlookRules& rules);

  // Like OutlookRules::of_period() for each period in turn, but exact while the key's states are few.
  void follow(model::Key key, std::span<const BusyPeriod> periods, std::vector<PeriodOutlook>& outlooks);

 private:
  using KeyStateSet = std::vector<model::KeyState>;

  std::optional<KeyStateSet> run_period(const BusyPeriod& period, const KeyStateSet& before,
                                        KeyOutlook& during);
  std::optional<KeyStateSet> run_event(const KeyEvent& event, const model::KeyState& before);
  std::optional<KeyStateSet> run_action(model::Action action, const Reply& observed,
                                        const model::KeyState& before);
  [[nodiscard]] bool overwrites(const KeyEvent& event) const;

  const CheckInput& input_;
  const Plan& plan_;
  const OutlookRules& rules_;
  model::StepEnvironment environment_;
  WorkMeter work_;
  model::Key key_;
  std::int64_t runs_left_ = 0;  // For this key.
};

}  // namespace redlin
