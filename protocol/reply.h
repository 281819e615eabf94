// A RESP2 reply as a plain value. A Redis error is a reply like any other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace redlin {

struct Reply;

struct Null {
  // A null string and a null array differ on the wire; a history file need not say which it was.
  enum class Shape : std::uint8_t { string, array, unrecorded };
  Shape shape = Shape::string;
  bool operator==(const Null&) const = default;
};
struct Integer {
  std::int64_t value = 0;
  bool operator==(const Integer&) const = default;
};
struct Bulk {
  std::string bytes;
  bool operator==(const Bulk&) const = default;
};
struct Status {
  std::string text;
  bool operator==(const Status&) const = default;
};
struct Error {
  std::string text;
  // The first word, such as WRONGTYPE. The rest differs between servers and versions.
  [[nodiscard]] std::string_view code() const { return std::string_view(text).substr(0, text.find(' ')); }
  bool operator==(const Error&) const = default;
};
using Array = std::vector<Reply>;

struct Reply : std::variant<Null, Integer, Bulk, Status, Error, Array> {
  using variant::variant;

  template <class Kind>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Kind>(*this);
  }
  // Null when the reply is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(this);
  }
};

inline constexpr Null null_string{Null::Shape::string};
inline constexpr Null null_array{Null::Shape::array};

// Equality as a client sees it: errors match by their code, and an unrecorded null matches either null.
[[nodiscard]] bool equivalent(const Reply& left, const Reply& right);

// About the memory that it takes.
[[nodiscard]] std::size_t memory_bytes(const Reply& reply);

}  // namespace redlin
