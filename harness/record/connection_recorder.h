// Turns the bytes that pass on one connection into the lines of a history.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/record/history_stream.h"
#include "harness/record/script_texts.h"
#include "protocol/conversation.h"
#include "protocol/resp.h"

namespace redlin {

// Bytes that it cannot follow become a gap in the history, and never an exception.
class ConnectionRecorder {
 public:
  ConnectionRecorder(std::string client, HistoryStream& history, ScriptTexts& scripts)
      : client_(std::move(client)), history_(history), scripts_(scripts) {}

  // Returns the bytes to pass on, which last until the next call. `time_ns` must be read before they are.
  std::string_view take_requests(std::string_view bytes, std::int64_t time_ns);
  void take_replies(std::string_view bytes, std::int64_t time_ns);

  // The connection began to close at `left_ns`. The server runs none of its commands after `closed_ns`, which
  // is never_ns if that is not known.
  void finish(std::int64_t left_ns, std::int64_t closed_ns);

 private:
  struct Request {
    Command command;
    std::int64_t call_ns = 0;
  };

  void take_value(Reply value, std::int64_t time_ns);
  void hide_passwords_in(const Command& command, Reply& reply);
  void give_up(std::int64_t time_ns, std::string_view reason);

  std::string client_;
  HistoryStream& history_;
  ScriptTexts& scripts_;

  RequestParser request_parser_;
  ReplyParser reply_parser_;
  std::string request_bytes_;  // Both hold the start of something incomplete.
  std::string reply_bytes_;
  std::string changed_requests_;

  Conversation conversation_;
  std::deque<Request> unanswered_;
  std::vector<Answer> answers_;
  std::optional<std::int64_t> latest_call_ns_;
  TransactionParser transaction_;
  std::vector<Command> queued_;

  std::optional<std::int64_t> malformed_request_ns_;
  // A server explains with an error that nobody asked for why it closes the connection.
  bool has_parting_error_ = false;
  bool has_given_up_ = false;
};

}  // namespace redlin
