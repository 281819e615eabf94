// How the engine scales in-process: transfers on two threads against one. Two engines that share nothing show
// what the machine itself allows. The contenders take short turns, and each figure is a median.

#include <fmt/core.h>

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
constexpr std::size_t turns = 15;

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

double transfers_a_second(unsigned threads, Sharing sharing) {
  std::array<impl::Engine, 2> engines;
  std::latch ready(threads + 1);
  std::vector<std::jthread> workers;
  for (unsigned thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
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

void print_row(std::string_view name, Sharing sharing, std::string_view goal) {
  std::vector<double> one;
  std::vector<double> two;
  while (one.size() < turns) {
    one.push_back(transfers_a_second(1, sharing));
    two.push_back(transfers_a_second(2, sharing));
  }
  fmt::print("{:<20}{:>12.0f}{:>12.0f}{:>7.2f}x{:>6}\n", name, median(one), median(two),
             median(two) / median(one), goal);
}

}  // namespace
}  // namespace redlin

int main() {
  using redlin::Sharing;
  fmt::print("{:<20}{:>12}{:>12}{:>8}{:>6}\n", "transfers a second", "1 thread", "2 threads", "ratio",
             "goal");
  redlin::print_row("separate engines", Sharing::nothing, "");
  redlin::print_row("disjoint keys", Sharing::engine, "1.7x");
  redlin::print_row("one hot key", Sharing::key, "1x");
}
