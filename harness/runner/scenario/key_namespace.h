// On a shared server, puts the run's prefix on a scenario's keys, and takes it off the replies.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "explore/interpreter.h"

namespace redlin::scenario {

// For all the rounds of one run. Safe to use from several threads at once.
class KeyNamespace {
 public:
  // The request's command with `prefix` before each key. Throws InputError if it might reach any further.
  Command confine(const TaskRequest& request, std::string_view prefix, const Interpreter& sender);

 private:
  std::optional<std::string> source_of(std::string_view sha1, const Interpreter& sender);
  bool remember(std::string_view source);

  std::mutex mutex_;
  std::map<std::string, std::string> sources_by_sha1_;  // Of the scripts sent.
};

// The reply as it would be with no prefix, wherever a key's name appears in it.
Reply without_prefix(Reply reply, std::string_view prefix);

}  // namespace redlin::scenario
