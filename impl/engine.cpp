#include "impl/engine.h"

#include <algorithm>
#include <list>
#include <utility>

#include <boost/container/static_vector.hpp>

#include "impl/client/client.h"
#include "protocol/resp.h"

namespace redlin::impl {

Engine::Engine(EngineOptions options) : shared_(std::make_unique<Shared>(std::move(options))) {}

Engine::~Engine() = default;

bool Engine::reclaim_expired() {
  constexpr std::size_t reclaimed_keys_max = 10'000;
  StripedStore& store = shared_->store;
  LockedKeys keys(store, 0);
  std::size_t reclaimed = 0;
  for (std::size_t i = 0; i < stripe_count; ++i) {
    const std::size_t stripe = shared_->next_swept_stripe++ % stripe_count;
    const LockSet::Scope scope(keys.locks);
    keys.locks.add(stripe);
    keys.locks.acquire();
    keys.begin_step();
    reclaimed += keys.erase_expired(stripe);
    Waiter::serve_ready(keys);
    if (reclaimed >= reclaimed_keys_max) return true;
  }
  return false;
}

void Engine::free_discarded() { shared_->store.free_discarded(); }

std::size_t Engine::key_count() {
  StripedStore& store = shared_->store;
  LockSet locks(store);
  const LockSet::Scope scope(locks);
  locks.acquire();
  std::size_t count = 0;
  for (std::size_t index = 0; index < database_count; ++index) {
    if (store.in_use(index)) count += store.database(index).key_count();
  }
  return count;
}

// Replies take the same path as the server's, as bytes, so testing a session tests the server's code too.
struct Session::State {
  State(Shared& shared, std::function<void()> on_served) : client(shared, std::move(on_served)) {}

  void deliver(std::vector<Reply>& replies) {
    client.end_pipeline();
    client.collect_messages();
    for (std::string_view bytes = client.out.bytes(); !bytes.empty();)
      replies.push_back(parser.parse(bytes).value());
    client.out.clear();
  }

  [[nodiscard]] bool can_run() const {
    return !client.blocked() && !client.subscriber.dropped() && client.out.size() < backlog_bytes_max;
  }

  Client client;
  ReplyParser parser;
  std::list<Command> held_back;  // Behind a waiting pop, or a large reply.
};

Session::Session(Engine& engine, std::function<void()> on_served)
    : state_(std::make_unique<State>(engine.shared(), std::move(on_served))) {}

Session::~Session() = default;

void Session::execute(std::span<const Command> pipeline, std::vector<Reply>& replies) {
  Client& client = state_->client;
  while (!pipeline.empty() && state_->held_back.empty() && state_->can_run()) {
    boost::container::static_vector<ParsedRequest, batch_requests_max> batch;
    for (const Command& command : pipeline.first(std::min(pipeline.size(), batch.capacity()))) {
      batch.push_back({find_command(command.args()), command.args()});
    }
    client.prefetch({batch.data(), batch.size()});
    for (std::size_t i = 0; i < batch.size() && state_->can_run(); ++i, pipeline = pipeline.subspan(1))
      client.execute(batch[i]);
  }
  if (!pipeline.empty()) state_->held_back.insert(state_->held_back.end(), pipeline.begin(), pipeline.end());
  state_->deliver(replies);
}

std::optional<Reply> Session::execute(const Command& command) {
  std::vector<Reply> replies;
  execute({&command, 1}, replies);
  if (replies.empty()) return std::nullopt;
  return std::move(replies.front());
}

bool Session::blocked() const { return state_->client.blocked(); }

bool Session::closed() const { return state_->client.quitting || state_->client.subscriber.dropped(); }

std::optional<std::int64_t> Session::deadline_ms() const { return state_->client.deadline_ms(); }

void Session::resume(std::vector<Reply>& replies) {
  state_->client.try_unblock();
  for (auto& held_back = state_->held_back; !held_back.empty() && state_->can_run(); held_back.pop_front()) {
    state_->client.execute(held_back.front().args());
  }
  state_->deliver(replies);
}

}  // namespace redlin::impl
