// Free choices of a number, or of its digits.
#include <algorithm>
#include <cmath>

#include "model/context.h"
#include "protocol/text.h"

namespace redlin::model {

std::vector<std::int64_t> Nondeterminism::integers_in_script_reply() const {
  std::vector<std::int64_t> integers;
  for_each_leaf(script_reply_, [&](const Reply& leaf) {
    if (const auto* integer = leaf.as<Integer>()) integers.push_back(integer->value);
    const auto* bulk = leaf.as<Bulk>();
    if (const auto spelt = bulk != nullptr ? parse_integer(bulk->bytes) : std::nullopt)
      integers.push_back(*spelt);
  });
  return integers;
}

std::int64_t Nondeterminism::number_between(std::int64_t least, std::int64_t most, std::string_view what) {
  if (context_.caller != Caller::script || least == most) {
    const auto* seen = observed_ != nullptr ? observed_->as<Integer>() : nullptr;
    return seen != nullptr ? std::clamp(seen->value, least, most) : least;
  }
  if (most - least < context_.environment.script_numbers_max &&
      context_.affords(static_cast<double>(most - least + 1))) {
    return least +
           static_cast<std::int64_t>(context_.choices.pick(static_cast<std::size_t>(most - least + 1)));
  }
  context_.choices.note_sampled("a script reads " + std::string(what).append(roughly_known_number));
  auto sample = integers_in_script_reply();
  std::erase_if(sample, [&](std::int64_t value) { return value <= least || value >= most; });
  sample.insert(sample.end(), {most, least});
  return sample[context_.affords(static_cast<double>(sample.size())) ? context_.choices.pick(sample.size())
                                                                     : 0];
}

std::size_t Nondeterminism::count_between(std::size_t least, std::size_t most) {
  if (observed_ != nullptr || context_.caller == Caller::script) {
    return static_cast<std::size_t>(number_between(static_cast<std::int64_t>(least),
                                                   static_cast<std::int64_t>(most),
                                                   "a count of fields that may have expired"));
  }
  const std::size_t way = context_.choices.pick(std::min<std::size_t>(most - least + 1, 3));
  return way == 2 ? most : least + way;
}

bool Nondeterminism::flag_at(std::size_t index) const {
  const auto* seen = observed_ != nullptr ? observed_->as<Array>() : nullptr;
  return seen != nullptr && index < seen->size() && equivalent((*seen)[index], Integer{1});
}

Array Nondeterminism::time_in(TimeWindow unix_ms) const {
  if (const auto us = context_.environment.clock_reading_us)
    return {Bulk{std::to_string(*us / 1'000'000)}, Bulk{std::to_string(*us % 1'000'000)}};
  std::int64_t seconds = unix_ms.earliest_ms / 1000;
  std::int64_t microseconds = unix_ms.earliest_ms % 1000 * 1000;
  // A script that returns the time shows what it was.
  const auto shown = integers_in_script_reply();
  const auto found = std::ranges::find_if(
      shown, [&](std::int64_t value) { return value >= seconds && value <= unix_ms.latest_ms / 1000; });
  if (found != shown.end()) seconds = *found;
  if (found != shown.end() && found + 1 != shown.end())
    microseconds = std::clamp<std::int64_t>(found[1], 0, 999'999);
  return {Bulk{std::to_string(seconds)}, Bulk{std::to_string(microseconds)}};
}

std::string Nondeterminism::digits_of(long double value, long double rounding) const {
  std::string text = format_long_double(value);
  const Bulk* seen = nearest_reply() != nullptr ? nearest_reply()->as<Bulk>() : nullptr;
  constexpr std::size_t exact_digits = 18;
  if (seen == nullptr || std::max(text.size(), seen->bytes.size()) <= exact_digits) return text;
  const auto shown = parse_long_double(seen->bytes);
  return shown && std::abs(*shown - value) <= rounding ? seen->bytes : text;
}

const Nondeterminism::Zeros& Nondeterminism::zeros() {
  if (zeros_.reply == nearest_reply()) return zeros_;
  zeros_ = {.reply = nearest_reply()};
  std::string_view before;
  for_each_leaf(zeros_.reply, [&](const Reply& leaf) {
    const std::string_view text = leaf.is<Bulk>() ? leaf.as<Bulk>()->bytes : std::string_view();
    if (text == "-0") zeros_.before_negative.insert(before);
    if (text == "0") zeros_.before_positive.push_back(before);
    before = text;
  });
  if (!zeros_.before_negative.empty()) std::ranges::sort(zeros_.before_positive);
  return zeros_;
}

// Its sign is whichever the reply shows.
Bulk Nondeterminism::zero(std::optional<std::string_view> member) {
  const bool is_scripted = context_.caller == Caller::script;
  const Zeros& seen = zeros();
  if (seen.before_negative.empty()) {
    // A script may act on the sign without returning it.
    if (is_scripted && context_.environment.zero_may_be_negative)
      return Bulk{context_.holds(Tristate::either, &zeros_) ? "0" : "-0"};
    return Bulk{"0"};
  }
  const bool negative = member && seen.before_negative.contains(*member);
  const bool sign_is_clear = member && negative != std::ranges::binary_search(seen.before_positive, *member);
  // A script may have moved the scores away from their members.
  constexpr std::size_t few = 4;
  const bool are_few = seen.before_negative.size() + seen.before_positive.size() <= few;
  if ((!sign_is_clear || (is_scripted && are_few)) && context_.affords(2))
    return Bulk{context_.choices.pick(2) == 0 ? "0" : "-0"};
  if (!sign_is_clear || is_scripted) context_.choices.note_sampled("many scores may each be 0 or -0");
  return Bulk{negative || !member ? "-0" : "0"};
}

Reply Nondeterminism::score(double value, std::optional<std::string_view> member) {
  if (value == 0) return {ReplyType::real, zero(member)};
  std::string shortest = format_double(value, true);
  if (context_.dialect.shortest_doubles == Tristate::yes) return {ReplyType::real, Bulk{std::move(shortest)}};
  std::string longest = format_double(value, false);
  const bool is_shortest = shortest == longest || context_.holds(context_.dialect.shortest_doubles);
  return {ReplyType::real, Bulk{is_shortest ? shortest : longest}};
}

}  // namespace redlin::model
