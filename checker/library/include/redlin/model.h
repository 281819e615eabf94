// What the checker asks of a model: a sequential specification of one object.
//
//   struct Counter {
//     using State = int;   // Copyable, with ==.
//     using Input = int;
//     using Output = int;  // With ==, for this form of step.
//     State initial() const { return 0; }
//     Output step(State& count, const Input& amount) const { return count += amount; }
//   };
//
// Where several replies or states are allowed, step judges the recorded reply instead, which is absent when
// any will do. It returns every state that may follow, as a std::optional or any range:
//
//   std::vector<State> step(const State&, const Input&, const std::optional<Output>&) const;
//
// Optional members, none of which changes a verdict when it tells the truth:
//
//   Key partition(const Input&)     Each key, which needs <, has a State of its own.
//   Range<Key> keys(const Input&)   The same, for operations on several keys at once. Then step is
//                                   Output step(std::map<Key, State>&, const Input&), over just those keys.
//   Effect effect(const Input&, const std::optional<Output>&)
//   std::uint64_t hash(const State&), bytes(const State&)
//                                   For a State that is neither hashable nor made of standard containers.
//   std::string describe_input(const Input&), describe_output(const Output&), describe_state(const State&)
//   Verdict shortcut(std::span<const Call<Input, Output>>, std::span<const Span>, const Options&)
//                                   A faster judge of the operations on one key, which come in call order.
//                                   The order in its verdict is replayed through step. If that fails, or it
//                                   is undecided, the usual search alone decides. A violation needs an order
//                                   of all that returned before its culprit, and is then believed.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

namespace redlin::checker {

template <class M>
concept Model = std::copyable<typename M::State> && std::equality_comparable<typename M::State> &&
                requires(const M& model) {
                  typename M::Input;
                  typename M::Output;
                  { model.initial() } -> std::convertible_to<typename M::State>;
                };

// What an operation does to its state, in every state in which its reply fits.
enum class Effect : std::uint8_t {
  writes,      // Anything.
  reads,       // It changes nothing.
  overwrites,  // Neither its reply nor the new state depends on the old one.
  commutes,    // It always fits, and any two such operations give the same state in either order.
};

// One operation, as a shortcut sees it.
template <class Input, class Output>
struct Call {
  const Input& input;
  const std::optional<Output>& output;
};

}  // namespace redlin::checker
