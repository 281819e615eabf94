// A folded history as a Problem: each key is a cell, and each step is one of the reference model.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checker/redis/cell_store.h"
#include "checker/redis/plan.h"
#include "checker/redis/server_profile.h"
#include "checker/redis/key_projections.h"
#include "model/step.h"
#include "protocol/work_meter.h"

namespace redlin {

struct Evidence {
  const History& history;
  const Folded& folded;
  const Dialect& dialect;
  const ServerProfile& profile;
  model::ScriptIndex& scripts;
  std::chrono::steady_clock::time_point give_up_at;
  std::uint64_t memory_bytes = checker::Options().memory_bytes;
  std::uint64_t steps = checker::Options().steps;
};

class RedisProblem final : public checker::Problem {
 public:
  // Both must outlive it.
  RedisProblem(const Evidence& evidence, const Plan& plan);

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
  std::optional<checker::ValueId> value_after(checker::OperationId id, checker::Cell cell) override;
  std::optional<std::string> take_gap() override { return std::exchange(gap_, std::nullopt); }
  [[nodiscard]] std::unique_ptr<Problem> twin() const override {
    return std::make_unique<RedisProblem>(evidence_, plan_);
  }
  bool factor(std::span<const checker::ValueId> values, checker::Factored& result) override {
    return holes_.factor(values, result);
  }

  [[nodiscard]] OperationIndex operation_of(checker::OperationId id) const;
  [[nodiscard]] std::vector<OperationIndex> operations_of(std::span<const checker::OperationId> order) const;
  std::vector<Reply> allowed_replies(const checker::Violation& violation);

 private:
  const Share* share_on(checker::OperationId id, checker::Cell cell);
  void step_of_server(checker::OperationId id, checker::Cells& state);
  void step_of_client(checker::OperationId id, checker::Cells& state);
  void follow_path(checker::OperationId id, checker::Cells& state, model::Choices& choices);
  std::optional<Reply> run_model(checker::OperationId id, checker::Cells& state, model::Choices& choices,
                                 const Reply* observed);
  void begin_step(checker::OperationId id, checker::Cells& state, const Reply* observed);
  void note_gap(checker::OperationId id, const std::string& reason);

  const Evidence& evidence_;
  const Plan& plan_;
  KeyCells cells_{&plan_.cells};
  SlotPool slots_{evidence_.memory_bytes};
  ListHoles holes_{cells_, slots_};
  CellStore store_{plan_, cells_, slots_, holes_, evidence_.scripts};
  model::Situation situation_;
  model::Action buffer_;
  WorkMeter work_;
  std::uint32_t prefetched_ = 0;  // An index into the folded steps.
  std::optional<std::string> gap_;
  boost::unordered_flat_map<checker::OperationId, std::vector<Share>> shares_;  // Of recent operations.
  // Attempts that found nothing when last run, which was in the replay.
  std::set<checker::OperationId> waited_;
};

}  // namespace redlin
