// Runs a model over one order of operations, in place where it can.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "redlin/detail/erased_model.h"
#include "redlin/detail/steps.h"

namespace redlin::checker::detail {

template <Model M>
class ModelReplay final : public Replay {
 public:
  ModelReplay(const M& model, const History<M>& history, const FootprintTable& footprint_table)
      : model_(model), history_(history), footprint_table_(footprint_table) {}

  bool apply(OperationId id) override {
    const auto& operation = history_[id];
    const auto accesses = footprint_table_.accesses_of(id);
    if constexpr (MultiKey<M>) {
      auto [output, states] = step_keys_of(id);
      auto access = accesses.begin();
      for (auto& [key, state] : states) possible(access++->cell)[0].state = std::move(state);
      return !operation.output || *operation.output == output;
    } else {
      auto& states = possible(accesses[0].cell);
      std::vector<Held> next;
      for (auto& before : states) {
        successors(model_, std::move(before.state), operation, [&](State&& after) {
          const auto same = [&](const Held& held) { return held.state == after; };
          if (std::none_of(next.begin(), next.end(), same)) next.push_back({std::move(after)});
        });
      }
      states = std::move(next);
      return !states.empty();
    }
  }

  std::string describe_state(Cell cell) override {
    std::string text;
    for (const auto& held : possible(cell)) {
      text += (text.empty() ? "" : " or ") + detail::describe_state(model_, held.state);
    }
    return text;
  }

  std::optional<std::string> describe_reply(OperationId id) override {
    if constexpr (MultiKey<M>) {
      return describe_output(model_, step_keys_of(id).first);
    } else if constexpr (Deterministic<M>) {
      State state = possible(footprint_table_.accesses_of(id)[0].cell)[0].state;
      return describe_output(model_, model_.step(state, history_[id].input));
    } else {
      return std::nullopt;
    }
  }

 private:
  using State = typename M::State;
  struct Held {  // Keeps std::vector<bool> out.
    State state;
  };

  std::vector<Held>& possible(Cell cell) {
    auto [entry, fresh] = cells_.try_emplace(cell);
    if (fresh) entry->second.push_back({model_.initial()});
    return entry->second;
  }

  auto step_keys_of(OperationId id) {
    const auto accesses = footprint_table_.accesses_of(id);
    return step_keys(model_, history_[id].input,
                     [&](std::size_t i) { return possible(accesses[i].cell)[0].state; });
  }

  const M& model_;
  const History<M>& history_;
  const FootprintTable& footprint_table_;
  std::unordered_map<Cell, std::vector<Held>> cells_;
};

}  // namespace redlin::checker::detail
