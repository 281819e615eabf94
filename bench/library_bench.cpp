// Times the checker library, without parsing: on Porcupine's and Knossos's test histories, where they are at
// hand, and on long simulated histories of each shipped model. The plain search stands beside the fast one,
// unless REDLIN_FAST_ONLY is set. An argument selects the rows that start with it.

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "checker/library/jepsen/check.h"
#include "tests/checker/library/public_histories.h"
#include "tests/checker/library/simulation.h"

namespace redlin::checker {
namespace {

// Gives the seconds that a search took, or nothing if it gave up.
using Timer = std::function<std::optional<double>(const Options&)>;

std::optional<double> best_of_five(const Timer& timer, Algorithm algorithm) {
  const Options options{.algorithm = algorithm, .time = std::chrono::seconds(3)};
  auto best = timer(options);
  for (int run = 1; run < 5 && best && *best < 0.3; ++run)
    best = std::min(*best, timer(options).value_or(*best));
  return best;
}

void print_row(const std::string& name, const Timer& timer) {
  const bool with_plain = std::getenv("REDLIN_FAST_ONLY") == nullptr;
  const auto fast = best_of_five(timer, Algorithm::fast);
  const auto plain = with_plain ? best_of_five(timer, Algorithm::plain) : std::nullopt;
  const auto cell = [](std::optional<double> seconds) {
    return seconds ? fmt::format("{:.2f}", *seconds * 1e3) : "gave up";
  };
  fmt::print("{:60} {:>9} {:>9} {:>9}\n", name, cell(fast), with_plain ? cell(plain) : "",
             fast && plain ? fmt::format("{:.1f}", *plain / *fast) : "");
  std::fflush(stdout);
}

void time_public_set(const std::vector<jepsen::PublicHistory>& histories, const std::string& prefix) {
  print_row(prefix, [&](const Options& options) -> std::optional<double> {
    double seconds = 0;
    for (const auto& history : histories) {
      if (!history.file.starts_with(prefix)) continue;
      const auto report = jepsen::check(history.text, history.file, history.model, options);
      if (report.outcome == jepsen::FileOutcome::undecided) return std::nullopt;
      if (report.outcome != history.outcome) throw std::logic_error("wrong verdict on " + history.file);
      seconds += report.search_seconds;
    }
    return seconds;
  });
}

// Has one late operation repeat a much earlier reply. Where values recur, the history may still be valid.
template <class M>
void make_stale(History<M>& history) {
  for (auto late = history.size() * 9 / 10; late < history.size(); ++late) {
    auto& victim = history[late];
    const auto& earlier = history[late - (history.size() / 4)];
    if (!victim.output || !earlier.output || victim.input != earlier.input || victim.output == earlier.output)
      continue;
    victim.output = earlier.output;
    return;
  }
}

template <class M>
void time_model(const char* name, const std::string& only, int values, int operations) {
  for (const auto& [clients, lost_per_mille] : {std::pair{4, 0}, {16, 0}, {50, 0}, {8, 10}}) {
    for (const bool stale : {false, true}) {
      const auto row = fmt::format("{} x{}, {} clients{}{}", name, operations, clients,
                                   lost_per_mille > 0 ? ", 1% lost" : "", stale ? ", stale" : "");
      if (!row.starts_with(only)) continue;
      simulation::RandomSource random(1, values);
      auto history = simulation::simulate(M{}, {operations, clients, values, lost_per_mille}, random);
      if (stale) make_stale<M>(history);
      print_row(row, [&](const Options& options) -> std::optional<double> {
        const auto start = std::chrono::steady_clock::now();
        const auto result = check(M{}, history, options);
        if (result.violated() && !stale) throw std::logic_error("wrong verdict on " + row);
        if (!result.linearizable() && !result.violated()) return std::nullopt;
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      });
    }
  }
}

// Runs the rows whose names start with `only`.
void time_all(const std::string& only) {
  fmt::print("{:60} {:>9} {:>9} {:>9}\n", "histories", "fast ms", "plain ms", "ratio");
  const auto histories = jepsen::read_public_histories();
  if (histories.empty()) fmt::print("skipped: {}\n", jepsen::no_public_histories);
  for (const std::string set : {"etcd", "knossos", "kv/c10-ok", "kv/c10-bad", "kv/c50-ok", "kv/c50-bad"}) {
    if (!histories.empty() && set.starts_with(only)) time_public_set(histories, set);
  }
  time_model<models::Register<int>>("register of 5 values", only, 5, 20'000);
  time_model<models::Register<int>>("register of unique values", only, 0, 20'000);
  time_model<models::Mutex>("mutex", only, 0, 20'000);
  time_model<models::Text>("one string", only, 0, 20'000);
  time_model<models::Set<int>>("set", only, 0, 2'000);
  time_model<models::Queue<int>>("queue", only, 0, 20'000);
}

}  // namespace
}  // namespace redlin::checker

int main(int argc, char** argv) { redlin::checker::time_all(argc > 1 ? argv[1] : ""); }
