// A set that starts empty. T needs < and ==.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "redlin/checker.h"
#include "redlin/detail/shortcuts.h"

namespace redlin::checker::models {

template <class T>
struct Set {
  using State = std::set<T>;
  enum class Kind : std::uint8_t { read, add, remove, contains };
  struct Input {
    Kind kind = Kind::read;
    T element{};
    bool operator==(const Input&) const = default;
  };
  // Whether an add or a remove changed the set, whether it contains the element, or all that a read saw.
  using Output = std::variant<bool, State>;

  static Input read() { return {}; }
  static Input add(T element) { return {Kind::add, std::move(element)}; }
  static Input remove(T element) { return {Kind::remove, std::move(element)}; }
  static Input contains(T element) { return {Kind::contains, std::move(element)}; }

  static State initial() { return {}; }

  static Output step(State& members, const Input& input) {
    if (input.kind == Kind::read) return members;
    if (input.kind == Kind::add) return members.insert(input.element).second;
    if (input.kind == Kind::remove) return members.erase(input.element) == 1;
    return members.contains(input.element);
  }

  static Effect effect(const Input& input, const std::optional<Output>& output) {
    const bool changes = (input.kind == Kind::add || input.kind == Kind::remove) && output != Output(false);
    return changes ? Effect::writes : Effect::reads;
  }

  static Verdict shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                          const Options& options) {
    detail::Elements<T> number;
    std::vector<detail::SetCall> numbered;
    for (const auto& [input, output] : calls) {
      auto& call = numbered.emplace_back();
      if (input.kind != Kind::read) call.element = number(input.element);
      if (effect(input, output) == Effect::writes) call.after = input.kind == Kind::add;
      if (!output) continue;
      // A reply of the wrong shape is left to the replay.
      if (const auto* yes = std::get_if<bool>(&*output); yes != nullptr && input.kind != Kind::read) {
        call.before = *yes != (input.kind == Kind::add);
      } else if (yes == nullptr && input.kind == Kind::read) {
        call.members.emplace();
        for (const auto& member : std::get<State>(*output)) call.members->push_back(number(member));
      }
    }
    return detail::search_set(std::move(numbered), number.size(), spans, options);
  }

  static std::string describe_input(const Input& input) {
    if (input.kind == Kind::read) return "read";
    const auto* verb = input.kind == Kind::add      ? "add "
                       : input.kind == Kind::remove ? "remove "
                                                    : "contains ";
    return verb + detail::describe(input.element);
  }
};

}  // namespace redlin::checker::models
