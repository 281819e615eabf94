#include "checker/core/replay.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <limits>

namespace redlin::checker {
namespace {

bool keeps_to_schedule(const Schedule& schedule, const SearchResult& result) {
  std::vector<Position> next(schedule.client_count());
  for (std::uint32_t client = 0; client < next.size(); ++client) next[client] = schedule.first(client);
  auto latest_call = std::numeric_limits<std::int64_t>::min();
  for (const auto& placement : result.order) {
    const auto& span = schedule.span(placement.operation);
    latest_call = std::max(latest_call, span.call);
    if (span.end < latest_call || schedule.position(placement.operation) != next[span.client]++) return false;
  }
  for (std::uint32_t client = 0; client < next.size() && !result.culprit; ++client) {
    if (next[client] < schedule.past_last(client) && !schedule.span(schedule.at(next[client])).lost)
      return false;
  }
  return true;
}

}  // namespace

class WitnessReplay::Runner {
 public:
  Runner(Problem& problem, const Budget& budget) : problem_(problem), budget_(budget) {}

  bool run(std::span<const Placement> order) {
    for (const auto& [operation, successor] : order) {
      budget_.spend([&] { return problem_.value_bytes(); });
      successors_.truncate(0);
      const auto count =
          successors_.add(problem_, operation, [&](Cell cell) { return value_in(state_, cell); });
      if (successor >= count) return false;
      apply_writes(successors_[successor], state_);
      if (collector_.is_due()) collector_.keep_only(state_);
    }
    return true;
  }
  State take_state() { return std::move(state_); }

 private:
  Problem& problem_;
  Budget budget_;
  State state_;
  Successors successors_;
  Collector collector_{problem_};
};

// Replays an order on another thread while the search is still extending it.
class WitnessReplay::Follower {
 public:
  Follower(Problem& problem, const Budget& budget, std::size_t size_max) : runner_(problem, budget) {
    order_.reserve(size_max);
    state_ = std::async(std::launch::async, [this, first = order_.data()] { return follow(first); });
  }
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower() { publish(last); }

  [[nodiscard]] bool leads_to(std::span<const Placement> order) const {
    return order_.size() <= order.size() && order.size() <= order_.capacity() &&
           std::ranges::equal(order_, order.first(order_.size()));
  }
  void extend_to(std::span<const Placement> order, bool is_last) {
    order_.insert(order_.end(), order.begin() + std::ssize(order_), order.end());
    publish(order_.size() | (is_last ? last : 0));
  }
  std::optional<State> wait() { return state_.get(); }

 private:
  static constexpr std::uint64_t last = std::uint64_t{1} << 63U;

  void publish(std::uint64_t news) {
    news_.store(news);
    news_.notify_one();
  }

  std::optional<State> follow(const Placement* first) {
    for (std::uint64_t done = 0;;) {
      news_.wait(done);
      const auto news = news_.load();
      const auto count = news & ~last;
      if (count < done || !runner_.run({first + done, first + count})) return std::nullopt;
      if (news != count) return runner_.take_state();
      done = count;
    }
  }

  Runner runner_;
  std::vector<Placement> order_;        // Never moves, as the other thread reads it.
  std::atomic<std::uint64_t> news_{0};  // The length of order_, plus the bit `last` once it is complete.
  std::future<std::optional<State>> state_;
};

WitnessReplay::WitnessReplay(Problem& problem, const Schedule& schedule, const Budget& budget)
    : problem_(problem), schedule_(schedule), budget_(budget) {}

WitnessReplay::~WitnessReplay() = default;

void WitnessReplay::start_on(std::span<const Placement> beginning) {
  if (!follower_) follower_ = std::make_unique<Follower>(problem_, budget_, schedule_.size());
  follower_->extend_to(beginning, false);
}

std::optional<State> WitnessReplay::finish(const SearchResult& result) {
  if (const auto follower = std::move(follower_); follower && follower->leads_to(result.order)) {
    follower->extend_to(result.order, true);
    return keeps_to_schedule(schedule_, result) ? follower->wait() : std::nullopt;
  }
  Runner runner(problem_, budget_);
  if (!keeps_to_schedule(schedule_, result) || !runner.run(result.order)) return std::nullopt;
  return runner.take_state();
}

Verdict verdict_after_replay(const SearchResult& result, WitnessReplay& replay) {
  auto state = replay.finish(result);
  if (!state)
    return Undecided{"the order found did not replay: the model's footprints are wrong, or its steps vary"};
  std::vector<OperationId> order;
  order.reserve(result.order.size());
  for (const auto& placement : result.order) order.push_back(placement.operation);
  if (result.culprit) return Violation{*result.culprit, std::move(order), std::move(*state)};
  return Linearizable{std::move(order)};
}

}  // namespace redlin::checker
