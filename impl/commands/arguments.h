// Readings of arguments that several families of commands share.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "impl/commands/call.h"
#include "impl/store/ranks.h"

namespace redlin::impl {

// Two indexes, both included, where a negative one counts from the end.
struct IndexRange {
  std::int64_t first = 0;
  std::int64_t last = -1;

  // As lists and sorted sets read it.
  [[nodiscard]] Ranks among(std::size_t size) const;
  // As strings read it: an end before the start of the string still takes its first byte.
  [[nodiscard]] Ranks in_string(std::size_t size) const;
  [[nodiscard]] bool backwards_from_end() const { return last < first && first < 0; }
};

std::optional<IndexRange> index_range(const HandlerCall& call, std::size_t index);

// The bound of a range of scores, which is laxer than a score: it may be empty, or begin with spaces.
// Never NaN.
std::optional<double> parse_lax_double(std::string_view text);

bool is_client_name(std::string_view name);

// True if the arguments from `index` on are nothing, SYNC or ASYNC.
bool has_flush_mode(const HandlerCall& call, std::size_t index);

// The Unix time in milliseconds that an argument means.
std::optional<std::int64_t> deadline_argument(const HandlerCall& call, std::size_t index, TimeUnit unit,
                                              std::int64_t min, std::int64_t unix_ms_max = integer_max);

// The conditions of EXPIRE and HEXPIRE.
struct ExpireFlags {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  bool add(std::string_view word);  // False if it names none.
  [[nodiscard]] int count() const { return (nx ? 1 : 0) + (xx ? 1 : 0) + (gt ? 1 : 0) + (lt ? 1 : 0); }
  // No deadline counts as an infinitely late one.
  [[nodiscard]] bool allow(std::optional<std::int64_t> present_ms, std::int64_t wanted_ms) const {
    if (!present_ms) return !xx && !gt;
    return !nx && (!gt || wanted_ms > *present_ms) && (!lt || wanted_ms < *present_ms);
  }
};

// INCRBY and HINCRBY, and their float forms: the sum, if `stored` is a number and the sum is one too.
std::optional<std::int64_t> add_integer(const HandlerCall& call, std::string_view stored, std::int64_t delta,
                                        std::string_view not_a_number);
std::optional<std::string> add_float(const HandlerCall& call, std::string_view stored, long double delta,
                                     std::string_view not_a_number);

// An integer's digits, without an allocation.
class Digits {
 public:
  explicit Digits(std::int64_t value) : end_(std::to_chars(text_.begin(), text_.end(), value).ptr) {}
  Digits(const Digits&) = delete;
  Digits& operator=(const Digits&) = delete;
  [[nodiscard]] std::string_view view() const { return {text_.data(), end_}; }

 private:
  std::array<char, 20> text_{};
  const char* end_;
};

}  // namespace redlin::impl
