// Presents one part of a history, with its model, to the searches.
#pragma once

#include <stdexcept>
#include <utility>

#include "redlin/detail/erased_model.h"
#include "redlin/detail/steps.h"
#include "redlin/value_pool.h"

namespace redlin::checker::detail {

template <Model M>
class ModelProblem final : public Problem {
 public:
  ModelProblem(const M& model, const History<M>& history, const FootprintTable& part)
      : model_(model), history_(history), part_(part), states_(model.initial(), Hash{&model}) {}

  [[nodiscard]] std::span<const Span> spans() const override { return part_.spans; }
  [[nodiscard]] Footprint footprint(OperationId id) const override { return part_.footprint(id); }

  void step(OperationId id, Cells& cells) override {
    const auto& operation = history_[part_.operations[id]];
    const auto accesses = part_.accesses_of(id);
    if constexpr (MultiKey<M>) {
      auto [output, states] = step_keys(model_, operation.input,
                                        [&](std::size_t i) { return states_[cells.read(accesses[i].cell)]; });
      if (operation.output && !(*operation.output == output)) return;
      auto access = accesses.begin();
      for (auto& [key, state] : states) store(*access++, std::move(state), cells);
      cells.accept();
    } else {
      successors(model_, states_[cells.read(accesses[0].cell)], operation, [&](State&& state) {
        store(accesses[0], std::move(state), cells);
        cells.accept();
      });
    }
  }

  [[nodiscard]] std::size_t value_count() const override { return states_.size(); }
  [[nodiscard]] std::uint64_t value_bytes() const override {
    return heap_bytes_ + states_.size() * (sizeof(State) + 32);
  }
  void keep_only(std::span<const ValueId> live) override {
    const auto average_bytes = heap_bytes_ / states_.size();
    states_.keep_only(live);
    heap_bytes_ = average_bytes * states_.size();
  }

 private:
  using State = typename M::State;
  struct Hash {
    const M* model;
    std::uint64_t operator()(const State& state) const { return hash_state(*model, state); }
  };

  void store(const Access& access, State&& state, Cells& cells) {
    if (access.changes == 0) {
      if (state == states_[cells.read(access.cell)]) return;
      throw std::logic_error("the model's step changed the state, but its effect() is Effect::reads");
    }
    const auto count = states_.size();
    const auto value = states_.intern(std::move(state));
    if (states_.size() > count) heap_bytes_ += state_bytes(model_, states_[value]);
    cells.write(access.cell, value);
  }

  const M& model_;
  const History<M>& history_;
  const FootprintTable& part_;
  ValuePool<State, Hash> states_;
  std::uint64_t heap_bytes_ = 0;
};

}  // namespace redlin::checker::detail
