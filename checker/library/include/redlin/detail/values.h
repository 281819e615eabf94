// How a model's values are hashed, sized and described when the model does not say.
#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>

namespace redlin::checker::detail {

template <class T>
concept Stringlike = std::convertible_to<const T&, std::string_view>;
template <class T>
concept Collection = requires(const T& value) { std::begin(value) != std::end(value); };
template <class T>
concept Tuple = requires { std::tuple_size<T>::value; };
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Variant = requires { std::variant_size<T>::value; };

// Visits the members of a standard container, tuple, optional or variant. Other values have none.
template <class T, class Visit>
void for_each_member(const T& value, const Visit& visit) {
  if constexpr (Optional<T>) {
    if (value) visit(*value);
  } else if constexpr (Variant<T>) {
    std::visit(visit, value);
  } else if constexpr (Collection<T>) {
    for (const auto& member : value) visit(member);
  } else if constexpr (Tuple<T>) {
    std::apply([&](const auto&... members) { (visit(members), ...); }, value);
  }
}

// Standard containers claim an == even when their members have none.
template <class T>
constexpr bool comparable() {
  if constexpr (!std::equality_comparable<T>) {
    return false;
  } else if constexpr (Variant<T>) {
    return []<std::size_t... i>(std::index_sequence<i...>) {
      return (comparable<std::variant_alternative_t<i, T>>() && ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (Tuple<T>) {
    return []<std::size_t... i>(std::index_sequence<i...>) {
      return (comparable<std::tuple_element_t<i, T>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (requires { requires !std::same_as<typename T::value_type, T>; }) {
    return comparable<typename T::value_type>();
  } else {
    return true;
  }
}

// Values that it cannot look into all hash alike, which is slow but right.
template <class T>
std::uint64_t hash_of(const T& value) {
  if constexpr (requires { std::hash<T>{}(value); }) {
    return std::hash<T>{}(value);
  } else {
    // Equal hash tables may list their members in different orders.
    constexpr bool unordered = requires { typename T::hasher; };
    std::uint64_t hash = 0;
    for_each_member(value, [&](const auto& member) {
      auto mixed = (hash_of(member) + (unordered ? 0 : hash) + 1) * 0x9E3779B97F4A7C15U;
      mixed ^= mixed >> 32U;
      hash = unordered ? hash + mixed : mixed;
    });
    return hash;
  }
}

// An estimate of the memory that a value owns beyond its own size.
template <class T>
std::uint64_t heap_bytes_of(const T& value) {
  if constexpr (Stringlike<T>) {
    return std::string_view(value).size();
  } else {
    constexpr std::uint64_t node_bytes =
        requires { value[0]; } && !requires { typename T::key_type; } ? 0 : 48;
    std::uint64_t bytes = 0;
    for_each_member(value, [&](const auto& member) {
      bytes += heap_bytes_of(member) + (Collection<T> ? sizeof(member) + node_bytes : 0);
    });
    return bytes;
  }
}

template <class T>
std::string describe(const T& value) {
  if constexpr (Stringlike<T>) {
    return '"' + std::string(value) + '"';
  } else if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::same_as<T, std::monostate>) {
    return "ok";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (Optional<T>) {
    return value ? describe(*value) : "nil";
  } else if constexpr (Variant<T>) {
    return std::visit([](const auto& held) { return describe(held); }, value);
  } else if constexpr (requires(std::ostream& out) { out << value; }) {
    std::ostringstream out;
    out << value;
    return out.str();
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (Collection<T> || Tuple<T>) {
    std::string text;
    for_each_member(value, [&](const auto& member) { text += (text.empty() ? "" : " ") + describe(member); });
    return '[' + text + ']';
  } else {
    return "?";
  }
}

template <class M>
std::string describe_input(const M& model, const typename M::Input& input) {
  if constexpr (requires { model.describe_input(input); }) {
    return model.describe_input(input);
  } else {
    return describe(input);
  }
}

template <class M>
std::string describe_output(const M& model, const typename M::Output& output) {
  if constexpr (requires { model.describe_output(output); }) {
    return model.describe_output(output);
  } else {
    return describe(output);
  }
}

template <class M>
std::string describe_state(const M& model, const typename M::State& state) {
  if constexpr (requires { model.describe_state(state); }) {
    return model.describe_state(state);
  } else {
    return describe(state);
  }
}

}  // namespace redlin::checker::detail
