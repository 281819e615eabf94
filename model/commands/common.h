// What the commands of several families share: reading arguments, and building replies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/commands/commands.h"
#include "protocol/text.h"

namespace redlin::model {

// Walks over a command's options.
class OptionReader {
 public:
  OptionReader(Args args, std::size_t first) : rest_(args.subspan(first)) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] Args rest() const { return rest_; }
  // Steps over `word` if it is next and at least `values` arguments follow it.
  bool take(std::string_view word, std::size_t values = 0) {
    if (rest_.size() <= values || !is_word(rest_[0], word)) return false;
    next();
    return true;
  }
  // Steps over the next word if it is one of these, and sets its flag.
  bool take_flag(std::initializer_list<std::pair<std::string_view, bool*>> flags) {
    return std::ranges::any_of(flags,
                               [&](const auto& flag) { return take(flag.first) && (*flag.second = true); });
  }
  std::string_view next() { return std::exchange(rest_, rest_.subspan(1))[0]; }

 private:
  Args rest_;
};

inline Reply bulk(std::string_view bytes) { return Bulk{std::string(bytes)}; }
inline Reply count_reply(std::size_t count) { return Integer{static_cast<std::int64_t>(count)}; }
inline Reply flag_reply(bool flag) { return Integer{flag ? 1 : 0}; }
// A test for Nondeterminism::any_reply().
inline auto like(Reply model) {
  return [model = std::move(model)](const Reply& reply) { return equivalent(reply, model); };
}
Array bulks(std::vector<std::string> strings);
// Whether no part of it has one of the types that RESP3 adds.
bool is_untyped(const Reply& reply);
Reply scored_rows(Context& context, const std::vector<Scored>& members, bool with_scores);

std::optional<std::int64_t> checked_add(std::int64_t left, std::int64_t right);
std::optional<std::size_t> parse_count(std::string_view text, std::size_t least = 0);
std::optional<double> parse_score(Context& context, std::string_view text);
// As strtod reads it, unlike a score: blanks may lead, an empty text is 0, and overflow is infinite.
std::optional<double> parse_loose_double(Context& context, std::string_view text);

// Nothing, SYNC or ASYNC.
inline bool is_flush_mode(Args rest) {
  return rest.empty() || (rest.size() == 1 && (is_word(rest[0], "SYNC") || is_word(rest[0], "ASYNC")));
}

// The text of a number that was worked out from others no larger than `magnitude`.
std::string float_text(const Context& context, long double value, long double magnitude);
// The text of the sum of INCRBYFLOAT or HINCRBYFLOAT, or none if that is not finite.
std::optional<std::string> float_sum(const Context& context, long double before, long double delta);

// Whether this size is past the server's proto-max-bulk-len. `phrase` is in the error that says so.
bool exceeds_string_limit(Context& context, std::uint64_t bytes, std::string_view phrase);

// Adds zeros until the string has at least this size. Throws Unjudgeable if the model builds none so long.
void grow_to(Context& context, String& string, std::uint64_t bytes);

// What a STORE form does with its result, which has `size` items.
Reply store_and_count(Context& context, std::string_view name, Value result, std::size_t size);

// From `begin` up to but not including `end`.
struct IndexSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
  [[nodiscard]] std::size_t size() const { return end - begin; }
};
// The items from `start` to `stop`, where negative indexes count from the end.
IndexSpan index_span(std::int64_t start, std::int64_t stop, std::size_t size);
// The same for bytes and bits, where a `stop` before the beginning means the first one.
IndexSpan byte_span(std::int64_t start, std::int64_t stop, std::size_t size);

// STRLEN, LLEN, SCARD and ZCARD.
template <class Type>
Reply size_of(Context& context, Args args) {
  const auto found = context.keys.find<Type>(args[1]);
  return found.wrong_type ? errors::wrong_type : count_reply(found->size());
}

// SREM and ZREM, which trip WATCH only if they remove something.
template <class Type>
Reply remove_named(Context& context, Args args) {
  const auto found = context.keys.find<Type>(args[1]);
  if (found.wrong_type) return errors::wrong_type;
  Type items = *found;
  std::size_t removed = 0;
  for (const std::string_view name : args.subspan(2)) removed += items.erase(name) ? 1 : 0;
  if (removed > 0) context.keys.update(args[1], std::move(items));
  return count_reply(removed);
}

// The arguments of LMPOP and ZMPOP, from the count of keys on.
struct MultiPop {
  Args keys;
  bool from_front = false;
  std::size_t count = 1;
};
std::optional<MultiPop> parse_multi_pop(Args args, std::string_view front, std::string_view back);

// The key that a pop over several takes from. It may hold another type. None when all are missing.
template <class Type>
std::optional<std::string_view> key_to_pop(Context& context, Args names) {
  if (context.caller == Caller::woken_client) {
    std::vector<std::string_view> ready;
    const bool timed_out = context.choose.times_out();
    for (const std::string_view name : names) {
      if (context.keys.find<Type>(name).exists && !(timed_out && context.keys.key_state(name).wakes_nobody))
        ready.push_back(name);
    }
    if (ready.empty()) return std::nullopt;
    if (names.size() == 1 || !context.holds(context.dialect.wakes_in_key_order)) {
      return ready[context.choices.pick(ready.size())];
    }
  }
  for (const std::string_view name : names) {
    if (context.keys.exists(name)) return name;
  }
  return std::nullopt;
}

}  // namespace redlin::model
