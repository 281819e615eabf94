// Sorted sets: the commands on single members.
#include <cmath>

#include <boost/container/small_vector.hpp>

#include "impl/commands/call.h"
#include "impl/commands/collections.h"
#include "impl/store/sorted_set.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

struct ZaddFlags {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
  bool count_updates = false;
  bool increment = false;
  std::size_t first_score = 2;

  [[nodiscard]] bool allow(std::optional<double> before, double after) const {
    if (!before) return !xx;
    return !nx && (!gt || after > *before) && (!lt || after < *before);
  }
};

std::optional<ZaddFlags> add_options(const HandlerCall& call, bool increment) {
  ZaddFlags options{.increment = increment};
  for (std::size_t& i = options.first_score; i < call.args.size(); ++i) {
    if (call.is(i, "NX")) {
      options.nx = true;
    } else if (call.is(i, "XX")) {
      options.xx = true;
    } else if (call.is(i, "GT")) {
      options.gt = true;
    } else if (call.is(i, "LT")) {
      options.lt = true;
    } else if (call.is(i, "CH")) {
      options.count_updates = true;
    } else if (call.is(i, "INCR")) {
      options.increment = true;
    } else {
      break;
    }
  }
  const std::size_t rest = call.args.size() - options.first_score;
  if (rest == 0 || rest % 2 != 0) return call.fail(errors::syntax);
  if (options.nx && options.xx) return call.fail("ERR XX and NX options at the same time are not compatible");
  if ((options.gt && options.lt) || (options.nx && (options.gt || options.lt))) {
    return call.fail("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (options.increment && rest > 2)
    return call.fail("ERR INCR option supports a single increment-element pair");
  return options;
}

std::optional<double> score_of(const KeyHandle& key, std::string_view name) {
  const Entry* member = key.exists() ? key.as<RankedSet>()->find(name) : nullptr;
  return member != nullptr ? std::optional(RankedSet::score(*member)) : std::nullopt;
}

void increment_score(const HandlerCall& call, KeyHandle& key, const ZaddFlags& options, double delta) {
  const std::string_view member = call.args.back();
  const auto before = score_of(key, member);
  const double after = before ? *before + delta : delta;
  if (std::isnan(after) && !options.nx) return call.out.error("ERR resulting score is not a number (NaN)");
  if (!options.allow(before, after)) return call.out.null();
  if (before != after) key.ensure<RankedSet>().set(member, after);
  key.changed_if(before != after);
  call.out.score(after);
}

template <bool increment>
void zadd(const HandlerCall& call) {
  const auto options = add_options(call, increment);
  if (!options) return;
  const Args pairs = call.args.subspan(options->first_score);
  boost::container::small_vector<double, 8> scores;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const auto score = parse_double(pairs[i]);
    if (!score) return call.out.error(errors::not_float);
    scores.push_back(*score);
  }
  auto key = call.open(1, Kind::sorted_set);
  if (!key) return;
  if (options->increment) return increment_score(call, *key, *options, scores.front());
  std::size_t added = 0;
  std::size_t updated = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const std::string_view member = pairs[(2 * i) + 1];
    const auto before = score_of(*key, member);
    if (before == scores[i] || !options->allow(before, scores[i])) continue;
    key->ensure<RankedSet>().set(member, scores[i]);
    ++(before ? updated : added);
  }
  key->changed_if(added + updated > 0);
  call.out.count(options->count_updates ? added + updated : added);
}

void answer_score(Output& out, const Entry* member) {
  member != nullptr ? out.score(RankedSet::score(*member)) : out.null();
}

template <bool reverse>
void zrank(const HandlerCall& call) {
  if (call.args.size() > 4) return call.fail_arity();
  const bool with_score = call.args.size() == 4;
  if (with_score && !call.is(3, "WITHSCORE")) return call.out.error(errors::syntax);
  const auto key = call.open(1, Kind::sorted_set);
  if (!key) return;
  const auto* members = key->as<RankedSet>();
  const Entry* member = members != nullptr ? members->find(call.args[2]) : nullptr;
  if (member == nullptr) return with_score ? call.out.null_array() : call.out.null();
  if (with_score) call.out.array(2);
  const std::size_t rank = members->rank(*member);
  call.out.count(reverse ? members->size() - 1 - rank : rank);
  if (with_score) call.out.score(RankedSet::score(*member));
}

}  // namespace

Bindings sorted_set_commands() {
  return {
      {"ZADD", zadd<false>},
      {"ZINCRBY", zadd<true>},
      {"ZREM", remove_elements<RankedSet, Kind::sorted_set>},
      {"ZCARD", count_elements<Kind::sorted_set>},
      {"ZSCORE", look_up_elements<Kind::sorted_set, answer_score>},
      {"ZMSCORE", look_up_elements<Kind::sorted_set, answer_score>},
      {"ZRANK", zrank<false>},
      {"ZREVRANK", zrank<true>},
  };
}

}  // namespace redlin::impl
