// The points at which Redis is free. Each function follows the observed reply if that is allowed, and
// otherwise gives something that is. Where there is no reply to follow and the outcome matters, as inside a
// script, it goes through Choices: all the ways if they are few, or else a sample, noted as such.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "model/context.h"

namespace redlin::model {

// Things to draw from, numbered from 0.
struct Pool {
  std::size_t size = 0;
  std::function<std::optional<std::size_t>(std::string_view name)> index_of;
};

template <class Item>
Pool pool_of(const Dictionary<Item>& items) {
  return {items.size(), [&items](std::string_view name) { return items.index_of(name); }};
}

struct Draw {
  std::size_t count = 1;  // At most the pool's size, unless there may be repeats.
  bool repeats = false;
  bool removes = false;   // What is drawn leaves the key, so the choice matters even if the reply is lost.
  std::size_t width = 1;  // How many elements of the reply each one takes. Its name is the first.
};

// Whether each order of a reply that nobody observed is a way of its own: for a script, and for a client
// whose every way is being visited. Otherwise the server keeps to one order, which is as allowed as any.
bool order_matters(const Context& context);

// In the order of the reply.
std::vector<std::size_t> draw(Context& context, const Pool& pool, const Draw& wanted);

// The rows of `width` elements, in any order. Each starts with a bulk string.
Reply in_any_order(Context& context, Array rows, std::size_t width = 1);

// The first error anywhere in the reply that passes the test, or null. The reply may be null.
const Error* find_error(const Reply* reply, const std::function<bool(const Error&)>& test);

// Whether the running command failed with an error that holds this phrase, for a failure that depends on an
// unknown setting. If a script's reply has such an error, any of its calls may have been the one.
bool failed_with(Context& context, std::string_view phrase);

// Any number from `least` to `most`. `what` completes "a script reads ...".
std::int64_t any_between(Context& context, std::int64_t least, std::int64_t most, std::string_view what);

// The integers, and the strings that spell one, anywhere in the reply of the running script.
std::vector<std::int64_t> integers_in_script_reply(const Context& context);

// A score. Its digits depend on the dialect, and the sign of a zero on how the server stores the key.
// `member` is its name, if that stands just before it in the reply.
Reply score_reply(Context& context, double score, std::optional<std::string_view> member = {});

}  // namespace redlin::model
