// A folded history as a Problem: each key is a cell, and each step is one of the reference model.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checker/redis/cell_store.h"
#include "checker/redis/channels/cell_broker.h"
#include "checker/redis/key_projections.h"
#include "checker/redis/plan.h"
#include "checker/redis/server_profile.h"
#include "model/step.h"
#include "protocol/work_meter.h"

namespace redlin {

struct JudgedPart;

struct CheckInput {
  const History& history;
  const Folded& folded;
  const Dialect& dialect;
  const ServerProfile& profile;
  ScriptIndex& scripts;
  std::chrono::steady_clock::time_point give_up_at;
  std::uint64_t memory_bytes = checker::Options().memory_bytes;
  std::uint64_t steps = checker::Options().steps;
  CheckProgress* progress = nullptr;
  // What scripts get from TIME, and the spans to search in place of the plan's. Both are indexed like the
  // plan's steps, or empty.
  std::span<const std::int64_t> clock_readings_us;
  std::span<const checker::Span> narrowed_spans;
  bool clock_readings_are_unseen = false;
  bool follows_subscribers = true;
  bool tries_wide_numbers = false;   // Each that a script may read, where a sample is quicker.
  const JudgedPart* part = nullptr;  // If `history` is that of a part.
};

// The reason of an undecided verdict.
std::string cannot_judge(const Operation& operation, const std::string& reason);

struct StepTrial {
  bool is_sample = false;            // As when a script reads the clock.
  std::optional<Reply> wrong_reply;  // Of the first path that did not fit.
};

// All but the times and the reply of a step.
model::StepEnvironment environment_of(const CheckInput& input);

class RedisProblem final : public checker::Problem {
 public:
  // Both must outlive it.
  RedisProblem(const CheckInput& input, const Plan& plan);

  [[nodiscard]] std::span<const checker::Span> spans() const override {
    return input_.narrowed_spans.empty() ? plan_.spans : input_.narrowed_spans;
  }
  [[nodiscard]] checker::Footprint footprint(checker::OperationId id) const override {
    return plan_.footprint(id);
  }
  void step(checker::OperationId id, checker::Cells& state) override;
  [[nodiscard]] std::size_t value_count() const override { return key_states_.weight(); }
  [[nodiscard]] std::uint64_t value_bytes() const override { return key_states_.bytes(); }
  void keep_only(std::span<const checker::ValueId> live) override {
    key_states_.keep_only(live);
    projections_.clear();
  }
  checker::CellStep step_on(checker::OperationId id, checker::Cell cell, checker::ValueId value) override;
  std::optional<checker::ValueId> value_after(checker::OperationId id, checker::Cell cell) override;
  std::optional<std::string> take_incompleteness() override {
    return std::exchange(incompleteness_, std::nullopt);
  }
  void note_progress(checker::OperationId due) override;
  [[nodiscard]] std::unique_ptr<Problem> clone() const override {
    return std::make_unique<RedisProblem>(input_, plan_);
  }
  std::shared_ptr<checker::CellContents> contents(const checker::Schedule& schedule,
                                                  checker::Budget& budget) override;

  // step(), with this clock reading.
  StepTrial try_step(checker::OperationId id, checker::Cells& state, std::int64_t clock_reading_us);
  // Writes what the step does on its first path, whatever it answers.
  void load_code(checker::OperationId id, checker::Cells& state);

  [[nodiscard]] OperationIndex operation_of(checker::OperationId id) const;
  [[nodiscard]] std::vector<OperationIndex> operations_of(std::span<const checker::OperationId> order) const;
  std::vector<Reply> allowed_replies(const checker::Violation& violation);
  std::optional<MessageFault> message_fault(const checker::Violation& violation);

 private:
  checker::CellStep step_on_subscriber(checker::OperationId id, checker::Cell cell, checker::ValueId value);
  std::optional<MessageFault> message_fault_on_one_cell(const checker::Violation& violation);
  // Ends a run. False, and nothing is written, if it does not fit the waiters or the subscribers.
  bool flush_if_fitting(bool has_replied);
  const KeyProjection* projection_on(checker::OperationId id, checker::Cell cell);
  checker::CellStep survey_on(const SurveyingStep& step, checker::Cell cell, checker::ValueId value);
  checker::CellStep lone_survey_on(checker::OperationId id, const model::Action& action,
                                   const Reply& observed, checker::Cell cell, checker::ValueId value);
  void step_of_server(checker::OperationId id, checker::Cells& state);
  void step_of_client(checker::OperationId id, checker::Cells& state);
  void follow_path(checker::OperationId id, checker::Cells& state, model::Choices& choices);
  std::optional<Reply> run_model(checker::OperationId id, checker::Cells& state, model::Choices& choices,
                                 const Reply* observed);
  // Only the whole of a step reaches subscribers, and not its part on one key.
  void begin_step(checker::OperationId id, checker::Cells& state, const Reply* observed,
                  bool is_whole = false);
  void guard_scripts(checker::OperationId id);
  void note_incompleteness(checker::OperationId id, const std::string& reason);

  const CheckInput& input_;
  const Plan& plan_;
  KeyCells cells_{&plan_.cells};
  KeyStatePool key_states_{input_.memory_bytes};
  CellStore store_{plan_, cells_, key_states_, input_.scripts};
  CellBroker broker_{input_.history, input_.folded, plan_, key_states_};
  model::StepEnvironment environment_;
  model::Action buffer_;
  std::string wait_note_;
  WorkMeter work_;
  std::uint32_t prefetched_ = 0;  // An index into the folded steps.
  std::optional<std::string> incompleteness_;
  std::optional<StepTrial> trial_;  // While try_step() runs.
  boost::unordered_flat_map<checker::OperationId, std::vector<KeyProjection>>
      projections_;  // Of recent operations.
  // The attempts of blocking pops that found nothing when they last ran. After the replay, those that waited.
  std::set<checker::OperationId> waited_;
};

}  // namespace redlin
