#include "harness/targets/server/state_readers.h"

#include <algorithm>

#include <fmt/core.h>

#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// These keep the readers' share of a run near that of its rounds.
constexpr std::size_t read_keys_max = 24;
constexpr std::size_t watched_keys_max = 4;
constexpr std::size_t early_reads_max = 12;
constexpr std::size_t reads_in_a_phase_max = 4;
constexpr std::uint64_t rounds_for_each_wait = 8;
constexpr std::uint32_t end_phase = UINT32_MAX;

std::string status_of(const std::optional<Reply>& reply) {
  return reply && reply->is<Status>() ? reply->as<Status>()->text : "";
}

// The reads that need names from this reply.
void add_deeper_reads(std::vector<Command>& commands, const Operation& read) {
  const auto rows = read.reply ? items_of(*read.reply) : std::span<const Reply>();
  if (read.command[0] == "HGETALL" && !rows.empty()) {
    std::vector<std::string> words{"HPEXPIRETIME", std::string(read.command[1]), "FIELDS",
                                   std::to_string(rows.size() / 2)};
    for (std::size_t index = 0; index + 1 < rows.size(); index += 2) words.push_back(bulk_text(rows[index]));
    commands.emplace_back(words);
  }
  if (read.command[0] != "XINFO" || read.command[1] != "GROUPS") return;
  for (const Reply& group : rows) {
    const Reply* name = value_named(group, "name");
    if (name == nullptr) continue;
    commands.push_back({"XPENDING", read.command[2], bulk_text(*name)});
    commands.push_back({"XPENDING", read.command[2], bulk_text(*name), "-", "+", "1000"});
  }
}

}  // namespace

StateReaders::StateReaders(const Round& round, Deployment& deployment, const Capabilities& capabilities,
                           std::size_t replica_count, Scheduler& scheduler)
    : round_(round),
      deployment_(deployment),
      capabilities_(capabilities),
      replica_count_(replica_count),
      scheduler_(scheduler),
      first_reader_(round.clients.size()),
      keys_(round.requirements.keys) {
  if (keys_.size() > read_keys_max)
    keys_ = keys_.subspan(round.seed % (keys_.size() - read_keys_max + 1), read_keys_max);
  round_.clients.emplace_back([this](ClientSession& session) { read_primary(session); });
  for (std::size_t replica = 0; replica < deployment.replicas().size(); ++replica)
    round_.clients.emplace_back([this, replica](ClientSession& session) { read_replica(session, replica); });
}

std::vector<Operation> StateReaders::send(ClientSession& session, Commands commands) const {
  std::erase_if(commands, [&](const Command& command) { return !capabilities_.lacked_by(command).empty(); });
  if (commands.empty()) return {};
  const auto operations = session.send({.commands = std::move(commands)});
  return {operations.begin(), operations.end()};
}

void StateReaders::add_reads(Commands& commands, std::string_view key, std::string_view type) const {
  if (type == "string") commands.push_back({"GET", key});
  if (type == "list") commands.push_back({"LRANGE", key, "0", "-1"});
  if (type == "set") commands.push_back({"SMEMBERS", key});
  if (type == "zset") commands.push_back({"ZRANGE", key, "0", "-1", "WITHSCORES"});
  if (type == "hash") commands.push_back({"HGETALL", key});
  if (type == "stream") commands.push_back({"XRANGE", key, "-", "+"});
}

void StateReaders::read_all(ClientSession& session, std::optional<std::int64_t> synced_ns) {
  const bool has_dates = capabilities_.lacked_by({"PEXPIRETIME", "key"}).empty();
  for (const std::uint32_t database : round_.requirements.databases) {
    if (database != 0 && !capabilities_.has_databases()) continue;
    Commands types;
    if (database != 0) types.push_back({"SELECT", std::to_string(database)});
    for (const std::string& key : keys_) types.push_back({"TYPE", key});
    const std::vector<Operation> typed = send(session, std::move(types));
    if (synced_ns && !typed.empty())
      executor_->note({Event::Kind::sync, *synced_ns, *synced_ns, typed.front().client, "caught up"});
    synced_ns.reset();
    Commands contents;
    for (const Operation& operation : typed) {
      const std::string type = status_of(operation.reply);
      if (operation.command[0] != "TYPE" || type == "none") continue;
      contents.push_back({has_dates ? "PEXPIRETIME" : "PTTL", operation.command[1]});
      add_reads(contents, operation.command[1], type);
      if (type == "stream") contents.push_back({"XINFO", "GROUPS", operation.command[1]});
    }
    Commands deeper;
    for (const Operation& read : send(session, std::move(contents))) add_deeper_reads(deeper, read);
    send(session, std::move(deeper));
  }
}

void StateReaders::read_primary(ClientSession& session) {
  session.await_phase(end_phase);
  read_all(session, std::nullopt);
  if (replica_count_ > 0 && round_.seed % rounds_for_each_wait == 0) {
    // WAIT tells of the client's own last write, and of all that came before that.
    const std::string marker = round_.key_prefix + "waited";
    send(session, {{"SET", marker, "1"}});
    send(session, {{"DEL", marker}});
    const auto waited = send(session, {{"WAIT", std::to_string(replica_count_), "50"}});
    wait_has_succeeded_ = !waited.empty() && waited.back().reply &&
                          integer_of(*waited.back().reply) >= static_cast<std::int64_t>(replica_count_);
  }
  primary_is_read_ = true;
}

// Each read is a transaction, so that it shows one state of several keys.
void StateReaders::read_while_others_write(ClientSession& session, std::size_t participant) {
  executor_->advance(participant, end_phase);
  if (keys_.empty() || !capabilities_.lacked_by({"MULTI"}).empty()) return;
  const std::size_t count = std::min(keys_.size(), watched_keys_max);
  const auto keys = keys_.subspan(round_.seed % (keys_.size() - count + 1), count);
  std::vector<std::string> types(count);
  std::uint64_t phase = 0;
  for (std::size_t reads = 0, in_phase = 0; reads < early_reads_max && !executor_->over();
       ++reads, ++in_phase) {
    if (in_phase == reads_in_a_phase_max)
      scheduler_.wait([&] { return executor_->open_phase() != phase || executor_->over(); });
    if (executor_->open_phase() != phase) in_phase = 0;
    phase = executor_->open_phase();
    Commands commands{{"MULTI"}};
    for (const std::string& key : keys) commands.push_back({"TYPE", key});
    for (std::size_t index = 0; index < count; ++index) add_reads(commands, keys[index], types[index]);
    commands.push_back({"EXEC"});
    const std::vector<Operation> sent = send(session, std::move(commands));
    const auto replies =
        !sent.empty() && sent.back().reply ? items_of(*sent.back().reply) : std::span<const Reply>();
    for (std::size_t index = 0; index < std::min(count, replies.size()); ++index)
      types[index] = status_of(replies[index]);
    if (phase >= end_phase) return;
  }
}

// A replica that shows a new write has applied every earlier one. Unlike WAIT, that needs no agreement on
// offsets.
bool StateReaders::await_catching_up(ConnectionPool& replica, std::string_view marker) {
  ConnectionPool& primary = *deployment_.entries().front();
  try {
    if (primary.call({"SET", marker, "1"}, scheduler_).is<Error>()) return false;
    const std::int64_t began_ns = monotonic_ns();
    bool has_caught_up = false;
    while (!executor_->over() && !(has_caught_up = replica.call({"GET", marker}, scheduler_).is<Bulk>())) {
      const std::int64_t waited_ns = monotonic_ns() - began_ns;
      if (waited_ns > deployment_.patience_ns()) {
        executor_->fail({TransportFailure::Cause::silent,
                         fmt::format("had not passed a write on to it for {:g} s",
                                     static_cast<double>(deployment_.patience_ns()) / second_ns)},
                        "After the round, with the replica " + printable(replica.endpoint().url()));
      }
      scheduler_.sleep(waited_ns / 4);
    }
    primary.call({"DEL", marker}, scheduler_);
    return has_caught_up;
  } catch (const TransportFailure& failure) {
    executor_->fail(failure, "While the replica " + printable(replica.endpoint().url()) + " caught up");
    return false;
  }
}

void StateReaders::read_replica(ClientSession& session, std::size_t replica) {
  const std::size_t participant = first_reader_ + 1 + replica;
  // The checker cannot judge a lagging replica beside keys that expire, and a fault may hit the replica
  // itself.
  if (!round_.requirements.timed && round_.faults.empty()) read_while_others_write(session, participant);
  session.await_phase(end_phase);
  scheduler_.wait([&] { return primary_is_read_ || executor_->over(); });
  // A blocking pop may still be served.
  scheduler_.wait([&] { return !executor_->in_flight(first_reader_) || executor_->over(); });
  if (wait_has_succeeded_) return read_all(session, std::nullopt);
  const std::int64_t synced_ns = scheduler_.now_ns();
  if (await_catching_up(*deployment_.replicas()[replica],
                        fmt::format("{}synced:{}", round_.key_prefix, replica)))
    read_all(session, synced_ns);
}

void StateReaders::add_nodes(History& history) const {
  if (replica_count_ == 0) return;
  std::vector<ServerNode>& nodes = history.header.nodes = {{.name = "primary"}};
  for (std::size_t replica = 0; replica < replica_count_; ++replica)
    nodes.push_back({.name = fmt::format("replica {}", replica + 1), .role = std::string(replica_role)});
  // After a reconnect, client 2 goes on as client 2.2.
  for (const std::string& name : history.clients) {
    const auto participant =
        static_cast<std::size_t>(parse_integer(name.substr(0, name.find('.'))).value() - 1);
    nodes.at(std::max(participant, first_reader_) - first_reader_).clients.push_back(name);
  }
}

}  // namespace redlin
