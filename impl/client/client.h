// One connection's state, and how its commands become atomic steps.
//
// A step is a plain command, or a whole EXEC. It takes the locks of every key that it names, runs, and
// releases them. A step with a script that might reach further runs tentatively: if the script does, the
// step is undone and runs again under all locks.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "impl/client/command_queue.h"
#include "impl/client/shared.h"
#include "impl/client/waiter.h"
#include "impl/client/watch_list.h"
#include "impl/commands/call.h"
#include "impl/commands/output.h"
#include "impl/store/keyspace.h"

namespace redlin::impl {

// What CLIENT LIST shows. It changes only within a step.
struct ClientDetails {
  std::string address;
  std::string local_address;
  std::string name;
  std::string library_name;
  std::string library_version;
  std::int64_t connected_ms = 0;
};

// For use by one thread at a time.
class Client {
 public:
  // `wake` is called, on any thread, when try_unblock() has something to do or the client has been dropped.
  Client(Shared& engine, std::function<void()> wake, ClientDetails known = {});
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  // Appends the reply to `out`, unless the command is left waiting. Must not be called while one is.
  void execute(const ParsedRequest& request);
  void execute(Args args) { execute({find_command(args), args}); }
  // Starts fetching the keys of commands that are about to be executed into the processor's cache.
  void prefetch(Requests requests);
  // Call when no further command has arrived.
  void end_pipeline();

  [[nodiscard]] bool blocked() const { return waiter_.waiting(); }
  [[nodiscard]] std::optional<std::int64_t> deadline_ms() const { return waiter_.deadline_ms(); }
  // Appends any messages, and answers the waiting command if it was served or has timed out. False while one
  // still waits.
  bool try_unblock();
  // Appends the messages that have come.
  void collect_messages() {
    if (subscriber.has_mail()) lock_and_collect();
  }
  // A subscriber cannot tell replies from messages in RESP2, so it may send hardly anything.
  [[nodiscard]] bool only_listens() const { return subscriber.subscribed() && !out.resp3; }

  // For another client, which holds every stripe.
  [[nodiscard]] std::size_t database() const { return keys_.selected; }

  // Runs a command within the current step: the next of an EXEC, or one that a script calls.
  void run_inside(const ParsedRequest& request, Output& reply, bool in_script);

  // The commands that control a transaction.
  void multi();
  void exec();
  void discard();
  void watch(const HandlerCall& call);
  void unwatch(const HandlerCall& call);
  void reset();
  void quit();

  Shared& shared;
  const std::uint64_t id;
  Output out;
  Output script_replies;  // What redis.call is answered.
  Subscriber subscriber;
  ClientDetails details;
  bool quitting = false;
  bool stopped_a_script = false;  // In the latest command, at one of the limits.

 private:
  void dispatch(const ParsedRequest& request);
  void dispatch(Args args) { dispatch({find_command(args), args}); }
  void refuse(const CommandSpec* spec, std::string_view error);
  void enqueue(const ParsedRequest& request);
  void run(const ParsedRequest& request, const HandlerCall& call);
  void run_alone(const ParsedRequest& request);
  void run_queue(Requests requests);
  void end_transaction();
  void forget_watches();
  void forget_subscriptions();
  void lock_and_collect();
  void begin_step();
  void on_served();
  bool watches_intact();

  // The caller has a LockSet::Scope open.
  ScriptReach lock_for(Requests requests);
  template <class Body>
  void atomically(Requests requests, const Body& body);
  void run_tentatively(Requests requests, const std::function<void()>& body);

  // Planted bugs, in faulty_shortcuts.cpp.
  bool take_faulty_shortcut(Args args);
  bool defer_write(Args args);
  bool read_through_cache(Args args);
  bool reply_through_shared_buffer(Args args);
  bool mishandle_queueing(const ParsedRequest& request);
  void answer_reads_early(Requests requests);
  void answer_in_resp2(Requests requests);
  void publish_regardless(Requests requests);
  void leave_orphan();

  std::span<const Binding> bindings_ = bindings_by_row();
  LockedKeys keys_;
  WatchList watches_{keys_};
  Waiter waiter_;
  CommandQueue queue_;
  bool in_multi_ = false;
  bool queue_refused_ = false;

  // Only for planted bugs.
  bool is_orphan_ = false;
  std::uint64_t exec_count_at_watch_ = 0;
  Command remembered_command_;
  std::string remembered_reply_;
};

template <class Body>
void Client::atomically(Requests requests, const Body& body) {
  const ScriptReach reach = lock_for(requests);
  const std::size_t reply_start = out.size();
  reach == ScriptReach::unknown ? run_tentatively(requests, body) : body();
  if (keys_.store.has(Bug::applied_twice)) {
    keys_.store.race_window();
    if (keys_.locks.met_contention() && out.size() > reply_start) {
      out.truncate(reply_start);
      keys_.locks.trade_for_all();
      body();
    }
  }
  if (!keys_.ready.empty()) Waiter::serve_ready(keys_);
}

}  // namespace redlin::impl
