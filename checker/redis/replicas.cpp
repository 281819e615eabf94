#include "checker/redis/replicas.h"

#include <algorithm>
#include <map>
#include <set>

#include "checker/redis/footprint.h"
#include "checker/redis/unreplicated.h"
#include "model/refusal.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Whether it surely added to the stream that replicas get.
bool surely_replicates(const Command& command, const Reply& reply) {
  if (is_word(command[0], "DEL")) return reply.is<Integer>() && reply.as<Integer>()->value > 0;
  if (is_word(command[0], "SET")) return command.size() == 3 && reply.is<Status>();
  constexpr std::array always_write{"INCR", "DECR", "INCRBY", "MSET", "HSET", "LPUSH", "RPUSH", "APPEND"};
  return !reply.is<Error>() &&
         std::ranges::any_of(always_write, [&](const char* name) { return is_word(command[0], name); });
}

// Answers: from when on may a write be missing, if all that returned before some time has arrived?
class PrimaryWrites {
 public:
  PrimaryWrites(const History& history, const std::vector<bool>& is_on_replica) {
    for (const Operation& operation : history.operations) {
      const CommandSpec* spec = find_command(operation.command.args());
      if (is_on_replica[operation.client] || operation.is_start || operation.is_push) continue;
      if (spec == nullptr || spec->has(CommandSpec::writes) || spec->name == "EXEC")
        writes_.push_back({operation.return_ns, operation.call_ns});
    }
    for (const Event& event : history.events) {
      if (event.kind == Event::Kind::restart)
        writes_.push_back({std::max(event.time_ns, event.end_ns), event.time_ns - 1});
    }
    std::ranges::sort(writes_, {}, &TimedWrite::return_ns);
    for (std::size_t index = writes_.size(); index > 1; --index)
      writes_[index - 2].first_call_ns =
          std::min(writes_[index - 2].first_call_ns, writes_[index - 1].first_call_ns);
  }

  [[nodiscard]] std::int64_t first_missing_ns(std::int64_t synced_ns) const {
    const auto first = std::ranges::lower_bound(writes_, synced_ns, {}, &TimedWrite::return_ns);
    return first != writes_.end() ? first->first_call_ns : never_ns;
  }

  // A write that no other overlaps is the last of those that return by its end.
  [[nodiscard]] std::int64_t synced_by(const Operation& write) const {
    const auto overlapping = std::ranges::upper_bound(writes_, write.return_ns, {}, &TimedWrite::return_ns) -
                             std::ranges::lower_bound(writes_, write.call_ns, {}, &TimedWrite::return_ns);
    const bool is_alone = overlapping == 1 && first_missing_ns(write.return_ns + 1) > write.return_ns;
    return is_alone ? write.return_ns + 1 : write.call_ns;
  }

 private:
  struct TimedWrite {
    std::int64_t return_ns = 0;
    std::int64_t first_call_ns = 0;  // Of it and of those that return later.
  };
  std::vector<TimedWrite> writes_;
};

// From each key's time on, every replica has all that returned before its value.
std::map<std::int64_t, std::int64_t> syncs_by_wait(const History& history, const PrimaryWrites& writes) {
  const auto replica_count = std::ranges::count(history.header.nodes, replica_role, &ServerNode::role);
  std::vector<const Operation*> last_writes(history.clients.size());
  std::map<std::int64_t, std::int64_t> syncs{{INT64_MIN, INT64_MIN}};
  for (const Operation& operation : history.operations) {
    if (!operation.reply || operation.is_push || *operation.reply == Reply(Status{"QUEUED"})) continue;
    const Operation*& last_write = last_writes[operation.client];
    if (surely_replicates(operation.command, *operation.reply)) last_write = &operation;
    const auto* count = is_word(operation.command[0], "WAIT") ? operation.reply->as<Integer>() : nullptr;
    if (count != nullptr && count->value >= replica_count && last_write != nullptr)
      syncs.emplace(operation.return_ns, writes.synced_by(*last_write));
  }
  std::int64_t synced_ns = INT64_MIN;
  for (auto& sync : syncs) synced_ns = sync.second = std::max(synced_ns, sync.second);
  return syncs;
}

// A lagging replica hides a key whose deadline has passed, which the primary may have put off since.
bool may_expire_keys(const History& history) {
  ScriptIndex scripts;
  for (const std::string& source : history.header.scripts) scripts.by_source(source);
  std::int64_t end_ns = 0;
  for (const Operation& operation : history.operations) {
    scripts.learn(operation.command.args());
    end_ns = std::max(end_ns, operation.lost ? operation.call_ns : operation.return_ns);
  }
  return std::ranges::any_of(history.operations, [&](const Operation& operation) {
    const model::StepEnvironment rest{
        .call_ns = operation.call_ns, .return_ns = end_ns, .epoch_ns = history.header.epoch_ns};
    return key_footprint(operation.command, nullptr, scripts, &rest).may_set_deadline;
  });
}

void move_replica_calls_back(const History& history, History& result) {
  std::vector<bool> is_on_replica;
  for (std::uint32_t client = 0; client < history.clients.size(); ++client)
    is_on_replica.push_back(replica_of(history, client) != nullptr);
  const PrimaryWrites writes(history, is_on_replica);
  const auto waits = syncs_by_wait(history, writes);
  std::vector<std::set<std::int64_t>> syncs(history.clients.size(), {INT64_MIN});
  for (const Event& event : history.events) {
    if (event.kind == Event::Kind::sync && event.client) syncs.at(*event.client).insert(event.time_ns);
  }
  const bool keys_may_expire = may_expire_keys(history);
  for (Operation& operation : result.operations) {
    if (!is_on_replica[operation.client]) continue;
    const std::int64_t synced_ns =
        std::max(std::prev(waits.lower_bound(operation.call_ns))->second,
                 *std::prev(syncs[operation.client].upper_bound(operation.call_ns)));
    const std::int64_t missing_ns = writes.first_missing_ns(synced_ns);
    const CommandSpec* spec = find_command(operation.command.args());
    const bool reads_keys = spec != nullptr && spec->family != Family::connection &&
                            (spec->family != Family::transaction || spec->name == "EXEC");
    if (missing_ns < operation.return_ns && keys_may_expire && reads_keys &&
        operation.reply != Reply(Status{"QUEUED"}))
      operation.reply.reset();
    operation.call_ns = std::min(operation.call_ns, missing_ns);
  }
}

void forget_unreplicated(const History& history, const UnreplicatedDetails& details, History& result) {
  std::int64_t restart_ns = never_ns;
  for (const Event& event : history.events) {
    if (event.kind == Event::Kind::restart) restart_ns = std::min(restart_ns, event.time_ns);
  }
  std::vector<bool> has_queued(history.clients.size());
  for (Operation& operation : result.operations) {
    if (!operation.reply ||
        (operation.return_ns <= restart_ns && replica_of(history, operation.client) == nullptr))
      continue;
    const bool may_show = details.may_show_in(operation.command);
    if (*operation.reply == Reply(Status{"QUEUED"})) {
      if (may_show) has_queued[operation.client] = true;
    } else if (is_word(operation.command[0], "EXEC")) {
      if (has_queued[operation.client] && operation.reply->is<Array>()) operation.reply.reset();
      has_queued[operation.client] = false;
    } else if (may_show && !model::is_refusal(*operation.reply)) {
      operation.reply.reset();
    }
  }
}

// A key that leaves a node, or comes to it, trips its watchers there.
void excuse_aborts(const Event& move, History& result) {
  std::vector<std::int64_t> first_calls_ns(result.clients.size(), never_ns);
  for (Operation& operation : result.operations) {
    const std::int64_t first_call_ns = first_calls_ns[operation.client] =
        std::min(first_calls_ns[operation.client], operation.call_ns);
    if (!is_word(operation.command[0], "EXEC") || !operation.reply || !operation.reply->is<Null>() ||
        operation.return_ns < move.time_ns || first_call_ns > std::max(move.time_ns, move.end_ns))
      continue;
    operation.command = {"DISCARD"};
    operation.reply = Status{"OK"};
  }
}

}  // namespace

const ServerNode* replica_of(const History& history, std::uint32_t client) {
  const auto found = std::ranges::find_if(history.header.nodes, [&](const ServerNode& node) {
    return node.role == replica_role && std::ranges::count(node.clients, history.clients[client]) > 0;
  });
  return found != history.header.nodes.end() ? &*found : nullptr;
}

std::optional<History> as_one_server(const History& history, const Dialect& dialect) {
  const bool has_replicas = std::ranges::count(history.header.nodes, replica_role, &ServerNode::role) > 0;
  const auto has_event = [&](Event::Kind kind) {
    return std::ranges::count(history.events, kind, &Event::kind) > 0;
  };
  std::optional<UnreplicatedDetails> details;
  if (has_replicas || has_event(Event::Kind::restart)) details.emplace(history, dialect);
  const bool may_lose_details = details && details->exist();
  if (!has_replicas && !may_lose_details && !has_event(Event::Kind::move)) return std::nullopt;
  History result = history;
  if (has_replicas) move_replica_calls_back(history, result);
  if (may_lose_details) forget_unreplicated(history, *details, result);
  for (const Event& event : history.events) {
    if (event.kind == Event::Kind::move) excuse_aborts(event, result);
  }
  result.header.nodes.clear();
  std::erase_if(result.events, [](const Event& event) { return event.kind == Event::Kind::move; });
  return result;
}

}  // namespace redlin
