// Calls a model's step in whichever form it has, and supplies what its optional members would say.
#pragma once

#include <map>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <variant>

#include "redlin/detail/values.h"
#include "redlin/history.h"
#include "redlin/model.h"

namespace redlin::checker::detail {

template <class M>
using OperationOf = typename History<M>::value_type;

template <class M>
concept Partitioned = requires(const M& model, const typename M::Input& input) { model.partition(input); };
template <class M>
concept MultiKey = requires(const M& model, const typename M::Input& input) { model.keys(input); };
template <class M>
concept Deterministic = requires(const M& model, typename M::State& state, const typename M::Input& input) {
  model.step(state, input);
};

template <class M>
auto key_of(const M& model, const typename M::Input& input) {
  if constexpr (MultiKey<M>) {
    return *std::begin(model.keys(input));
  } else if constexpr (Partitioned<M>) {
    return model.partition(input);
  } else {
    return std::monostate{};
  }
}
template <class M>
using KeyOf = decltype(key_of(std::declval<M>(), std::declval<typename M::Input>()));

template <class M>
Effect effect_of(const M& model, const typename M::Input& input,
                 const std::optional<typename M::Output>& output) {
  if constexpr (requires { model.effect(input, output); }) {
    return model.effect(input, output);
  } else {
    return Effect::writes;
  }
}

template <class M>
std::uint64_t hash_state(const M& model, const typename M::State& state) {
  if constexpr (requires { model.hash(state); }) {
    return model.hash(state);
  } else {
    return hash_of(state);
  }
}

template <class M>
std::uint64_t state_bytes(const M& model, const typename M::State& state) {
  if constexpr (requires { model.bytes(state); }) {
    return model.bytes(state);
  } else {
    return heap_bytes_of(state);
  }
}

// Passes each state that may follow to `emit`. For a model of one key at a time.
template <class M, class State, class Emit>
void successors(const M& model, State&& state, const OperationOf<M>& operation, const Emit& emit) {
  if constexpr (Deterministic<M>) {
    typename M::State next = std::forward<State>(state);
    const typename M::Output output = model.step(next, operation.input);
    if (!operation.output || *operation.output == output) emit(std::move(next));
  } else {
    auto states = model.step(std::as_const(state), operation.input, operation.output);
    if constexpr (Optional<decltype(states)>) {
      if (states) emit(std::move(*states));
    } else {
      for (auto&& next : states) emit(typename M::State(next));
    }
  }
}

// Steps a model of several keys, and gives the reply and the keys' new states. `load(i)` gives the old state
// of the operation's i-th key.
template <class M, class Load>
auto step_keys(const M& model, const typename M::Input& input, const Load& load) {
  std::map<KeyOf<M>, typename M::State> states;
  for (const auto& key : model.keys(input)) states.emplace(key, model.initial());
  std::size_t count = 0;
  for (auto& [key, state] : states) state = load(count++);
  typename M::Output output = model.step(states, input);
  bool declared = states.size() == count;
  for (const auto& key : model.keys(input)) declared = declared && states.contains(key);
  if (!declared) throw std::logic_error("the model's step must use just the keys that its keys() names");
  return std::pair(std::move(output), std::move(states));
}

}  // namespace redlin::checker::detail
