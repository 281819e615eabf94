// Finds the commands of a history that the model lacks and that change nothing but keys, and puts others in
// their place, so that the model can follow their connections past them.
#pragma once

#include <map>
#include <string>

#include "checker/redis/history_check.h"
#include "protocol/settings.h"

namespace redlin {

// It names no key, and answers with its argument, even in the EXEC of a client that has subscribed.
inline const Command& stand_in_command() {
  static const Command command{"ECHO", "(not judged)"};
  return command;
}

// Gives the reason for each operation that it changes.
std::map<OperationIndex, std::string> replace_unmodelled_commands(History& history, const Dialect& dialect,
                                                                  const Settings& settings);

// For an EXEC that ran nothing, whether or not it was right to.
void turn_into_discard(Operation& exec);

}  // namespace redlin
