// WATCH, MULTI and EXEC.
#include <string>

#include "impl/client/client.h"

namespace redlin::impl {

void Client::refuse(const CommandSpec* spec, std::string_view error) {
  if (spec != nullptr && spec->name == "EXEC") {
    end_transaction();
    error.remove_prefix(error.find(' '));
    return out.error("EXECABORT Transaction discarded because of:" + std::string(error));
  }
  if (in_multi_ && !keys_.store.has(Bug::queue_error_ignored)) queue_refused_ = true;
  if (in_multi_ && keys_.store.has(Bug::multi_state_wrong)) end_transaction();
  out.error(error);
}

void Client::enqueue(const ParsedRequest& request) {
  if (!keys_.store.has(Bug::none) && mishandle_queueing(request)) return;
  // A transaction that is already doomed need not be kept.
  if (!queue_refused_ && !queue_.push(*request.spec, request.args)) {
    return refuse(request.spec, "ERR the transaction is larger than 1 GiB, or has too many arguments");
  }
  out.raw("+QUEUED\r\n");
}

void Client::forget_watches() {
  if (watches_.empty()) return;
  const LockSet::Scope scope(keys_.locks);
  watches_.add_stripes();
  keys_.locks.acquire();
  watches_.clear();
}

void Client::end_transaction() {
  forget_watches();
  queue_.clear();
  in_multi_ = queue_refused_ = false;
}

void Client::watch(const HandlerCall& call) {
  if (in_multi_) return out.error("ERR WATCH inside MULTI is not allowed");
  const LockSet::Scope scope(keys_.locks);
  const ParsedRequest request{&call.spec, call.args};
  lock_for({&request, 1});
  if (keys_.store.has(Bug::shared_connection) && watches_.empty()) exec_count_at_watch_ = shared.exec_count;
  for (const std::string_view name : call.args.subspan(1)) watches_.add(name);
  Waiter::serve_ready(keys_);
  out.ok();
}

void Client::unwatch(const HandlerCall& call) {
  // Inside MULTI it is queued like any command, and by the time it runs the watches have been checked.
  const bool inside_exec = call.wait == nullptr;
  if (in_multi_ && !inside_exec) return enqueue({&call.spec, call.args});
  if (!inside_exec) forget_watches();
  call.out.ok();
}

void Client::multi() {
  if (in_multi_) return out.error("ERR MULTI calls can not be nested");
  in_multi_ = true;
  out.ok();
}

void Client::discard() {
  if (!in_multi_) {
    if (keys_.store.has(Bug::watch_dropped_early)) forget_watches();
    return out.error("ERR DISCARD without MULTI");
  }
  if (keys_.store.has(Bug::watch_outlives_transaction)) {
    queue_.clear();
    in_multi_ = queue_refused_ = false;
  } else {
    end_transaction();
  }
  out.ok();
}

bool Client::watches_intact() {
  if (keys_.store.has(Bug::shared_connection) && shared.exec_count++ != exec_count_at_watch_) return true;
  return watches_.intact();
}

void Client::exec() {
  const StripedStore& store = keys_.store;
  if (!in_multi_) {
    if (store.has(Bug::watch_dropped_early)) forget_watches();
    return out.error("ERR EXEC without MULTI");
  }
  if (queue_refused_) {
    end_transaction();
    return out.error("EXECABORT Transaction discarded because of previous errors.");
  }
  if (store.has(Bug::watch_check_races_exec) && !watches_.empty()) {
    const LockSet::Scope scope(keys_.locks);
    watches_.add_stripes();
    lock_for({});
    if (watches_intact()) watches_.clear();
    keys_.let_others_in();
  }
  {
    const LockSet::Scope scope(keys_.locks);
    const Requests requests = queue_.requests();
    watches_.add_stripes();
    atomically(requests, [&] { run_queue(requests); });
    watches_.clear();
  }
  end_transaction();
}

void Client::run_queue(Requests requests) {
  if (!watches_intact()) {
    if (keys_.store.has(Bug::message_escapes_transaction)) publish_regardless(requests);
    return keys_.store.has(Bug::abort_reply_shape) ? out.null() : out.null_array();
  }
  out.array(requests.size());
  if (keys_.store.has(Bug::own_writes_unseen)) return answer_reads_early(requests);
  if (keys_.store.has(Bug::resp2_inside_exec)) return answer_in_resp2(requests);
  for (const ParsedRequest& request : requests) run_inside(request, out, /*in_script=*/false);
}

void Client::reset() {
  end_transaction();
  forget_subscriptions();
  const LockSet::Scope scope(keys_.locks);
  keys_.locks.acquire();
  keys_.selected = 0;
  out.resp3 = false;
  details.name.clear();
  out.status("RESET");
}

Bindings transaction_commands() {
  static constexpr bool controls_connection = true;
  return {
      {"WATCH", [](const HandlerCall& call) { call.client.watch(call); }, controls_connection},
      {"UNWATCH", [](const HandlerCall& call) { call.client.unwatch(call); }, controls_connection},
      {"MULTI", [](const HandlerCall& call) { call.client.multi(); }, controls_connection},
      {"EXEC", [](const HandlerCall& call) { call.client.exec(); }, controls_connection},
      {"DISCARD", [](const HandlerCall& call) { call.client.discard(); }, controls_connection},
      {"RESET", [](const HandlerCall& call) { call.client.reset(); }, controls_connection},
  };
}

}  // namespace redlin::impl
