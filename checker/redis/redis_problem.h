// A folded history as a Problem: each key is a cell, and each step is one of the reference model.
#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "checker/redis/cell_store.h"
#include "checker/redis/plan.h"
#include "checker/redis/shares.h"
#include "model/step.h"

namespace redlin {

// All of it must outlive the problem.
struct Evidence {
  const History& history;
  const Folded& folded;
  const Dialect& dialect;
  model::ScriptIndex& scripts;
  std::chrono::steady_clock::time_point give_up_at;
};

class RedisProblem final : public checker::Problem {
 public:
  RedisProblem(const Evidence& evidence, Scripts assumption);

  [[nodiscard]] std::span<const checker::Span> spans() const override { return plan_.spans; }
  [[nodiscard]] checker::Footprint footprint(checker::OperationId id) const override {
    return plan_.footprint(id);
  }
  void step(checker::OperationId id, checker::Cells& state) override;
  [[nodiscard]] std::size_t value_count() const override { return slots_.weight(); }
  [[nodiscard]] std::uint64_t value_bytes() const override { return slots_.bytes(); }
  void keep_only(std::span<const checker::ValueId> live) override {
    slots_.keep_only(live);
    shares_.clear();
  }
  checker::CellStep step_on(checker::OperationId id, checker::Cell cell, checker::ValueId value) override;
  bool factor(std::span<const checker::ValueId> values, checker::Factored& result) override {
    return holes_.factor(values, result);
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }
  // Set when some step had ways that were not tried, so that finding no order proves nothing.
  [[nodiscard]] const std::optional<Unjudged>& gap() const { return gap_; }

  [[nodiscard]] OperationIndex operation_of(checker::OperationId id) const;
  [[nodiscard]] std::vector<OperationIndex> operations_of(std::span<const checker::OperationId> order) const;
  std::vector<Reply> allowed_replies(const checker::Violation& violation);

 private:
  bool step_on_scrambled_key(checker::OperationId id, checker::Cells& state);
  void step_of_server(checker::OperationId id, checker::Cells& state);
  void step_of_client(checker::OperationId id, checker::Cells& state);
  void follow_path(checker::OperationId id, checker::Cells& state, model::Choices& choices);
  std::optional<Reply> run_model(checker::OperationId id, checker::Cells& state, model::Choices& choices,
                                 const Reply* observed);
  void begin_step(checker::OperationId id, checker::Cells& state, const Reply* observed);
  void note_gap(checker::OperationId id, const std::string& reason);

  Evidence evidence_;
  KeyCells cells_;
  SlotPool slots_;
  ListHoles holes_{cells_, slots_};
  Plan plan_;
  CellStore store_{plan_, cells_, slots_, holes_, evidence_.scripts};
  model::Situation situation_;
  model::Action buffer_;
  std::optional<Unjudged> gap_;
  std::unordered_map<checker::OperationId, std::vector<Share>> shares_;  // Of recent operations.
  std::set<checker::OperationId>
      waited_;  // Attempts that found nothing when last run, which was in the replay.
};

}  // namespace redlin
