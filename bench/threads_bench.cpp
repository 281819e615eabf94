// How the engine scales in-process: transfers on two threads against one. Two engines that share nothing show
// what the machine itself allows. The contenders take short turns, and each figure is a median.

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <latch>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "impl/engine.h"

namespace redlin {
namespace {

constexpr int accounts = 1000;
constexpr int pipelines = 100;
constexpr std::size_t turns = 21;

enum class Sharing : std::uint8_t { nothing, engine, key };

std::vector<Command> transfers(unsigned thread, Sharing sharing) {
  const auto account = [&](int number) {
    return sharing == Sharing::key ? "hot" : fmt::format("{}:{}", thread, number * 7 % accounts);
  };
  std::vector<Command> pipeline;
  for (int i = 0; i < accounts; ++i) {
    pipeline.insert(pipeline.end(),
                    {{"MULTI"}, {"DECR", account(i)}, {"INCR", account(i + (accounts / 2))}, {"EXEC"}});
  }
  return pipeline;
}

// A turn is over before the system would move one of two threads that started on the same core.
void keep_to_core(unsigned index) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && index-- != 0) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

double transfers_a_second(unsigned threads, Sharing sharing) {
  std::array<impl::Engine, 2> engines;
  std::latch ready(threads + 1);
  std::vector<std::jthread> workers;
  for (unsigned thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      keep_to_core(thread);
      const std::vector<Command> pipeline = transfers(thread, sharing);
      impl::Session session(engines.at(sharing == Sharing::nothing ? thread : 0));
      std::vector<Reply> replies;
      ready.arrive_and_wait();
      for (int i = 0; i < pipelines; ++i) {
        replies.clear();
        session.execute(pipeline, replies);
      }
    });
  }
  ready.arrive_and_wait();
  const auto start = std::chrono::steady_clock::now();
  workers.clear();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return 1.0 * threads * pipelines * accounts / elapsed.count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

struct Row {
  std::string_view name;
  Sharing sharing;
  std::string_view goal;
  std::vector<double> one_thread;
  std::vector<double> two_threads;
};

void run() {
  std::array<Row, 3> rows{{{"separate engines", Sharing::nothing, ""},
                           {"disjoint keys", Sharing::engine, "1.7x"},
                           {"one hot key", Sharing::key, "1x"}}};
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (Row& row : rows) {
      row.one_thread.push_back(transfers_a_second(1, row.sharing));
      row.two_threads.push_back(transfers_a_second(2, row.sharing));
    }
  }
  fmt::print("{:<20}{:>12}{:>12}{:>8}{:>6}\n", "transfers a second", "1 thread", "2 threads", "ratio",
             "goal");
  for (const Row& row : rows) {
    const double one = median(row.one_thread);
    const double two = median(row.two_threads);
    fmt::print("{:<20}{:>12.0f}{:>12.0f}{:>7.2f}x{:>6}\n", row.name, one, two, two / one, row.goal);
  }
}

}  // namespace
}  // namespace redlin

int main() { redlin::run(); }
