#include "harness/client/round_executor.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/client/interrupt.h"
#include "harness/client/recording_client.h"
#include "harness/client/target_error.h"
#include "histories/format/anomaly_kinds.h"

namespace redlin {
namespace {

std::string_view kind_of(TransportFailure::Cause cause) {
  if (cause == TransportFailure::Cause::silent) return kinds::server_hang;
  return cause == TransportFailure::Cause::garbage ? kinds::protocol_error : kinds::server_crash;
}

}  // namespace

Recording recording_of_failure(const TransportFailure& failure, std::string_view circumstance) {
  if (failure.cause >= TransportFailure::Cause::moved)
    return {.void_because = fmt::format("the server {}", failure.what())};
  return {.server_failure = ServerFailure{kind_of(failure.cause),
                                          fmt::format("{}, the server {}.", circumstance, failure.what())}};
}

RoundExecutor::RoundExecutor(const Round& round, TransportFactory& transports, std::int64_t patience_ns)
    : round_(round),
      transports_(transports),
      patience_ns_(patience_ns),
      recorders_(round.clients.size()),
      phases_(round.clients.size() + (round.faults.empty() ? 0 : 1)) {
  recording_.history.header.key_prefix = round.key_prefix;
  for (std::size_t i = 0; i < recorders_.size(); ++i)
    recording_.history.clients.push_back(std::to_string(i + 1));
}

RoundExecutor::~RoundExecutor() = default;

void RoundExecutor::add_clients(Scheduler& scheduler, std::size_t first, std::size_t stride) {
  for (std::size_t client = first; client < recorders_.size(); client += stride) {
    recorders_[client] = std::make_unique<RecordingClient>(*this, client, scheduler);
    scheduler.add([recorder = recorders_[client].get()] { recorder->run(); });
  }
}

Recording RoundExecutor::finish() {
  if (error_) std::rethrow_exception(error_);
  if (interrupted()) {
    recording_.server_failure.reset();
    recording_.void_because = "interrupted";
  }
  std::vector<Operation*> by_call;
  for (const auto& recorder : recorders_) {
    for (Operation& operation : recorder->operations()) by_call.push_back(&operation);
  }
  std::ranges::stable_sort(by_call, {},
                           [](const Operation* each) { return std::pair(each->call_ns, each->client); });
  recording_.history.operations.reserve(by_call.size());
  for (Operation* operation : by_call) recording_.history.operations.push_back(std::move(*operation));
  return std::move(recording_);
}

void RoundExecutor::advance(std::size_t participant, std::uint64_t phase) {
  if (phases_[participant].load(std::memory_order_relaxed) >= phase) return;
  phases_[participant] = phase;
  for (const auto& other : phases_) phase = std::min(phase, other.load());
  std::uint64_t open = open_phase_;
  while (open < phase && !open_phase_.compare_exchange_weak(open, phase)) {
  }
}

std::uint32_t RoundExecutor::name_connection(std::string name) {
  const std::scoped_lock lock(mutex_);
  recording_.history.clients.push_back(std::move(name));
  return recording_.history.clients.size() - 1;
}

void RoundExecutor::note(Event event) {
  const std::scoped_lock lock(mutex_);
  recording_.history.events.push_back(std::move(event));
}

void RoundExecutor::count_answers(std::span<const Answer> answers) {
  // Small replies cost little more than their commands did, and counting them would make threads contend.
  constexpr std::size_t counted_bytes_min = 4096;
  constexpr std::size_t push_bytes_min = 256;
  constexpr std::size_t reply_bytes_max = std::size_t{256} << 20U;
  for (const auto& [reply, is_push] : answers) {
    // No command pays for a push.
    const std::size_t bytes = std::max(reply ? memory_bytes(*reply) : 0, is_push ? push_bytes_min : 0);
    if ((is_push || bytes >= counted_bytes_min) && (reply_bytes_ += bytes) > reply_bytes_max)
      throw TargetError("the replies of one round take more than 256 MB, the most that redlin records");
  }
}

void RoundExecutor::fail(const TransportFailure& failure, std::string_view circumstance) {
  const std::scoped_lock lock(mutex_);
  if (over_.exchange(true)) return;
  Recording failed = recording_of_failure(failure, circumstance);
  recording_.server_failure = std::move(failed.server_failure);
  recording_.void_because = std::move(failed.void_because);
}

void RoundExecutor::abort(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  over_ = true;
  if (!error_) error_ = std::move(error);
}

bool RoundExecutor::over() const { return over_ || interrupted(); }

bool RoundExecutor::in_flight(std::size_t clients) const {
  return std::ranges::any_of(std::span(recorders_).first(std::min(clients, recorders_.size())),
                             &RecordingClient::in_flight);
}

void RoundExecutor::fail_or_suspend(const TransportFailure& failure, std::string circumstance) {
  using enum TransportFailure::Cause;
  if (!transports_.follows_failovers || failure.cause == garbage || failure.cause == moved)
    return fail(failure, circumstance);
  outage = {.down = true, .kills = outage.kills + 1, .killed_ns = never_ns};
  suspension_.emplace(failure, std::move(circumstance));
}

// The old primary's last replies are read first, so that they precede the failover in the history.
void RoundExecutor::await_server(Scheduler& scheduler) {
  scheduler.wait([&] { return !outage.down || over() || (suspension_ && !in_flight()); });
  if (!suspension_ || over()) return;
  const auto [failure, circumstance] = *std::exchange(suspension_, std::nullopt);
  const std::int64_t quiet_ns = scheduler.now_ns();
  if (!transports_.follow_failover()) return fail(failure, circumstance);
  note({Event::Kind::restart, quiet_ns, scheduler.now_ns(), {}, std::string(failover_text)});
  outage.down = false;
}

}  // namespace redlin
