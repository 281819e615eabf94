// How a RecordingClient sends while its keys move between the nodes of a cluster. Each refusal stays in the
// history, and the request goes on to the node that was named, over a new connection.
#include <algorithm>

#include "harness/client/recording_client.h"
#include "protocol/text.h"
#include "protocol/transaction_parser.h"

namespace redlin {
namespace {

constexpr int hops_max = 6;

const Error* redirection_in(std::span<const Operation> operations) {
  for (const Operation& operation : operations) {
    // A WATCH inside MULTI would not have run, so its key says nothing of where the transaction belongs.
    if (operations.size() > 1 && is_word(operation.command[0], "WATCH")) continue;
    const Error* error = operation.reply ? operation.reply->as<Error>() : nullptr;
    if (error != nullptr &&
        (error->code() == "MOVED" || error->code() == "ASK" || error->code() == "TRYAGAIN"))
      return error;
  }
  return nullptr;
}

}  // namespace

// One command or transaction at a time, since each may belong on another node.
void RecordingClient::transmit_following_redirections(std::span<const Command> commands) {
  TransactionParser parser;
  for (const Operation& operation : operations().subspan(first_on_transport_)) parser.next(operation.command);
  while (!commands.empty() && !executor_.over()) {
    const bool began_earlier = parser.in_multi();
    std::size_t size = 0;
    do {
      parser.next(commands[size++]);
    } while (size < commands.size() && parser.in_multi());
    transmit_until_taken(commands.first(size), began_earlier || parser.in_multi() ? 0 : hops_max);
    commands = commands.subspan(size);
  }
}

void RecordingClient::transmit_until_taken(std::span<const Command> request, int hops) {
  bool is_asking = false;
  for (;; --hops) {
    if (!transport_) connect();
    if (!transport_) return;
    const std::size_t first = operations_.size();
    transmit(request, Cut::none, false);
    const Error* redirection = redirection_in(operations().subspan(first));
    // ASK holds for one request.
    if (is_asking) hang_up(never_ns);
    if (redirection == nullptr || hops == 0) return;
    is_asking = redirection->code() == "ASK";
    if (redirection->code() == "TRYAGAIN") {
      scheduler_.sleep(200 * microsecond_ns);
    } else if (attempt([&] { executor_.transports().redirect(participant_, *redirection); })) {
      hang_up(never_ns);
    }
  }
}

}  // namespace redlin
