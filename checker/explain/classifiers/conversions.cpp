// A reply with the right contents in the wrong types, or a value that changed on its way through Lua.
#include <limits>

#include <boost/algorithm/string/replace.hpp>

#include "checker/explain/classifiers/classifiers.h"
#include "checker/explain/reply_forms.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

// The innermost parts in which two replies first differ.
std::pair<const Reply*, const Reply*> first_difference(const Reply& got, const Reply& right) {
  const Array* ours = got.as<Array>();
  const Array* theirs = right.as<Array>();
  if (ours == nullptr || theirs == nullptr) return {&got, &right};
  const auto [own, other] = std::ranges::mismatch(*ours, *theirs, equivalent);
  return own == ours->end() || other == theirs->end() ? std::pair(&got, &right)
                                                      : first_difference(*own, *other);
}

// Whether `got` is what a careless conversion leaves of `right`: a string cut at a byte that is not
// printable, or a number that lost its upper bits, its sign or its fraction.
bool is_damaged_copy(const Reply& got, const Reply& right) {
  if (got.is<Bulk>() && right.is<Bulk>()) {
    const std::string& ours = got.as<Bulk>()->bytes;
    const std::string& theirs = right.as<Bulk>()->bytes;
    if (theirs.size() > ours.size() && theirs.starts_with(ours))
      return theirs[ours.size()] < ' ' || theirs[ours.size()] > '~' ||
             (theirs[ours.size()] == '.' && parse_double(theirs));
  }
  const auto number_in = [](const Reply& reply) -> std::optional<std::int64_t> {
    if (reply.is<Integer>()) return reply.as<Integer>()->value;
    return reply.is<Bulk>() ? parse_integer(reply.as<Bulk>()->bytes) : std::nullopt;
  };
  const auto ours = number_in(got);
  const auto theirs = number_in(right);
  if (!ours || !theirs || *ours == *theirs) return false;
  const bool is_wide = *theirs > std::numeric_limits<std::int32_t>::max() ||
                       *theirs < std::numeric_limits<std::int32_t>::min();
  const bool was_narrowed =
      *ours <= std::numeric_limits<std::uint32_t>::max() && *ours >= std::numeric_limits<std::int32_t>::min();
  return (is_wide && was_narrowed) ||
         static_cast<std::uint32_t>(*ours) == static_cast<std::uint32_t>(*theirs);
}

constexpr std::string_view asks_for_resp3 = "setresp(3)";

// Whether the script's reply is right once it no longer asks for RESP3.
bool ignored_setresp(ViolationContext& context) {
  const auto is_culprit = [&](const AtomicRequest& request) {
    return request.index == context.culprit.index;
  };
  const auto fits_resp2 = [&](Experiment& experiment) {
    Command& script = experiment.suspect().calls[context.wrong_call].command;
    std::vector<std::string> words(script.args().begin(), script.args().end());
    boost::replace_all(words[1], asks_for_resp3, "setresp(2)");
    script = Command(std::span<const std::string>(words));
    return experiment.has(Support::culprit);
  };
  return context.counterfactuals().find(is_culprit, fits_resp2) != nullptr;
}

// The client's latest HELLO, if it has sent one.
std::vector<OperationIndex> introduction_of(const ViolationContext& context) {
  for (OperationIndex index = context.wrong_origin(); index-- > 0;) {
    const Operation& operation = context.parsed[index];
    if (operation.client == context.culprit.client && is_word(operation.command[0], "HELLO")) return {index};
  }
  return {};
}

}  // namespace

MaybeDiagnosis blame_reply_type(ViolationContext& context) {
  const CommandCall* call = context.wrong();
  if (call == nullptr) return std::nullopt;
  const bool sets_protocol =
      call->is_script() && call->command[1].find(asks_for_resp3) != std::string_view::npos;
  if (sets_protocol && ignored_setresp(context)) {
    return context.as_if("wrong-reply-type", context.wrong_origin(),
                         "its calls had kept the types of RESP2 after redis.setresp(3)");
  }
  if ((call->protocol != Protocol::resp3 && !sets_protocol && !has_resp3_type(context.observed())) ||
      !differ_only_in_types(context.observed(), context.expected()))
    return std::nullopt;
  return Diagnosis{
      "wrong-reply-type",
      {context.wrong_origin()},
      context.say(
          "{}, but in RESP{} Redis answers {}. The contents are the same, and only their types differ.",
          context.answer(), call->protocol == Protocol::resp3 ? "3" : "2", context.expected()),
      introduction_of(context)};
}

MaybeDiagnosis blame_conversion(ViolationContext& context) {
  const CommandCall* call = context.wrong();
  if (call == nullptr || !call->is_script() || context.observed().is<Error>() ||
      context.expected().is<Error>())
    return std::nullopt;
  const auto [got, right] = first_difference(context.observed(), context.expected());
  if (!is_damaged_copy(*got, *right)) return std::nullopt;
  return context.as_if("script-conversion-wrong", context.wrong_origin(),
                       context.say("{} had become {} between Redis and Lua", *right, *got));
}

}  // namespace redlin::explaining
