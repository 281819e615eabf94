#include "harness/record/connection_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "protocol/passwords.h"

namespace redlin {
namespace {

// Calls `consume` on what was kept and then `bytes`, and keeps what it leaves. Mostly nothing is copied.
void consume_with_rest(std::string& kept, std::string_view bytes, const auto& consume) {
  const bool has_kept = !kept.empty();
  if (has_kept) bytes = kept.append(bytes);
  consume(bytes);
  has_kept ? kept.erase(0, kept.size() - bytes.size()) : kept.assign(bytes);
}

}  // namespace

std::string_view ConnectionRecorder::take_requests(std::string_view bytes, std::int64_t time_ns) {
  if (malformed_request_ns_) return bytes;
  const bool may_change = scripts_.changes_requests();
  changed_requests_.clear();
  consume_with_rest(request_bytes_, bytes, [&](std::string_view& rest) {
    try {
      while (const std::size_t size = rest.empty() ? 0 : request_parser_.parse(rest)) {
        rest.remove_prefix(size);
        if (request_parser_.args().empty()) continue;
        Command command = scripts_.follow(Command(request_parser_.args()));
        if (may_change) append_request(changed_requests_, command.args());
        if (has_given_up_) continue;
        conversation_.sent(command);
        unanswered_.push_back({std::move(command), time_ns});
      }
    } catch (const ProtocolError&) {
      malformed_request_ns_ = time_ns;
      changed_requests_ += std::exchange(rest, {});
    }
  });
  return may_change ? changed_requests_ : bytes;
}

void ConnectionRecorder::take_replies(std::string_view bytes, std::int64_t time_ns) {
  if (has_given_up_) return;
  try {
    consume_with_rest(reply_bytes_, bytes, [&](std::string_view& rest) {
      while (std::optional<Reply> value = rest.empty() ? std::nullopt : reply_parser_.parse(rest))
        take_value(std::move(*value), time_ns);
    });
  } catch (const ProtocolError& error) {
    // The message quotes bytes, which may hold a password.
    const bool may_quote =
        !malformed_request_ns_ && std::ranges::none_of(unanswered_, [](const Request& each) {
          return may_reveal_password(each.command.args());
        });
    give_up(unanswered_.empty() ? time_ns : unanswered_.front().call_ns,
            may_quote ? fmt::format("was sent {}", error.what()) : "was sent what answers no command");
  }
}

void ConnectionRecorder::take_value(Reply value, std::int64_t time_ns) {
  if (has_parting_error_) throw ProtocolError("an error that nobody asked for, and then more");
  has_parting_error_ = unanswered_.empty() && value.is<Error>();
  if (has_parting_error_) return;
  answers_.clear();
  conversation_.received(std::move(value), answers_);
  for (Answer& answer : answers_) {
    Operation operation{.return_ns = time_ns, .reply = std::move(answer.reply), .is_push = answer.is_push};
    if (!answer.is_push) {
      latest_call_ns_ = unanswered_.front().call_ns;
      operation.command = std::move(unanswered_.front().command);
      unanswered_.pop_front();
      if (operation.reply) hide_passwords_in(operation.command, *operation.reply);
    }
    operation.call_ns = latest_call_ns_.value_or(time_ns);
    history_.add(client_, operation);
  }
}

// The writer of histories hides those in commands.
void ConnectionRecorder::hide_passwords_in(const Command& command, Reply& reply) {
  const auto hide = [](const Command& asked, Reply& given) {
    if (may_reveal_password(asked.args())) hide_passwords(asked.args(), given);
  };
  hide(command, reply);
  const TransactionRole role = transaction_.next(command, &reply);
  if (role == TransactionRole::queued) queued_.push_back(command);
  if (role != TransactionRole::ending) return;
  if (auto* replies = std::get_if<Array>(&reply)) {
    for (std::size_t i = 0; i < std::min(replies->size(), queued_.size()); ++i)
      hide(queued_[i], (*replies)[i]);
  }
  queued_.clear();
}

void ConnectionRecorder::give_up(std::int64_t time_ns, std::string_view reason) {
  has_given_up_ = true;
  history_.add_gap(std::min(time_ns, malformed_request_ns_.value_or(never_ns)),
                   fmt::format("client {} {}", client_, reason));
}

void ConnectionRecorder::finish(std::int64_t left_ns, std::int64_t closed_ns) {
  if (malformed_request_ns_ && !has_parting_error_ && !has_given_up_)
    give_up(left_ns, "sent what is not RESP, and the server did not refuse it");
  for (Request& request : unanswered_) {
    history_.add(client_, Operation{.call_ns = request.call_ns,
                                    .return_ns = closed_ns,
                                    .command = std::move(request.command),
                                    .lost = true});
  }
  if (unanswered_.empty() && !conversation_.is_subscribed()) return;
  history_.add(client_, Event{.kind = Event::Kind::cut,
                              .time_ns = left_ns,
                              .end_ns = closed_ns == never_ns ? left_ns : closed_ns,
                              .client = 0});
}

}  // namespace redlin
