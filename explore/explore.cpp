#include "explore/explore.h"

#include <sys/resource.h>

#include <algorithm>
#include <string_view>

#include <fmt/core.h>
#include <boost/unordered/unordered_flat_set.hpp>

#include "histories/workload/random_source.h"
#include "lua/sandbox.h"

namespace redlin::scenario {
namespace {

std::uint64_t peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;  // NOLINT(*-union-access): glibc's layout.
}

// Each state once, numbered in the order found, with the state that it was found from.
class StateTable {
 public:
  explicit StateTable(const ScenarioState& first) : stride_(first.words().size()) { add(first, 0); }

  bool add(const ScenarioState& state, std::uint32_t parent) {
    words_.insert(words_.end(), state.words().begin(), state.words().end());
    const bool is_new = numbers_.insert(size()).second;
    if (is_new) parents_.push_back(parent);
    words_.resize(size() * stride_);
    return is_new;
  }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(parents_.size()); }
  [[nodiscard]] std::span<const std::uint32_t> words(std::uint32_t number) const {
    return std::span(words_).subspan(number * stride_, stride_);
  }
  [[nodiscard]] std::uint32_t parent(std::uint32_t number) const { return parents_[number]; }
  // The extra memory that the next reallocation takes.
  [[nodiscard]] std::uint64_t growth_bytes() const { return words_.size() * sizeof(std::uint32_t); }

 private:
  struct ByContent {
    const StateTable* table;
    [[nodiscard]] std::string_view bytes(std::uint32_t number) const {
      const auto words = table->words(number);
      return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
    }
    std::size_t operator()(std::uint32_t number) const {
      return std::hash<std::string_view>()(bytes(number));
    }
    bool operator()(std::uint32_t left, std::uint32_t right) const { return bytes(left) == bytes(right); }
  };

  std::size_t stride_;
  std::vector<std::uint32_t> words_;
  std::vector<std::uint32_t> parents_;
  boost::unordered_flat_set<std::uint32_t, ByContent, ByContent> numbers_{0, ByContent{this},
                                                                          ByContent{this}};
};

class Explorer {
 public:
  Explorer(TransitionSystem& system, const ExplorationLimits& budget,
           const std::function<void(const ExplorationProgress&)>& on_progress)
      : system_(system), budget_(budget), on_progress_(on_progress) {
    system_.guard_observers([this] { return may_go_on(); });
  }
  ~Explorer() { system_.guard_observers({}); }
  Explorer(const Explorer&) = delete;
  Explorer& operator=(const Explorer&) = delete;

  Exploration run() && {
    bool is_complete = false;
    try {
      search();
      is_complete = !out_of_budget_ && !result_.failure;
    } catch (const model::Unjudgeable& unjudgeable) {
      result_.incompleteness.insert(unjudgeable.reason);
      result_.is_abandoned = true;
    } catch (const ScriptLimitReached& limit) {
      // If the budget ran out, the function that happened to be running is not to blame.
      if (!out_of_budget_) result_.incompleteness.insert(limit.what());
    }
    result_.incompleteness.merge(system_.incompleteness());
    if (is_complete && result_.incompleteness.empty()) result_.unreached = system_.unreached();
    result_.untested = system_.untested(is_complete);
    result_.incompleteness.insert(result_.untested.begin(), result_.untested.end());
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void search() {
    const ScenarioState start = system_.start();
    StateTable table(start);
    if (fails(start, table)) return;
    // Random paths find an endless loop early. Breadth first, it would be met only after all shallower
    // states. The search by switches goes deep at once.
    const std::uint64_t probes = system_.bounds().fewest_switches ? 0 : 50;
    for (std::uint64_t seed = 0; seed < probes && !system_.met_endless_task() && may_go_on(); ++seed)
      random_path(system_, start, seed);

    const auto edge_rules = system_.edge_rules();
    std::vector<Edge> edges;
    std::vector<std::pair<ScenarioState, std::uint32_t>> deferred;  // Each with its parent.
    for (std::uint32_t number = 0, level_end = 0, stalled = 0; number < table.size(); ++number) {
      if (number == level_end) {
        level_end = table.size();
        ++result_.progress.depth;
      }
      if (!may_go_on(table.growth_bytes())) return;
      const ScenarioState state(table.words(number));
      system_.find_edges(state, edges);
      result_.progress.moves += edges.size();
      for (const Edge& edge : edges) {
        if (is_deferred(state, edge.move)) {
          deferred.emplace_back(edge.state, number);
        } else if (table.add(edge.state, number) && fails(edge.state, table)) {
          return;
        }
      }
      if (number + 1 == table.size()) {
        for (const auto& [later, parent] : std::exchange(deferred, {})) {
          if (table.add(later, parent) && fails(later, table)) return;
        }
      }
      for (; number + 1 == table.size() && stalled < table.size() && system_.date_was_read(); ++stalled) {
        if (!may_go_on()) return;
        system_.find_stall_edges(ScenarioState(table.words(stalled)), edges);
        result_.progress.moves += edges.size();
        for (const Edge& edge : edges) {
          if (table.add(edge.state, stalled) && fails(edge.state, table)) return;
        }
      }
      if (system_.edge_rules() != edge_rules) {  // Earlier states lack some edges.
        result_ = {};
        return search();
      }
    }
  }

  // A move that costs a switch or a fault waits until all states that cost less have been found.
  [[nodiscard]] bool is_deferred(const ScenarioState& from, const ScenarioMove& move) const {
    return system_.bounds().fewest_switches &&
           (move.kind != ScenarioMove::Kind::send || move.task != from.last_task());
  }

  // Judges the newest state of the table, and records the path to it if it fails.
  bool fails(const ScenarioState& state, const StateTable& table) {
    result_.progress.states = table.size();
    if (system_.is_final(state)) result_.finals.push_back(state);
    if (!system_.judge(state)) return false;
    EdgePath& path = result_.failure.emplace();
    std::vector<Edge> edges;
    for (auto number = table.size() - 1; number != 0; number = table.parent(number)) {
      const ScenarioState from(table.words(table.parent(number)));
      const ScenarioState to(table.words(number));
      system_.find_edges(from, edges);
      const auto found = std::ranges::find_if(
          edges, [&](const Edge& edge) { return std::ranges::equal(edge.state.words(), to.words()); });
      path.push_back(found != edges.end() ? *found : system_.stall_edge_between(from, to));
    }
    std::ranges::reverse(path);
    return true;
  }

  bool may_go_on(std::uint64_t reserve_bytes = 0) {
    const auto stop = [&](std::string reason) {
      if (!reason.empty()) result_.incompleteness.insert(std::move(reason));
      out_of_budget_ = true;
      return false;
    };
    if (out_of_budget_) return false;
    if (result_.progress.states > budget_.states)
      return stop(fmt::format("there are more than {} states", budget_.states));
    if (budget_.cancel != nullptr && *budget_.cancel) return stop("interrupted");
    const auto now = Clock::now();
    if (now < next_check_) return true;
    next_check_ = now + std::chrono::milliseconds(20);
    if (system_.is_unbounded() && now - started_ > budget_.time_without_proof)
      return stop("");  // The transition system gives the reason.
    if (now - started_ > budget_.time) return stop("the time ran out; raise --time, or use fewer clients");
    if (peak_memory_bytes() + reserve_bytes > memory_before_bytes_ + budget_.memory_bytes) {
      return stop("the memory ran out; raise --memory, or use fewer clients");
    }
    if (on_progress_ && ++checks_ % 10 == 0) on_progress_(result_.progress);
    return true;
  }

  TransitionSystem& system_;
  const ExplorationLimits& budget_;
  const std::function<void(const ExplorationProgress&)>& on_progress_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point next_check_ = started_;
  std::uint64_t checks_ = 0;
  bool out_of_budget_ = false;
  std::uint64_t memory_before_bytes_ = peak_memory_bytes();
  Exploration result_;
};

}  // namespace

Exploration explore(TransitionSystem& system, const ExplorationLimits& budget,
                    const std::function<void(const ExplorationProgress&)>& on_progress) {
  return Explorer(system, budget, on_progress).run();
}

EdgePath random_path(TransitionSystem& system, const ScenarioState& start, std::uint64_t seed) {
  RandomSource random(seed);
  // Paths differ in how long one task keeps going, and in how soon crashes and waits come.
  const std::uint32_t same_task_weight = 4U << (2 * random.below(6));
  const std::uint32_t rarity = 1U << random.below(5);
  EdgePath path;
  std::vector<Edge> edges;
  const auto weight = [&](const ScenarioMove& move) {
    if (move.kind != ScenarioMove::Kind::send && move.kind != ScenarioMove::Kind::ask_locally) return 4U;
    return rarity * (!path.empty() && path.back().move.task == move.task ? same_task_weight : 4U);
  };
  for (const ScenarioState* state = &start; !system.judge(*state); state = &path.back().state) {
    system.find_edges(*state, edges);
    if (edges.empty()) break;
    const Edge* chosen = edges.data();
    for (std::uint64_t total = 0; const Edge& edge : edges) {
      if (random.below(total += weight(edge.move)) < weight(edge.move)) chosen = &edge;
    }
    path.push_back(*chosen);
  }
  return path;
}

}  // namespace redlin::scenario
