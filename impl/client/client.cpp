#include "impl/client/client.h"

#include <algorithm>
#include <utility>

#include <boost/container/static_vector.hpp>

#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

std::string unknown_command_error(Args args) {
  constexpr std::size_t shown_bytes_max = 256;
  std::string error = "ERR unknown command '" + excerpt(args[0]) + "', with args beginning with: ";
  for (std::size_t i = 1; i < args.size() && error.size() < shown_bytes_max; ++i)
    error += "'" + excerpt(args[i]) + "' ";
  return error;
}

// These change what every client reads under any one lock, or reach keys that they do not name.
bool needs_all_locks(const CommandSpec& spec, Args args) {
  if (spec.has(CommandSpec::whole_database) || spec.has(CommandSpec::changes_subscriptions)) return true;
  if (spec.family == Family::connection) return spec.has(CommandSpec::server_wide);
  if (spec.family == Family::server) return spec.name == "INFO";
  if (spec.family == Family::script) return !spec.has(CommandSpec::runs_script);
  return spec.has(CommandSpec::reaches_further) && !key_patterns(spec, args).empty();
}

bool is_for_listeners(const CommandSpec& spec) {
  return spec.has(CommandSpec::changes_subscriptions) || spec.name == "PING" || spec.name == "QUIT" ||
         spec.name == "RESET";
}

}  // namespace

Client::Client(Shared& engine, std::function<void()> wake, ClientDetails known)
    : shared(engine),
      id(++engine.last_client_id),
      subscriber(engine.channels, out, std::move(wake)),
      details(std::move(known)),
      keys_(engine.store, id),
      waiter_(*this, [this] { on_served(); }) {
  details.connected_ms = engine.store.clock_ms();
  const std::scoped_lock lock(shared.mutex);
  shared.clients[id] = this;
}

Client::~Client() {
  if (is_orphan_) return;
  end_pipeline();
  if (keys_.store.has(Bug::half_applied_exec) && in_multi_) exec();
  if (keys_.store.has(Bug::blocked_client_outlives_connection) && blocked()) leave_orphan();
  if (blocked()) waiter_.end(keys_, out);
  forget_watches();
  forget_subscriptions();
  const std::scoped_lock lock(shared.mutex);
  shared.clients.erase(id);
}

void Client::quit() {
  forget_subscriptions();
  quitting = true;
  out.ok();
}

void Client::forget_subscriptions() {
  if (!subscriber.subscribed()) return;
  const LockSet::Scope scope(keys_.locks);
  keys_.locks.add_all();
  keys_.locks.acquire();
  subscriber.collect();
  subscriber.unsubscribe_from_all();
}

void Client::lock_and_collect() {
  const LockSet::Scope scope(keys_.locks);
  keys_.locks.add(mail_stripe);
  keys_.locks.acquire();
  subscriber.collect();
}

// A subscriber's reply must follow the messages of every earlier step, and precede those of every later one.
void Client::begin_step() {
  keys_.begin_step();
  if (!subscriber.subscribed()) return;
  keys_.locks.extend_to_mail();
  subscriber.collect();
}

// For the same reason, the reply to a subscriber's waiting command takes its place among the mail.
void Client::on_served() {
  if (Output& reply = waiter_.reply(); subscriber.subscribed() && reply.size() > 0) {
    subscriber.post(reply.bytes());
    reply.clear();
  }
  subscriber.wake();
}

void Client::prefetch(Requests requests) {
  constexpr std::size_t requests_min = 8;
  if (requests.size() < requests_min) return;
  boost::container::static_vector<std::uint64_t, 2 * batch_requests_max> hashes;
  for (const ParsedRequest& request : requests) {
    if (request.spec == nullptr || !request.spec->accepts_count(request.args.size())) continue;
    request.for_each_key([&](std::string_view key) {
      if (hashes.size() < hashes.capacity()) hashes.push_back(hash_bytes(key));
    });
  }
  keys_.store.prefetch(keys_.selected, {hashes.data(), hashes.size()});
}

void Client::execute(const ParsedRequest& request) {
  stopped_a_script = false;
  collect_messages();
  out.begin_reply();
  if (keys_.store.has(Bug::none) || !take_faulty_shortcut(request.args)) dispatch(request);
  out.end_reply();
}

bool Client::try_unblock() {
  if (blocked()) waiter_.retry_if_due(keys_);
  const bool due = blocked() && waiter_.due(keys_.store);
  collect_messages();
  if (due) {
    out.begin_reply();
    waiter_.end(keys_, out);
  }
  return !blocked();
}

void Client::dispatch(const ParsedRequest& request) {
  const auto& [spec, args] = request;
  if (spec == nullptr) return refuse(spec, args.empty() ? "ERR empty command" : unknown_command_error(args));
  if (!spec->accepts_count(args.size())) return refuse(spec, arity_error(*spec));
  const Binding& binding = bindings_[command_index(*spec)];
  if (binding.handler == nullptr ||
      (spec->family == Family::server && spec->name == "COMMAND" && args.size() > 1)) {
    if (!is_container(*spec)) return refuse(spec, unknown_command_error(args));
    return refuse(spec, "ERR unknown subcommand '" + excerpt(args[1]) + "' of " + std::string(spec->name));
  }
  if (only_listens() && !in_multi_ && !is_for_listeners(*spec)) {
    return refuse(
        spec,
        "ERR Can't execute '" + to_lower(spec->name) +
            "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context");
  }
  if (binding.controls_connection) {
    std::optional<WaitRequest> no_wait;
    return binding.handler({*spec, args, keys_, out, *this, &no_wait});
  }
  in_multi_ ? enqueue(request) : run_alone(request);
}

void Client::run(const ParsedRequest& request, const HandlerCall& call) {
  const bool writes = request.spec->has(CommandSpec::writes);
  if (writes && keys_.tentative() && !request.spec->has(CommandSpec::runs_script)) {
    for (const KeyUse use : key_uses(*request.spec, request.args)) {
      if (use.may_write) keys_.save(keys_.selected, request.args[use.position]);
    }
  }
  keys_.writing = writes;
  bindings_[command_index(*request.spec)].handler(call);
  keys_.writing = true;

  if (keys_.store.has(Bug::watch_aborts_on_read) && writes) {
    for (const KeyUse use : key_uses(*request.spec, request.args)) {
      if (!use.may_write) keys_.open(request.args[use.position]).changed();
    }
  }
}

void Client::run_alone(const ParsedRequest& request) {
  const LockSet::Scope scope(keys_.locks);
  std::optional<WaitRequest> wait;
  const HandlerCall call{*request.spec, request.args, keys_, out, *this, &wait};
  atomically({&request, 1}, [&] {
    run(request, call);
    if (wait) waiter_.begin(call, *wait);
  });
}

void Client::run_inside(const ParsedRequest& request, Output& reply, bool in_script) {
  run(request, {*request.spec, request.args, keys_, reply, *this, nullptr, in_script});

  const StripedStore& store = keys_.store;
  if (store.has(in_script ? Bug::torn_script : Bug::torn_exec)) keys_.let_others_in();
  if (store.has(Bug::blocked_client_not_woken) && in_script) keys_.ready.clear();
  if (store.has(Bug::blocked_client_served_early)) Waiter::serve_ready(keys_);
  if (store.has(Bug::reader_served_early) && request.spec->family == Family::stream)
    Waiter::serve_ready(keys_);
  if (store.has(Bug::expiry_inside_transaction)) {
    store.race_window();
    keys_.begin_step();
  }
}

ScriptReach Client::lock_for(Requests requests) {
  LockSet& locks = keys_.locks;
  unsigned flags = 0;
  for (const ParsedRequest& request : requests) {
    flags |= request.spec->flags;
    if (needs_all_locks(*request.spec, request.args)) locks.add_all();
    request.for_each_key([&](std::string_view key) { locks.add(stripe_of(hash_bytes(key))); });
  }
  locks.acquire();

  // What follows can only be read under a lock.
  ScriptReach reach = ScriptReach::declared_keys;
  for (const auto& [spec, args] : (flags & CommandSpec::runs_script) != 0 ? requests : Requests()) {
    if (!spec->has(CommandSpec::runs_script)) continue;
    const std::atomic<ScriptReach>* known = shared.scripts.reach_of(*spec, args);
    reach =
        std::max(reach, known != nullptr ? known->load(std::memory_order_relaxed) : ScriptReach::everything);
  }
  if (keys_.store.has(Bug::runtime_error_mishandled) && (flags & CommandSpec::runs_script) != 0)
    reach = ScriptReach::everything;
  if (!locks.covers_all() &&
      (reach == ScriptReach::everything || ((flags & CommandSpec::writes) != 0 && locks.has_waiters()))) {
    locks.trade_for_all();
  }
  begin_step();
  return locks.covers_all() ? ScriptReach::everything : reach;
}

void Client::run_tentatively(Requests requests, const std::function<void()>& body) {
  const std::size_t reply_start = out.size();
  const std::size_t selected = keys_.selected;
  const bool resp3 = out.resp3;
  keys_.begin_tentative();
  try {
    body();
    return keys_.commit();
  } catch (const NeedsAllLocks&) {
    keys_.roll_back();
  }
  for (const auto& [spec, args] : requests) {
    std::atomic<ScriptReach>* reach =
        spec->has(CommandSpec::runs_script) ? shared.scripts.reach_of(*spec, args) : nullptr;
    if (reach != nullptr && *reach == ScriptReach::unknown) *reach = ScriptReach::everything;
  }
  out.truncate(reply_start);
  out.resp3 = resp3;
  keys_.selected = selected;
  keys_.writing = true;
  keys_.locks.trade_for_all();
  begin_step();
  body();
}

}  // namespace redlin::impl
