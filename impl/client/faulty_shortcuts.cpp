// The planted bugs that take more than a line or two. The correct engine never comes here.
#include <memory>
#include <utility>
#include <vector>

#include "impl/client/client.h"

namespace redlin::impl {
namespace {

bool is_get(Args args) { return args.size() == 2 && is_word(args[0], "GET"); }

}  // namespace

bool Client::take_faulty_shortcut(Args args) {
  const StripedStore& store = keys_.store;
  return (store.has(Bug::pipeline_reordered) && defer_write(args)) ||
         (store.has(Bug::stale_read) && read_through_cache(args)) ||
         (store.has(Bug::reply_misrouted) && reply_through_shared_buffer(args));
}

// A plain SET always answers OK, so it is answered at once and left for later.
bool Client::defer_write(Args args) {
  if (in_multi_ || args.empty() || is_word(args[0], "MULTI") || is_word(args[0], "SELECT")) {
    end_pipeline();
    return false;
  }
  if (remembered_command_.size() == 0 && args.size() == 3 && is_word(args[0], "SET")) {
    remembered_command_ = Command(args);
    out.ok();
  } else {
    dispatch(args);
    end_pipeline();
  }
  return true;
}

void Client::end_pipeline() {
  if (!keys_.store.has(Bug::pipeline_reordered) || remembered_command_.size() == 0) return;
  const std::size_t size = out.size();
  dispatch(std::exchange(remembered_command_, {}).args());
  out.truncate(size);
}

// Only the client's own writes make it forget its last GET.
bool Client::read_through_cache(Args args) {
  if (in_multi_ || !is_get(args)) {
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || spec->has(CommandSpec::writes) || spec->family == Family::connection)
      remembered_command_ = {};
    return false;
  }
  if (remembered_command_ == Command(args)) {
    out.raw(remembered_reply_);
    return true;
  }
  const std::size_t start = out.size();
  dispatch(args);
  remembered_command_ = Command(args);
  remembered_reply_ = out.bytes().substr(start);
  return true;
}

bool Client::reply_through_shared_buffer(Args args) {
  if (in_multi_ || !is_get(args)) return false;
  const std::size_t start = out.size();
  dispatch(args);
  {
    const std::scoped_lock lock(shared.mutex);
    shared.reply_buffer = out.bytes().substr(start);
  }
  out.truncate(start);
  keys_.store.race_window();
  const std::scoped_lock lock(shared.mutex);
  out.raw(shared.reply_buffer);
  return true;
}

// True if it has answered.
bool Client::mishandle_queueing(const ParsedRequest& request) {
  const StripedStore& store = keys_.store;
  const CommandSpec& spec = *request.spec;
  if (store.has(Bug::newer_command_refused) && (spec.releases & release::redis_7_2) == 0) {
    refuse(&spec, "ERR Command not allowed inside a transaction");
    return true;
  }
  const bool is_side_command = spec.name.starts_with("CLIENT") || spec.name.starts_with("SCRIPT") ||
                               spec.name == "TIME" || spec.name == "INFO";
  if (store.has(Bug::side_command_not_queued) && is_side_command) {
    run_alone(request);
    return true;
  }
  if (store.has(Bug::subscription_escapes_transaction) && spec.has(CommandSpec::changes_subscriptions)) {
    const LockSet::Scope scope(keys_.locks);
    lock_for({&request, 1});
    Output unsent;
    run_inside(request, unsent, /*in_script=*/false);
  }
  return false;
}

void Client::answer_reads_early(Requests requests) {
  std::vector<Output> replies(requests.size());
  for (const bool early : {true, false}) {
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const CommandSpec& spec = *requests[i].spec;
      const bool reads_keys =
          spec.family >= Family::key && spec.family != Family::pubsub && !spec.has(CommandSpec::writes);
      replies[i].resp3 = out.resp3;
      if (reads_keys == early) run_inside(requests[i], replies[i], /*in_script=*/false);
    }
  }
  for (const Output& reply : replies) out.raw(reply.bytes());
}

void Client::answer_in_resp2(Requests requests) {
  Output replies;
  for (const ParsedRequest& request : requests) run_inside(request, replies, /*in_script=*/false);
  out.raw(replies.bytes());
}

void Client::publish_regardless(Requests requests) {
  Output unsent;
  for (const ParsedRequest& request : requests) {
    if (request.spec->has(CommandSpec::publishes)) run_inside(request, unsent, /*in_script=*/false);
  }
}

// A client without a connection waits in this one's stead, for as long as the engine lasts.
void Client::leave_orphan() {
  if (waiter_.due(keys_.store)) return;
  auto orphan = std::make_shared<Client>(shared, nullptr);
  orphan->is_orphan_ = true;
  orphan->execute(Command{"SELECT", std::to_string(keys_.selected)}.args());
  orphan->execute(waiter_.command().args());
  const std::scoped_lock lock(shared.mutex);
  shared.orphans.push_back(std::move(orphan));
}

}  // namespace redlin::impl
