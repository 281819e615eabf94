// Free choices of a whole reply, and which recorded reply belongs to which command of a step.
#include <utility>

#include "model/context.h"

namespace redlin::model {
namespace {

constexpr const char* many_refused_calls = "many of a script's calls may have been refused";

// The first error in the reply that tells of a refusal which lasts for the step, or of one which does not.
const Error* find_refusal(const Reply* reply, bool lasting) {
  return find_error(reply, [&](const Error& error) {
    const auto refusal = call_refusal_of(error);
    return refusal && lasts_for_step(*refusal) == lasting;
  });
}

void collect_parts(const Reply& reply, const std::function<bool(const Reply&)>& test,
                   std::vector<const Reply*>& parts) {
  if (test(reply)) return parts.push_back(&reply);
  if (const auto* items = reply.as<Array>()) {
    for (const Reply& item : *items) collect_parts(item, test, parts);
  }
}

}  // namespace

std::optional<Reply> Nondeterminism::any_returned_by_script(
    const std::function<bool(const Reply&)>& is_allowed) {
  std::vector<const Reply*> parts;
  if (script_reply_ != nullptr) collect_parts(*script_reply_, is_allowed, parts);
  if (parts.empty() || !context_.affords(static_cast<double>(parts.size() + 1))) return std::nullopt;
  const std::size_t way = context_.choices.pick(parts.size() + 1);
  return way < parts.size() ? std::optional(*parts[way]) : std::nullopt;
}

bool Nondeterminism::decide(Tristate known, std::optional<bool> shown) {
  if (known != Tristate::either) return known == Tristate::yes;
  if (shown) return *shown;
  if (context_.affords(2)) return last_decided_ = context_.choices.pick(2) == 1;
  context_.choices.note_sampled("many deadlines may each have passed, and no reply shows which");
  return last_decided_;
}

bool Nondeterminism::fails_with(const Reply& error) {
  return observed_ != nullptr ? equivalent(*observed_, error) : context_.choices.pick(2) == 1;
}

bool Nondeterminism::fails_by_setting(std::string_view phrase) {
  const auto has_phrase = [&](const Error& error) { return error.text.find(phrase) != std::string::npos; };
  if (find_error(nearest_reply(), has_phrase) == nullptr) return false;
  if (context_.caller != Caller::script) return true;
  // Any of the script's calls may have been the one.
  if (context_.affords(2)) return context_.choices.pick(2) == 0;
  context_.choices.note_sampled(many_refused_calls);
  return false;
}

const Error* Nondeterminism::refusal_of_command(const CommandSpec& spec, Args args) {
  const Error* error = observed_ != nullptr ? observed_->as<Error>() : nullptr;
  const auto when = context_.caller == Caller::transaction ? CheckedAt::exec : CheckedAt::arrival;
  if (error == nullptr || !may_refuse(*observed_, when, &spec, args, context_.dialect)) return nullptr;
  // A script may have been refused before it started, or may only have passed on such an error.
  return !spec.has(CommandSpec::runs_script) || context_.choices.pick(2) == 0 ? error : nullptr;
}

// A script may also make up such an error, so both are tried.
const Error* Nondeterminism::lasting_refusal() {
  if (!lasting_refusal_) {
    const Error* error = find_refusal(step_reply_, true);
    const bool is_possible = error != nullptr && !must_refuse_exec(*call_refusal_of(*error), context_.queue);
    lasting_refusal_ = is_possible && context_.choices.pick(2) == 0 ? error : nullptr;
  }
  return *lasting_refusal_;
}

const Error* Nondeterminism::refusal_of_script(const ScriptFlags* flags) {
  const Error* lasting = lasting_refusal();
  if (lasting != nullptr && refuses_script(*call_refusal_of(*lasting), flags)) return lasting;
  const bool in_cluster = observed_ != nullptr && refusal_of(*observed_) == Refusal::not_in_cluster;
  return in_cluster && refuses_script(Refusal::not_in_cluster, flags) ? observed_->as<Error>() : nullptr;
}

const Error* Nondeterminism::refusal_of_call(const CommandSpec& spec, const ScriptFlags* flags,
                                             bool has_written) {
  const auto applies = [&](const Error* error) {
    return error != nullptr && refuses_call(*call_refusal_of(*error), spec, flags, has_written);
  };
  // An ACL is checked before the state of the server.
  if (applies(call_refusal_)) {
    if (call_was_refused_ && !context_.affords(2)) {
      context_.choices.note_sampled(many_refused_calls);
    } else if (context_.choices.pick(2) == 1) {
      call_was_refused_ = true;
      return call_refusal_;
    }
  }
  if (!applies(lasting_refusal())) return nullptr;
  // Redis 6.2 words an error that a script catches otherwise than one that ends it.
  const Error* own = find_refusal(script_reply_, true);
  return own != nullptr && call_refusal_of(*own) == call_refusal_of(*lasting_refusal()) ? own
                                                                                        : lasting_refusal();
}

Array Nondeterminism::in_transaction(const std::function<Reply(const Command&)>& run) {
  const auto* seen = step_reply_ != nullptr ? step_reply_->as<Array>() : nullptr;
  Array replies;
  if (step_reply_ != nullptr && seen == nullptr) return replies;
  replies.reserve(context_.queue.size());
  for (const Command& command : context_.queue) {
    observed_ = seen != nullptr && replies.size() < seen->size() ? &(*seen)[replies.size()] : nullptr;
    replies.push_back(run(command));
    if (seen == nullptr) {
      context_.memory.hold(memory_bytes(replies.back()));
    } else if (observed_ == nullptr || !equivalent(replies.back(), *observed_)) {
      break;
    }
  }
  return replies;
}

Array Nondeterminism::each_element(std::size_t count, const std::function<Reply(std::size_t)>& element) {
  const Reply* whole = observed_;
  const auto* seen = whole != nullptr ? whole->as<Array>() : nullptr;
  Array elements;
  elements.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (seen != nullptr && i < seen->size()) observed_ = &(*seen)[i];
    elements.push_back(element(i));
  }
  observed_ = whole;
  return elements;
}

Reply Nondeterminism::in_script(const std::function<Reply()>& run) {
  script_reply_ = std::exchange(observed_, nullptr);
  call_refusal_ = find_refusal(script_reply_, false);
  call_was_refused_ = false;
  Reply reply = run();
  observed_ = std::exchange(script_reply_, nullptr);
  return reply;
}

void Nondeterminism::for_each_leaf(const Reply* reply, const std::function<void(const Reply&)>& visit) {
  if (reply == nullptr) return;
  const auto* array = reply->as<Array>();
  if (array == nullptr) return visit(*reply);
  for (const Reply& element : *array) for_each_leaf(&element, visit);
}

}  // namespace redlin::model
