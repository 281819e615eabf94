// Looks up what a history's clients published, subscribed to and received. It goes by the recorded commands
// and replies, and runs no model.
#pragma once

#include <optional>
#include <vector>

#include "checker/explain/parsed_history.h"
#include "model/subscriptions.h"

namespace redlin::explaining {

// A command, alone or queued.
struct SentCommand {
  OperationIndex command = 0;
  AtomicRequest request;  // That it is a part of.
};

// A subscriber got `early` before `late`, although that was published first.
struct Inversion {
  OperationIndex early = 0;
  OperationIndex late = 0;
  // The pushes by which another got them in the other order. None if the publishers' own order is the proof.
  std::vector<OperationIndex> opposite;
};

class ChannelTraffic {
 public:
  explicit ChannelTraffic(const ParsedHistory& parsed) : parsed_(parsed) {}

  // The commands that send the message if they run, in the history's order. A script counts if it is given
  // the payload, or has it in its text beside a PUBLISH.
  [[nodiscard]] std::vector<SentCommand> publishers_of(const model::ChannelMessage& message) const;
  // The pushes of the client that equal this one, in order.
  [[nodiscard]] std::vector<OperationIndex> receipts_of(std::uint32_t client,
                                                        const model::ChannelMessage& message) const;
  // The commands, sent by then, that change a subscription of the client, or of any if there is none. With a
  // message, only those that decide whether it comes.
  [[nodiscard]] std::vector<SentCommand> subscription_changes(
      std::optional<std::uint32_t> client, const std::optional<model::ChannelMessage>& message,
      std::int64_t time_ns) const;
  // Looks at what each subscriber got around a message that has just this one publisher.
  [[nodiscard]] std::optional<Inversion> find_inversion(const model::ChannelMessage& message,
                                                        const SentCommand& publisher) const;

 private:
  [[nodiscard]] std::optional<SentCommand> sent_at(OperationIndex index) const;

  const ParsedHistory& parsed_;
};

}  // namespace redlin::explaining
