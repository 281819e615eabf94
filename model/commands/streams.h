// What the commands of streams share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/stream/open_group.h"
#include "model/stream/quirks.h"

namespace redlin::model {

namespace errors {
inline constexpr ErrorText bad_id{"ERR invalid stream ID"};
inline constexpr ErrorText no_such_group{"NOGROUP no such key or consumer group"};
}  // namespace errors

// None if one is invalid.
std::optional<std::vector<IdRef>> parse_ids(Args texts);
// Reads the count and the IDs that follow the word IDS. None if the count is invalid.
std::optional<Args> take_counted_ids(OptionReader& options);

// The error for a key of another type, which open() gives as null, or for a missing group.
std::optional<Reply> refuse_missing_group(const OpenStream* stream, std::string_view group);

// XADD's IDMP and IDMPAUTO. In stream_producers.cpp.

struct MessageName {
  std::string_view producer;
  std::string message;
};
// IDMPAUTO's name for these fields and values, whose order does not count.
std::string name_by_contents(Args fields);
// The ID that the message got, if the stream still remembers it.
std::optional<IdRef> recall_message(StreamCall& call, OpenStream& stream, const MessageName& name);
void remember_message(OpenStream& stream, const MessageName& name, IdRef id);
// A server forgets a message at some time after it has reached the stream's IDMP-DURATION.
bool may_be_forgotten(const StreamCall& call, const StreamState& state, const ProducedMessage& message);

// XREADGROUP's CLAIM. In stream_claims.cpp.

// Delivers up to `count` pending entries that have been idle this long, longest first, and gives their rows.
Array claim_longest_idle(StreamCall& call, OpenGroup& group, std::string_view consumer, std::int64_t idle_ms,
                         std::size_t count, ShownRows shown);

}  // namespace redlin::model
