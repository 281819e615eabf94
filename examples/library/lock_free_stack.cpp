// Checks that a lock-free stack is linearizable, by racing four threads on it.
#include <atomic>
#include <iostream>
#include <thread>
#include <vector>

#include <redlin/checker.h>

// The structure under test: a stack of numbers from 1 up, each pushed once. It gives 0 when it is empty.
struct Stack {
  std::vector<int> below = std::vector<int>(20'001);
  std::atomic<int> top = 0;

  int push(int value) {
    below[value] = top.load();
    while (!top.compare_exchange_weak(below[value], value)) continue;
    return 0;
  }
  int pop() {
    int value = top.load();
    while (value != 0 && !top.compare_exchange_weak(value, below[value])) continue;
    return value;
  }
};

// Its specification: what one thread alone would see.
struct StackModel {
  using State = std::vector<int>;
  using Input = int;  // What to push, or 0 for a pop.
  using Output = int;
  static State initial() { return {}; }
  static Output step(State& stack, Input pushed) {
    const int popped = pushed != 0 || stack.empty() ? 0 : stack.back();
    if (pushed != 0) stack.push_back(pushed);
    if (popped != 0) stack.pop_back();
    return popped;
  }
};

int main() {
  Stack stack;
  redlin::checker::Recorder<StackModel> recorder;
  const auto race = [&](int client) {
    for (int value = client + 1; value <= 20'000; value += 4) {
      recorder.record(client, value, [&] { return stack.push(value); });
      recorder.record(client, 0, [&] { return stack.pop(); });
    }
  };
  std::thread threads[]{std::thread(race, 0), std::thread(race, 1), std::thread(race, 2),
                        std::thread(race, 3)};
  for (auto& thread : threads) thread.join();

  const auto history = recorder.history();
  const auto result = redlin::checker::check(StackModel{}, history);
  std::cout << redlin::checker::explain(StackModel{}, history, result);
  return result.linearizable() ? 0 : 1;
}
