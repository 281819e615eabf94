// EVALSHA names a script by its digest, and the checker needs its text. If the server had the script before
// the recording began, no client need ever send that. This gets the text in another way.
#pragma once

#include <string>
#include <unordered_set>

#include "harness/client/connection.h"
#include "harness/record/history_stream.h"

namespace redlin {

class ScriptTexts {
 public:
  // `is_warm`: the server may hold scripts already. With `looks_cold`, clients are made to send them again.
  ScriptTexts(ConnectionPool& server, HistoryStream& history, bool is_warm, bool looks_cold)
      : server_(server), history_(history), is_warm_(is_warm), looks_cold_(looks_cold) {}

  [[nodiscard]] bool changes_requests() const { return is_warm_ && looks_cold_; }

  // Takes each command before it is sent, and returns the one to send. That is the same, unless
  // changes_requests(): a digest whose text is unknown then becomes one that no script has.
  Command follow(Command command);

  // Whether some script was named whose text is still unknown.
  [[nodiscard]] bool lacks_some() const { return !lacking_.empty(); }

 private:
  void learn(std::string_view source);
  bool find_text(const std::string& digest);

  ConnectionPool& server_;
  HistoryStream& history_;
  bool is_warm_;
  bool looks_cold_;
  bool server_shows_scripts_ = true;
  std::unordered_set<std::string> known_;  // Both hold digests.
  std::unordered_set<std::string> lacking_;
};

}  // namespace redlin
