// A reply, in RESP2 or RESP3, as a plain value. A Redis error is a reply like any other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace redlin {

enum class Protocol : std::uint8_t { resp2 = 2, resp3 = 3 };

struct Reply;

struct Null {
  // RESP2 has two nulls, and RESP3 one of its own. A history file need not say which it was.
  enum class Shape : std::uint8_t { string, array, resp3, unrecorded };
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

// Each type that RESP3 adds is held as the RESP2 value that stands in for it, so code that only wants the
// contents reads both protocols alike.
enum class ReplyType : std::uint8_t {
  plain,
  boolean,     // An Integer, 0 or 1.
  real,        // A Bulk with the digits of a double.
  big_number,  // A Bulk with its digits.
  verbatim,    // A Bulk that starts with its format, such as "txt:".
  map,         // An Array of each key and then its value.
  set,         // An Array.
  push,        // An Array.
  several,     // An Array of replies that come one after another, as SUBSCRIBE gives one for each channel.
  // These two differ in layout between the protocols, so in_protocol() leaves neither.
  pairs,  // An Array, which RESP3 groups into arrays of two.
  keyed,  // Like a map, but RESP2 groups it into arrays of two.
};

struct Reply : std::variant<Null, Integer, Bulk, Status, Error, Array> {
  using variant::variant;
  Reply() = default;
  Reply(ReplyType given, variant contents) : variant(std::move(contents)), type(given) {}

  ReplyType type = ReplyType::plain;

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

bool operator==(const Reply& left, const Reply& right);

inline constexpr Null null_string{Null::Shape::string};
inline constexpr Null null_array{Null::Shape::array};
inline constexpr Null null_resp3{Null::Shape::resp3};

// The reply as a client that speaks this protocol gets it. Doing so twice changes nothing more.
[[nodiscard]] Reply in_protocol(Reply reply, Protocol protocol);

// Equality as a client sees it: errors match by their code, doubles by their value, and an unrecorded null
// matches any null.
[[nodiscard]] bool equivalent(const Reply& left, const Reply& right);

// About the memory that it takes.
[[nodiscard]] std::size_t memory_bytes(const Reply& reply);

}  // namespace redlin
