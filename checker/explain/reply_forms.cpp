#include "checker/explain/reply_forms.h"

#include <fmt/core.h>

#include "checker/explain/formatter.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

constexpr std::string_view wrong_type_code = "WRONGTYPE";

// Redis 6.2 reports a script's failure in this way too, and rightly.
bool buries_its_code(const Reply& reply) {
  const Error* error = reply.as<Error>();
  return error != nullptr && error->code() != wrong_type_code &&
         error->text.find(wrong_type_code) != std::string::npos &&
         error->text.find("script") == std::string::npos;
}

bool has_shape(const Reply& reply) {
  return reply.is<Null>() && reply.as<Null>()->shape != Null::Shape::unrecorded;
}

// The reply itself, or the first element at any depth, that `is_wanted`.
const Reply* find_within(const Reply& reply, bool (*is_wanted)(const Reply&)) {
  if (is_wanted(reply)) return &reply;
  if (!reply.is<Array>()) return nullptr;
  for (const Reply& item : *reply.as<Array>()) {
    if (const Reply* found = find_within(item, is_wanted)) return found;
  }
  return nullptr;
}

// True if it changed.
bool normalize(Reply& reply) {
  if (has_shape(reply)) {
    reply = Null{Null::Shape::unrecorded};
    return true;
  }
  if (buries_its_code(reply)) {
    std::string& text = std::get<Error>(reply).text;
    text.erase(0, text.find(wrong_type_code));
    return true;
  }
  bool changed = false;
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) changed = normalize(item) || changed;
  }
  return changed;
}

// No command is named, as such a fault is common to all of them.
std::optional<Explanation> wrong_form_at(const History& history, OperationIndex index) {
  const Operation& operation = history.operations[index];
  if (!operation.reply) return std::nullopt;
  const Formatter formatter(history);
  Explanation explanation{.culprit = index, .allowed = {*operation.reply}, .operations = {index}};
  if (const Reply* error = find_within(*operation.reply, buries_its_code)) {
    explanation.kind = "wrong-error-code";
    explanation.sentence = fmt::format(
        "The reply to {} has an error that starts with {}, but in Redis it starts with WRONGTYPE.",
        formatter.operation(index), show_word(error->as<Error>()->code(), 24));
    normalize(explanation.allowed.front());
  } else if (is_word(operation.command[0], "EXEC") && operation.reply->is<Null>() &&
             *operation.reply->as<Null>() == null_string) {
    explanation.kind = "abort-reply-shape";
    explanation.sentence = fmt::format(
        "The reply to {} is a null string, but an EXEC that its watch aborts answers a null array.",
        formatter.operation(index));
    explanation.allowed = {null_array};
  } else {
    return std::nullopt;
  }
  const AtomicRequest request = ParsedHistory(history).request(index);
  explanation.operations.insert(explanation.operations.end(), request.watches.begin(), request.watches.end());
  if (request.multi) explanation.operations.push_back(*request.multi);
  make_set(explanation.operations);
  return explanation;
}

}  // namespace

std::optional<History> with_forms_normalized(const History& history) {
  History normalized{history.header, history.clients, history.operations, history.events};
  bool changed = false;
  for (Operation& operation : normalized.operations)
    changed = (operation.reply && normalize(*operation.reply)) || changed;
  return changed ? std::optional(std::move(normalized)) : std::nullopt;
}

std::optional<Explanation> explain_form(const History& history, OperationIndex culprit) {
  if (auto explanation = wrong_form_at(history, culprit)) return explanation;
  for (OperationIndex index = 0; index < history.operations.size(); ++index) {
    if (auto explanation = wrong_form_at(history, index)) return explanation;
  }
  return std::nullopt;
}

}  // namespace redlin::explaining
