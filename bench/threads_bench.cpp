// How the engine scales in-process: transfers on two threads against one, on disjoint keys and on one hot
// key. The ratio by CPU time is what two free cores would give; the one by the clock needs an idle machine.

#include <fmt/core.h>

#include <chrono>
#include <ctime>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "impl/engine.h"

namespace redlin {
namespace {

constexpr int transfers_in_pipeline = 1000;
constexpr int pipelines = 400;

struct Rates {
  double by_clock = 0;
  double by_cpu = 0;
};

void transfer(impl::Engine& engine, unsigned thread, bool hot) {
  const auto account = [&](int number) {
    return hot ? "hot" : fmt::format("{}:{}", thread, number * 7 % 1000);
  };
  std::vector<Command> pipeline;
  for (int i = 0; i < transfers_in_pipeline; ++i) {
    pipeline.insert(pipeline.end(), {{"MULTI"}, {"DECR", account(i)}, {"INCR", account(i + 500)}, {"EXEC"}});
  }
  impl::Session session(engine);
  std::vector<Reply> replies;
  for (int i = 0; i < pipelines; ++i) {
    replies.clear();
    session.execute(pipeline, replies);
  }
}

Rates measure(unsigned threads, bool hot) {
  impl::Engine engine;
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  std::vector<std::jthread> workers;
  while (workers.size() < threads) workers.emplace_back(transfer, std::ref(engine), workers.size(), hot);
  workers.clear();
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const double transfers = 1.0 * threads * pipelines * transfers_in_pipeline;
  return {transfers / elapsed.count(), transfers / (cpu_seconds / threads)};
}

// The run that others disturbed least.
Rates best_of_five(unsigned threads, bool hot) {
  Rates best;
  for (int run = 0; run < 5; ++run) {
    const Rates rates = measure(threads, hot);
    if (rates.by_clock > best.by_clock) best = rates;
  }
  return best;
}

}  // namespace
}  // namespace redlin

int main() {
  fmt::print("{:<20}{:>12}{:>12}{:>10}{:>10}\n", "transfers a second", "1 thread", "2 threads", "by clock",
             "by CPU");
  for (const bool hot : {false, true}) {
    const auto one = redlin::best_of_five(1, hot);
    const auto two = redlin::best_of_five(2, hot);
    fmt::print("{:<20}{:>12.0f}{:>12.0f}{:>9.2f}x{:>9.2f}x\n", hot ? "one hot key" : "disjoint keys",
               one.by_clock, two.by_clock, two.by_clock / one.by_clock, two.by_cpu / one.by_cpu);
  }
}
