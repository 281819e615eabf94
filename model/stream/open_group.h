// A command's working copy of one consumer group. It goes back into its stream at the end of its scope.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/stream/stream_call.h"

namespace redlin::model {

class OpenGroup {
 public:
  // The stream must have the group.
  OpenGroup(StreamCall& call, OpenStream& owner, std::string_view name)
      : stream(owner), state(*owner.state.groups.find(name)), call_(&call) {}
  OpenGroup(const OpenGroup&) = delete;
  OpenGroup& operator=(const OpenGroup&) = delete;
  ~OpenGroup() { stream.state.groups.put(std::move(state)); }

  // The consumer asks for entries. Older releases take no note until it is served.
  void note_attempt(std::string_view consumer);
  void note_served(std::string_view consumer);
  void note_active(std::string_view consumer);

  // Gives the entry to its owner at this time, or by default now. The owner must have been served.
  void deliver(PendingEntry entry, std::optional<DeliveryTime> time = std::nullopt);
  // False if it was not pending.
  bool acknowledge(IdRef id);
  // Whether it has waited this long. If the clock leaves that open, it has if it is the next recorded row.
  bool is_idle(const PendingEntry& entry, std::int64_t least_ms, ShownRows shown, std::size_t rows_so_far);

  OpenStream& stream;
  ConsumerGroup state;

 private:
  StreamCall* call_;
};

// Since Redis 7.2 a waiting XREADGROUP runs again whenever its key is signalled, even if it then gets
// nothing. Each such run refreshes its consumer, or brings it back if it was deleted. This applies any that
// may have happened.
void allow_for_retries(StreamCall& call, ConsumerGroup& group, std::string_view consumer);
// The consumers whose XREADGROUP may be waiting during this step.
std::vector<std::string_view> waiting_consumers(StreamCall& call, std::string_view key,
                                                std::string_view group);

}  // namespace redlin::model
