// Checks that a lock-free stack is linearizable, by racing four threads on it.
#include <atomic>
#include <deque>
#include <iostream>
#include <optional>
#include <thread>
#include <vector>

#include <redlin/checker.h>

// The structure under test. Its callers own the nodes, and never reuse one.
class Stack {
 public:
  struct Node {
    int value;
    Node* next;
  };
  int push(Node& node) {
    node.next = top_.load();
    while (!top_.compare_exchange_weak(node.next, &node)) continue;
    return 0;
  }
  int pop() {  // Gives 0 when the stack is empty.
    Node* node = top_.load();
    while (node != nullptr && !top_.compare_exchange_weak(node, node->next)) continue;
    return node != nullptr ? node->value : 0;
  }

 private:
  std::atomic<Node*> top_ = nullptr;
};

// Its specification: what one thread alone would see.
struct StackModel {
  using State = std::vector<int>;
  using Input = std::optional<int>;  // What to push, or nothing for a pop.
  using Output = int;
  static State initial() { return {}; }
  static Output step(State& stack, const Input& pushed) {
    const int popped = pushed || stack.empty() ? 0 : stack.back();
    if (pushed) stack.push_back(*pushed);
    if (popped != 0) stack.pop_back();
    return popped;
  }
};

int main() {
  Stack stack;
  redlin::checker::Recorder<StackModel> recorder;
  std::vector<std::deque<Stack::Node>> nodes(4);
  std::vector<std::thread> threads(4);
  for (int client = 0; client < 4; ++client) {
    threads[client] = std::thread([&, client] {
      for (int value = client + 1; value <= 20'000; value += 4) {
        auto& node = nodes[client].emplace_back(Stack::Node{value, nullptr});
        recorder.record(client, value, [&] { return stack.push(node); });
        recorder.record(client, std::nullopt, [&] { return stack.pop(); });
      }
    });
  }
  for (auto& thread : threads) thread.join();

  const auto history = recorder.history();
  const auto result = redlin::checker::check(StackModel{}, history);
  std::cout << redlin::checker::explain(StackModel{}, history, result);
  return result.linearizable() ? 0 : 1;
}
