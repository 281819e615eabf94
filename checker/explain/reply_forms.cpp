#include "checker/explain/reply_forms.h"

#include <utility>

#include <fmt/core.h>

#include "protocol/text.h"

namespace redlin::explaining {
namespace {

constexpr std::string_view wrong_type_code = "WRONGTYPE";

// An error, at any depth, that mentions WRONGTYPE under another code. Redis 6.2 reports a script's failure in
// this way too, and rightly.
const Error* find_buried_code(const Reply& reply) {
  if (const Array* items = reply.as<Array>()) {
    const auto item = std::ranges::find_if(*items, find_buried_code);
    return item != items->end() ? find_buried_code(*item) : nullptr;
  }
  const Error* error = reply.as<Error>();
  const bool buried = error != nullptr && error->code() != wrong_type_code &&
                      error->text.find(wrong_type_code) != std::string::npos &&
                      error->text.find("script") == std::string::npos;
  return buried ? error : nullptr;
}

bool aborts_with_null_string(const Operation& operation) {
  return is_word(operation.command[0], "EXEC") && operation.reply == Reply(null_string);
}

// A reply's strings and numbers in order, each as text, and its nulls.
void collect_contents(const Reply& reply, std::vector<std::optional<std::string>>& contents) {
  if (const Array* items = reply.as<Array>()) {
    for (const Reply& item : *items) collect_contents(item, contents);
  } else if (reply.is<Null>()) {
    contents.emplace_back();
  } else {
    const Reply plain = in_protocol(reply, Protocol::resp2);
    contents.emplace_back(plain.is<Bulk>() ? plain.as<Bulk>()->bytes : show_reply(plain));
  }
}

// True if it changed.
bool normalize(Reply& reply) {
  bool changed = false;
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) changed = normalize(item) || changed;
  } else if (auto* null = std::get_if<Null>(&reply)) {
    changed = std::exchange(null->shape, Null::Shape::unrecorded) != Null::Shape::unrecorded;
  } else if (find_buried_code(reply) != nullptr) {
    std::string& text = std::get<Error>(reply).text;
    text.erase(0, text.find(wrong_type_code));
    changed = true;
  }
  return changed;
}

}  // namespace

bool has_resp3_type(const Reply& reply) { return in_protocol(reply, Protocol::resp2) != reply; }

bool differ_only_in_types(const Reply& got, const Reply& right) {
  std::vector<std::optional<std::string>> ours;
  std::vector<std::optional<std::string>> theirs;
  collect_contents(got, ours);
  collect_contents(right, theirs);
  // A set or a map may come in any order.
  if (right.type == ReplyType::set || right.type == ReplyType::map) {
    std::ranges::sort(ours);
    std::ranges::sort(theirs);
    return ours == theirs && got.type != right.type;
  }
  return ours == theirs && !equivalent(got, right);
}

std::optional<History> with_forms_normalized(const History& history) {
  History normalized{history.header, history.clients, history.operations, history.events};
  bool changed = false;
  for (Operation& operation : normalized.operations)
    changed = (operation.reply && normalize(*operation.reply)) || changed;
  return changed ? std::optional(std::move(normalized)) : std::nullopt;
}

std::optional<RedisViolation> find_wrong_form(const History& history, const RedisViolation& failed) {
  const auto is_wrong = [](const Operation& operation) {
    return aborts_with_null_string(operation) ||
           (operation.reply && find_buried_code(*operation.reply) != nullptr);
  };
  const auto& operations = history.operations;
  auto wrong = operations.begin() + failed.culprit;
  if (!is_wrong(*wrong)) wrong = std::ranges::find_if(operations, is_wrong);
  if (wrong == operations.end()) return std::nullopt;
  Reply right = *wrong->reply;
  normalize(right);
  return RedisViolation{static_cast<OperationIndex>(wrong - operations.begin()),
                        {right.is<Null>() ? null_array : right},
                        failed.order};
}

// The first two kinds name no command, as such a fault is common to all of them.
std::optional<Diagnosis> blame_form(ViolationContext& context) {
  const Operation& operation = context.parsed[context.culprit.index];
  const std::string subject = "The reply to " + context.formatter.operation(context.culprit.index);
  if (aborts_with_null_string(operation)) {
    return Diagnosis{"abort-reply-shape",
                     {},
                     subject + " is a null string, but an EXEC that its watch aborts answers a null array."};
  }
  for (std::size_t at = 0; at < context.culprit.calls.size(); ++at) {
    const CommandCall& call = context.culprit.calls[at];
    if (call.reply == nullptr) continue;
    Reply normalized = *call.reply;
    const std::vector<Reply> allowed = context.allowed_for(at);
    const auto is_allowed = [&](const Reply& reply) {
      return std::ranges::any_of(allowed, [&](const Reply& each) { return equivalent(reply, each); });
    };
    if (!normalize(normalized) || is_allowed(*call.reply) || !is_allowed(normalized)) continue;
    if (const Error* error = find_buried_code(*call.reply)) {
      return Diagnosis{
          "wrong-error-code",
          {},
          fmt::format("{} has an error that starts with {}, but in Redis it starts with WRONGTYPE.", subject,
                      show_word(error->code(), 24)),
          {call.origin}};
    }
    return Diagnosis{"wrong-null-shape",
                     {call.origin},
                     context.say("{} answered {}, where Redis has a null of the other shape.",
                                 context.formatter.call(context.culprit, at), *call.reply)};
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
