// A recording of real clients cannot be sent again just as it is. Its passwords are hidden, its clients ask
// about a server that may now be another, and they ran scripts that the server already held.
#pragma once

#include <set>
#include <string>

#include "harness/targets/target.h"
#include "histories/format/history.h"

namespace redlin {

struct RecordingChanges {
  std::set<std::string> left_out;  // The names of the commands that were taken out.
  std::string lacking_digest;      // Of a script that ran, and whose text is nowhere in the recording.
};

// Changes a history so that its program_of() does on this target what the clients did:
// - Logins go, and so do the commands that touch no data and that the target may not be sent.
// - A key that starts unknown starts absent.
// - The header gets the scripts that ran before any client sent their text.
// - A subscriber that only listens sends PING, so that it reads its messages.
RecordingChanges adapt_for_replay(History& recording, const TargetInfo& target);

}  // namespace redlin
