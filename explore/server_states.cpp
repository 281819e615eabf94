#include "explore/server_states.h"

#include <algorithm>
#include <utility>

#include "model/stream/stream_state.h"

namespace redlin::scenario {
namespace {

// A century. Later deadlines never come, as the clock would overflow.
constexpr std::int64_t timer_ms_max = std::int64_t{100} * 365 * 24 * 3600 * 1000;

using IdleLimits = std::set<std::int64_t>;

void add_idle_timers(const model::KeyState& key_state, const IdleLimits& limits_ms, std::int64_t now_ms,
                     std::vector<std::int64_t>& timers) {
  const auto* stream = key_state.value ? std::get_if<model::Stream>(&*key_state.value) : nullptr;
  if (stream == nullptr || limits_ms.empty()) return;
  for (const model::ConsumerGroup& group : stream->state().groups.in_order().items()) {
    for (const model::PendingEntry& entry : group.pending.items()) {
      const auto idle_ms = now_ms - entry.delivered.window.latest_ms;
      for (const auto limit_ms : limits_ms) {
        if (idle_ms < limit_ms && limit_ms <= timer_ms_max) timers.push_back(limit_ms - idle_ms);
      }
    }
  }
}

// How long until each key expires, each pending entry reaches each idle limit, and the first blocked client
// times out, in order.
std::vector<std::int64_t> timers_ms(const model::Server& server, const IdleLimits& limits_ms) {
  std::vector<std::int64_t> timers;
  const auto now_ms = server.now_ns() / ns_per_ms;
  for (const auto key : server.store().keys()) {
    add_idle_timers(server.store().at(key), limits_ms, now_ms, timers);
    const auto& deadline = server.store().at(key).deadline;
    if (!deadline || deadline->window.latest_ms < now_ms || deadline->window.latest_ms > timer_ms_max)
      continue;
    timers.push_back(deadline->window.latest_ms + 1 - now_ms);
  }
  if (const auto timeout_ns = server.next_timeout_ns()) timers.push_back((*timeout_ns / ns_per_ms) - now_ms);
  std::ranges::sort(timers);
  return timers;
}

// Time otherwise jumps from one timer to the next, so a new short timer would always end before a long one
// that is already running. These waits give the other orders. Each aims at the middle of the gap between two
// timers, which leaves room for later timers on both sides.
std::vector<std::int64_t> reordering_waits_ms(const model::Server& before, const model::Server& after,
                                              const IdleLimits& limits_ms) {
  std::vector<std::int64_t> waits;
  const auto running = timers_ms(before, limits_ms);
  if (running.empty()) return waits;
  std::vector<std::int64_t> started;
  std::ranges::set_difference(timers_ms(after, limits_ms), running, std::back_inserter(started));
  for (const auto length : started) {
    for (auto other = std::ranges::lower_bound(running, length); other != running.end(); ++other) {
      const auto next = other + 1 == running.end() ? INT64_MAX : other[1] - length;
      const auto least = *other - length + 1;
      const auto most = std::min(next, running.front()) - 1;
      if (least <= most) waits.push_back((least + most) / 2);
    }
  }
  return waits;
}

// Neither a watch, nor a cached script, nor the removal of an expired key counts.
bool keys_differ(const model::Server& before, const model::Server& after) {
  const auto differs = [&](model::Key key) {
    const model::KeyState& old = before.store().at(key);
    const model::KeyState& fresh = after.store().at(key);
    const bool had_expired = old.deadline && old.deadline->window.latest_ms < before.now_ns() / ns_per_ms;
    return key.database >= 0 && (fresh.value || !had_expired) &&
           (old.value != fresh.value || old.deadline != fresh.deadline);
  };
  return std::ranges::any_of(after.store().keys(), differs) ||
         std::ranges::any_of(before.store().keys(), differs);
}

}  // namespace

ServerId ServerStates::id_of(model::Server server) {
  const auto key = hash(server);
  for (auto [each, end] = ids_by_hash_.equal_range(key); each != end; ++each) {
    if (entries_[each->second].server == server) return each->second;
  }
  set_next_timer(entries_.emplace_back(Entry{std::move(server)}));
  return ids_by_hash_.emplace(key, entries_.size() - 1)->second;
}

void ServerStates::set_next_timer(Entry& entry) const {
  const auto timers = timers_ms(entry.server, idle_limits_ms_);
  entry.next_timer_ms = timers.empty() ? std::nullopt : std::optional(timers.front());
}

void ServerStates::learn_idle_limits(const model::Choices& choices) {
  if (std::ranges::includes(idle_limits_ms_, choices.idle_limits_ms())) return;
  idle_limits_ms_.insert(choices.idle_limits_ms().begin(), choices.idle_limits_ms().end());
  for (Entry& entry : entries_) set_next_timer(entry);
  known_effects_.clear();
}

std::vector<ServerTransition>& ServerStates::effects(ServerId id, Cause cause, std::uint32_t client,
                                                     std::uint64_t detail) {
  const auto place = (std::uint64_t{id} << 32U) | (client << 8U) | static_cast<std::uint8_t>(cause);
  auto*& list = known_effects_[{place, detail}];
  if (list == nullptr) list = &effect_lists_.emplace_back();
  return *list;
}

ServerTransition ServerStates::effect_of(model::Server server) {
  ServerTransition effect;
  for (const auto& [client, reply, is_push] : server.take_deliveries()) {
    if (is_push) throw model::Unjudgeable{"a client of a scenario cannot receive messages"};
    effect.deliveries.push_back({client, client_states_.id_of(reply)});
  }
  effect.server = id_of(std::move(server));
  return effect;
}

const std::vector<ServerTransition>& ServerStates::after_command(ServerId id, std::uint32_t client,
                                                                 const Node& sender) {
  auto& known =
      effects(id, Cause::command, client,
              (std::uint64_t{sender.command_id} * 2) + (driver_.reads_order(sender.request) ? 1 : 0));
  if (!known.empty()) return known;
  std::vector<ServerTransition> found;
  model::Choices choices = new_choices();
  RequestListener listener(driver_, sender.request, incompleteness_);
  do {
    auto server = (*this)[id];
    const auto reply = listener.execute(server, client, choices);
    auto& effect = found.emplace_back(effect_of(std::move(server)));
    if (reply) effect.reply = client_states_.id_of(*reply);
    effect.reads = listener.reads();
    effect.outcome = found.size() - 1;
    effect.changes_keys = keys_differ((*this)[id], (*this)[effect.server]);
    if (next_timer_ms(id))
      effect.reordering_waits_ms = reordering_waits_ms((*this)[id], (*this)[effect.server], idle_limits_ms_);
  } while (choices.next());
  learn_idle_limits(choices);
  return known = std::move(found);
}

const ServerTransition& ServerStates::after_wait(ServerId id, std::int64_t wait_ms) {
  auto& known = effects(id, Cause::wait, 0, static_cast<std::uint64_t>(wait_ms));
  if (known.empty()) {
    auto server = (*this)[id];
    server.advance_to(server.now_ns() + (wait_ms * ns_per_ms));
    known.push_back(effect_of(std::move(server)));
  }
  return known.front();
}

ServerId ServerStates::after_disconnect(ServerId id, std::uint32_t client) {
  auto& known = effects(id, Cause::disconnect, client, 0);
  if (known.empty()) {
    auto server = (*this)[id];
    server.disconnect(client);
    known.push_back(effect_of(std::move(server)));
  }
  return known.front().server;
}

}  // namespace redlin::scenario
