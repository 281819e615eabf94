// A server takes the ID of an `XADD key *` from its clock, so a second run of the same commands gets other
// IDs.
#pragma once

#include <optional>
#include <string_view>

#include "histories/format/history.h"

namespace redlin {

// The command with `id` in place of its `*`. None unless it is an XADD that leaves its ID to the clock.
std::optional<Command> with_entry_id(const Command& command, std::string_view id);

// Each such XADD asks for the ID that it was given, if its reply shows that. Scripts stay as they are.
History with_generated_ids_pinned(History history);

// Whether some command, such as an XACK, names an ID that could be pinned.
bool names_generated_ids(const History& history);

}  // namespace redlin
