// Random histories of the shipped models, made by running a model with each effect somewhere in its interval.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "redlin/models/kv.h"
#include "redlin/models/mutex.h"
#include "redlin/models/queue.h"
#include "redlin/models/register.h"
#include "redlin/models/set.h"

namespace redlin::checker::simulation {

struct Shape {
  int operations = 10;
  int clients = 3;
  int values = 3;  // 0 makes each value unique.
  int lost_per_mille = 0;
  int pipelined_per_mille = 0;
};

class Dice {
 public:
  Dice(std::uint64_t seed, int values) : engine_(seed), values_(values) {}
  int below(int bound) { return static_cast<int>(engine_() % static_cast<unsigned>(bound)); }
  int value() { return values_ == 0 ? ++serial_ : below(values_); }
  int old_value() { return below(values_ == 0 ? serial_ + 1 : values_); }

 private:
  std::mt19937_64 engine_;
  int values_;
  int serial_ = 0;
};

inline auto pick(const models::Register<int>& model, Dice& dice) {
  const int roll = dice.below(3);
  const int expected = dice.old_value();
  return roll == 0 ? model.read() : roll == 1 ? model.write(dice.value()) : model.cas(expected, dice.value());
}

inline auto pick(const models::Mutex& model, Dice& dice) {
  return dice.below(2) == 0 ? model.acquire() : model.release();
}

inline auto pick(const models::Text& model, Dice& dice) {
  const int roll = dice.below(10);
  if (roll < 4) return model.get();
  // The first few words can be spelled by one another.
  static const std::vector<std::string> words = {"a", "b", "ab", "", "aa"};
  const auto value = static_cast<std::size_t>(dice.value());
  const auto word = value < words.size() ? words[value] : "<" + std::to_string(value) + ">";
  return roll < 5 ? model.put(word) : model.append(word);
}

inline auto pick(const models::Set<int>& model, Dice& dice) {
  const int roll = dice.below(8);
  if (roll < 4) return model.add(dice.value());
  return roll < 5   ? model.remove(dice.old_value())
         : roll < 6 ? model.contains(dice.old_value())
                    : model.read();
}

inline auto pick(const models::Queue<int>& model, Dice& dice) {
  return dice.below(9) < 5 ? model.enqueue(dice.value()) : model.dequeue();
}

template <class M>
History<M> simulate(const M& model, const Shape& shape, Dice& dice) {
  struct Client {
    std::int64_t call = 0;
    std::int64_t effect = 0;
    std::int64_t end = 0;
  };
  std::vector<Client> clients(shape.clients);
  const auto send = [&](Client& client) {
    if (dice.below(1000) >= shape.pipelined_per_mille) client.call = client.end + 1;
    client.effect = std::max(client.effect, client.call) + dice.below(12);
  };
  for (auto& client : clients) send(client);

  History<M> history;
  auto state = model.initial();
  while (std::ssize(history) < shape.operations) {
    const auto client =
        std::min_element(clients.begin(), clients.end(),
                         [](const auto& left, const auto& right) { return left.effect < right.effect; });
    client->end = std::max(client->end, client->effect + dice.below(12));
    auto& operation = history.emplace_back();
    operation = {client - clients.begin(), pick(model, dice), client->call, std::nullopt, client->end};
    operation.lost = dice.below(1000) < shape.lost_per_mille;
    if (!operation.lost) {
      operation.output = model.step(state, operation.input);
    } else {
      if (dice.below(2) == 0) model.step(state, operation.input);
      if (dice.below(4) != 0) operation.end = never;
    }
    send(*client);
  }
  return history;
}

}  // namespace redlin::checker::simulation
