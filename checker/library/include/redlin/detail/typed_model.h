// The ErasedModel of one model and one history, which must both outlive it.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <vector>

#include "redlin/detail/model_problem.h"
#include "redlin/detail/model_replay.h"

namespace redlin::checker::detail {

template <class M>
using Calls = std::span<const Call<typename M::Input, typename M::Output>>;
template <class M>
concept HasShortcut = requires(const M& model, Calls<M> calls, std::span<const Span> spans) {
  model.shortcut(calls, spans, Options{});
};

template <Model M>
class TypedModel final : public ErasedModel {
 public:
  TypedModel(const M& model, const History<M>& history) : model_(model), history_(history) {
    OperationId id = 0;
    for (const auto& operation : history) {
      const bool lost = operation.lost || operation.end == never;
      if (operation.end < operation.call) refuse(id, "returns before its call");
      if (lost && operation.output) refuse(id, "has an output, so it needs an end and cannot be lost");
      const auto effect = effect_of(model, operation.input, operation.output);
      if constexpr (MultiKey<M>) {
        std::set<Key> keys;
        for (const auto& key : model.keys(operation.input)) keys.insert(key);
        for (const auto& key : keys) footprint_table_.add_access(cell_of(key), effect);
      } else {
        footprint_table_.add_access(cell_of(key_of(model, operation.input)), effect);
      }
      footprint_table_.add_operation(id++, {operation.call, operation.end, 0, lost});
    }
  }

  [[nodiscard]] const FootprintTable& footprint_table() const override { return footprint_table_; }
  [[nodiscard]] std::optional<std::int64_t> client(OperationId id) const override {
    return history_[id].client;
  }

  [[nodiscard]] bool alike(OperationId left, OperationId right) const override {
    [[maybe_unused]] const auto& one = history_[left];
    [[maybe_unused]] const auto& other = history_[right];
    if constexpr (!comparable<typename M::Input>()) {
      return false;
    } else if constexpr (comparable<typename M::Output>()) {
      return one.input == other.input && one.output == other.output;
    } else {
      return one.input == other.input && !one.output && !other.output;
    }
  }

  [[nodiscard]] std::unique_ptr<Problem> problem(const FootprintTable& part) const override {
    return std::make_unique<ModelProblem<M>>(model_, history_, part);
  }

  [[nodiscard]] std::optional<Verdict> shortcut([[maybe_unused]] const FootprintTable& part,
                                                [[maybe_unused]] const Options& options) const override {
    if constexpr (HasShortcut<M>) {
      std::vector<Call<typename M::Input, typename M::Output>> calls;
      calls.reserve(part.operations.size());
      for (const auto id : part.operations) calls.push_back({history_[id].input, history_[id].output});
      return model_.shortcut(calls, part.spans, options);
    } else {
      return std::nullopt;
    }
  }

  [[nodiscard]] std::unique_ptr<Replay> replay() const override {
    return std::make_unique<ModelReplay<M>>(model_, history_, footprint_table_);
  }

  [[nodiscard]] std::string describe_input(OperationId id) const override {
    return detail::describe_input(model_, history_[id].input);
  }
  [[nodiscard]] std::optional<std::string> describe_output(OperationId id) const override {
    if (!history_[id].output) return std::nullopt;
    return detail::describe_output(model_, *history_[id].output);
  }
  [[nodiscard]] std::string describe_key(Cell cell) const override {
    return Partitioned<M> || MultiKey<M> ? describe(*keys_[cell]) : "";
  }

 private:
  using Key = KeyOf<M>;

  [[noreturn]] static void refuse(OperationId id, const char* fault) {
    throw std::invalid_argument("operation " + std::to_string(id) + " " + fault);
  }

  Cell cell_of(const Key& key) {
    const auto [entry, fresh] = cells_.try_emplace(key, static_cast<Cell>(keys_.size()));
    if (fresh) keys_.push_back(&entry->first);
    return entry->second;
  }

  const M& model_;
  const History<M>& history_;
  FootprintTable footprint_table_;
  std::map<Key, Cell> cells_;
  std::vector<const Key*> keys_;
};

}  // namespace redlin::checker::detail
