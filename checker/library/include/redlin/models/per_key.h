// Many independent copies of a model, one for each key. Key needs < and ==.
#pragma once

#include <string>
#include <vector>

#include "redlin/checker.h"

namespace redlin::checker::models {

template <class Key, Model M>
struct PerKey {
  static_assert(!detail::Partitioned<M> && !detail::MultiKey<M>, "the model has keys already");

  using State = typename M::State;
  struct Input {
    Key key;
    typename M::Input input;
    bool operator==(const Input& other) const
      requires(detail::comparable<typename M::Input>())
    {
      return key == other.key && input == other.input;
    }
  };
  using Output = typename M::Output;

  M each{};

  [[nodiscard]] State initial() const { return each.initial(); }
  [[nodiscard]] const Key& partition(const Input& keyed) const { return keyed.key; }

  Output step(State& state, const Input& keyed) const
    requires detail::Deterministic<M>
  {
    return each.step(state, keyed.input);
  }
  [[nodiscard]] auto step(const State& state, const Input& keyed, const std::optional<Output>& output) const
    requires(!detail::Deterministic<M>)
  {
    return each.step(state, keyed.input, output);
  }

  [[nodiscard]] Effect effect(const Input& keyed, const std::optional<Output>& output) const {
    return detail::effect_of(each, keyed.input, output);
  }
  [[nodiscard]] std::uint64_t hash(const State& state) const { return detail::hash_state(each, state); }
  [[nodiscard]] std::uint64_t bytes(const State& state) const { return detail::state_bytes(each, state); }

  [[nodiscard]] Verdict shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                                 const Options& options) const
    requires detail::HasShortcut<M>
  {
    std::vector<Call<typename M::Input, Output>> unkeyed;
    unkeyed.reserve(calls.size());
    for (const auto& call : calls) unkeyed.push_back({call.input.input, call.output});
    return each.shortcut(unkeyed, spans, options);
  }

  [[nodiscard]] std::string describe_input(const Input& keyed) const {
    const auto key = detail::describe(keyed.key);
    return (key.empty() ? "" : key + ": ") + detail::describe_input(each, keyed.input);
  }
  [[nodiscard]] std::string describe_output(const Output& output) const {
    return detail::describe_output(each, output);
  }
  [[nodiscard]] std::string describe_state(const State& state) const {
    return detail::describe_state(each, state);
  }
};

}  // namespace redlin::checker::models
