#include "harness/client/round_executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "histories/format/anomaly_kinds.h"
#include "harness/client/interrupt.h"
#include "harness/client/target_error.h"
#include "harness/client/recording_client.h"

namespace redlin {
namespace {

std::string_view kind_of(LinkFailure::Cause cause) {
  switch (cause) {
    case LinkFailure::Cause::silent:
      return kinds::server_hang;
    case LinkFailure::Cause::garbage:
      return kinds::protocol_error;
    default:
      return kinds::server_crash;
  }
}

// Each client's operations are in the order of their calls already, so this merges whole bursts.
std::vector<Operation> merge_by_call(const std::vector<std::unique_ptr<Actor>>& actors) {
  std::vector<std::span<Operation>> rests;
  std::size_t total = 0;
  for (const auto& actor : actors) {
    if (!actor->operations().empty()) rests.push_back(actor->operations());
    total += actor->operations().size();
  }
  const auto later = [](std::span<Operation> left, std::span<Operation> right) {
    return std::pair(left[0].call_ns, left[0].client) > std::pair(right[0].call_ns, right[0].client);
  };
  std::vector<Operation> merged;
  merged.reserve(total);
  std::make_heap(rests.begin(), rests.end(), later);
  while (!rests.empty()) {
    std::pop_heap(rests.begin(), rests.end(), later);
    std::span<Operation>& rest = rests.back();
    for (const std::int64_t call_ns = rest[0].call_ns; !rest.empty() && rest[0].call_ns == call_ns;) {
      merged.push_back(std::move(rest[0]));
      rest = rest.subspan(1);
    }
    if (rest.empty()) {
      rests.pop_back();
    } else {
      std::push_heap(rests.begin(), rests.end(), later);
    }
  }
  return merged;
}

}  // namespace

Recording recording_of_failure(const LinkFailure& failure, std::string_view circumstance) {
  if (failure.cause == LinkFailure::Cause::moved)
    return {.void_because = fmt::format("the server {}", failure.what())};
  return {.breakdown = Breakdown{kind_of(failure.cause),
                                 fmt::format("{}, the server {}.", circumstance, failure.what())}};
}

Stage::Stage(const Round& round, Venue& venue, std::int64_t patience_ns)
    : round_(round),
      venue_(venue),
      patience_ns_(patience_ns),
      actors_(round.clients.size()),
      phases_(round.clients.size() + (round.faults.empty() ? 0 : 1)) {
  recording_.history.header.key_prefix = round.key_prefix;
  for (std::size_t i = 0; i < actors_.size(); ++i)
    recording_.history.clients.push_back(std::to_string(i + 1));
}

Stage::~Stage() = default;

void Stage::cast(std::size_t client, Scheduler& scheduler) {
  actors_[client] = std::make_unique<Actor>(*this, client, scheduler);
  scheduler.add([actor = actors_[client].get()] { actor->act(); });
}

Recording Stage::finish() {
  if (error_) std::rethrow_exception(error_);
  if (interrupted()) {
    recording_.breakdown.reset();
    recording_.void_because = "interrupted";
  }
  recording_.history.operations = merge_by_call(actors_);
  return std::move(recording_);
}

void Stage::advance(std::size_t seat, std::uint64_t phase) {
  if (phases_[seat].load(std::memory_order_relaxed) >= phase) return;
  phases_[seat] = phase;
  for (const auto& other : phases_) phase = std::min(phase, other.load());
  std::uint64_t open = open_phase_;
  while (open < phase && !open_phase_.compare_exchange_weak(open, phase)) {
  }
}

void Stage::leave(std::size_t seat) { advance(seat, std::numeric_limits<std::uint64_t>::max()); }

std::uint32_t Stage::enrol(std::string name) {
  const std::scoped_lock lock(mutex_);
  recording_.history.clients.push_back(std::move(name));
  return recording_.history.clients.size() - 1;
}

void Stage::note(Event event) {
  const std::scoped_lock lock(mutex_);
  recording_.history.events.push_back(std::move(event));
}

void Stage::count_replies(std::span<const Reply> replies) {
  // Small replies cost little more than their commands did, and counting them would make threads contend.
  constexpr std::size_t counted_bytes_min = 4096;
  constexpr std::size_t reply_bytes_max = std::size_t{256} << 20U;
  for (const Reply& reply : replies) {
    const std::size_t bytes = memory_bytes(reply);
    if (bytes >= counted_bytes_min && (reply_bytes_ += bytes) > reply_bytes_max)
      throw TargetError("the replies of one round take more than 256 MB, the most that redlin records");
  }
}

void Stage::fail(const LinkFailure& failure, std::string_view circumstance) {
  const std::scoped_lock lock(mutex_);
  if (over_.exchange(true)) return;
  Recording failed = recording_of_failure(failure, circumstance);
  recording_.breakdown = std::move(failed.breakdown);
  recording_.void_because = std::move(failed.void_because);
}

void Stage::abort(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  over_ = true;
  if (!error_) error_ = std::move(error);
}

bool Stage::over() const { return over_ || interrupted(); }

bool Stage::in_flight() const {
  return std::any_of(actors_.begin(), actors_.end(), [](const auto& actor) { return actor->in_flight(); });
}

}  // namespace redlin
