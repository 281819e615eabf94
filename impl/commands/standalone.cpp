// What clients ask about replicas, the disk and the cluster, as a Redis that has none of them answers.
#include "impl/client/client.h"
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"

namespace redlin::impl {
namespace {

// No replica will ever acknowledge, so the answer is known. It comes at the timeout if any was asked for.
void wait_for_replicas(const HandlerCall& call, std::int64_t replicas, std::string_view answer) {
  const std::size_t timeout_index = call.args.size() - 1;
  const auto deadline_ms = deadline_argument(call, timeout_index, time_unit::milliseconds, 0);
  if (!deadline_ms) return;
  if (replicas <= 0 || call.wait == nullptr) return call.out.raw(answer);
  const bool for_ever = call.args[timeout_index] == "0";
  *call.wait = WaitRequest{.deadline_ms = for_ever ? std::nullopt : deadline_ms, .timeout_reply = answer};
}

void wait_command(const HandlerCall& call) {
  if (const auto replicas = call.integer(1)) wait_for_replicas(call, *replicas, ":0\r\n");
}

void waitaof(const HandlerCall& call) {
  const auto local = call.count(1);
  const auto replicas = local ? call.integer(2, 0, errors::not_positive) : std::nullopt;
  if (!replicas) return;
  if (*local != 0) return call.out.error("ERR numlocal must be 0, as appendonly is disabled");
  wait_for_replicas(call, *replicas, "*2\r\n:0\r\n:0\r\n");
}

void role(const HandlerCall& call) {
  call.out.array(3);
  call.out.bulk("master");
  call.out.integer(0);
  call.out.array(0);
}

void refuse_cluster_command(const HandlerCall& call) {
  call.out.error("ERR This instance has cluster support disabled");
}

}  // namespace

Bindings standalone_commands() {
  Bindings bindings{
      {"WAIT", wait_command},
      {"WAITAOF", waitaof},
      {"ROLE", role},
      // Until its first save, Redis gives the time of its start.
      {"LASTSAVE", [](const HandlerCall& call) { call.out.integer(call.client.shared.started_ms / 1000); }},
  };
  for (const std::string_view name : {"READONLY", "READWRITE", "ASKING", "CLUSTER INFO", "CLUSTER NODES",
                                      "CLUSTER SLOTS", "CLUSTER SHARDS", "CLUSTER MYID", "CLUSTER KEYSLOT"})
    bindings.push_back({name, refuse_cluster_command});
  return bindings;
}

}  // namespace redlin::impl
