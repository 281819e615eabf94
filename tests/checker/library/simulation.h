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

class RandomSource {
 public:
  RandomSource(std::uint64_t seed, int values) : engine_(seed), values_(values) {}
  int below(int bound) { return static_cast<int>(engine_() % static_cast<unsigned>(bound)); }
  int value() { return values_ == 0 ? ++serial_ : below(values_); }
  int old_value() { return below(values_ == 0 ? serial_ + 1 : values_); }

 private:
  std::mt19937_64 engine_;
  int values_;
  int serial_ = 0;
};

inline auto pick(const models::Register<int>& model, RandomSource& random) {
  const int roll = random.below(3);
  const int expected = random.old_value();
  return roll == 0   ? model.read()
         : roll == 1 ? model.write(random.value())
                     : model.cas(expected, random.value());
}

inline auto pick(const models::Mutex& model, RandomSource& random) {
  return random.below(2) == 0 ? model.acquire() : model.release();
}

inline auto pick(const models::Text& model, RandomSource& random) {
  const int roll = random.below(10);
  if (roll < 4) return model.get();
  // The first few words can be spelled by one another.
  static const std::vector<std::string> words = {"a", "b", "ab", "", "aa"};
  const auto value = static_cast<std::size_t>(random.value());
  const auto word = value < words.size() ? words[value] : "<" + std::to_string(value) + ">";
  return roll < 5 ? model.put(word) : model.append(word);
}

inline auto pick(const models::Set<int>& model, RandomSource& random) {
  const int roll = random.below(8);
  if (roll < 4) return model.add(random.value());
  return roll < 5   ? model.remove(random.old_value())
         : roll < 6 ? model.contains(random.old_value())
                    : model.read();
}

inline auto pick(const models::Queue<int>& model, RandomSource& random) {
  return random.below(9) < 5 ? model.enqueue(random.value()) : model.dequeue();
}

template <class M>
History<M> simulate(const M& model, const Shape& shape, RandomSource& random) {
  struct Client {
    std::int64_t call = 0;
    std::int64_t effect = 0;
    std::int64_t end = 0;
  };
  std::vector<Client> clients(shape.clients);
  const auto send = [&](Client& client) {
    if (random.below(1000) >= shape.pipelined_per_mille) client.call = client.end + 1;
    client.effect = std::max(client.effect, client.call) + random.below(12);
  };
  for (auto& client : clients) send(client);

  History<M> history;
  auto state = model.initial();
  while (std::ssize(history) < shape.operations) {
    const auto client =
        std::min_element(clients.begin(), clients.end(),
                         [](const auto& left, const auto& right) { return left.effect < right.effect; });
    client->end = std::max(client->end, client->effect + random.below(12));
    auto& operation = history.emplace_back();
    operation = {client - clients.begin(), pick(model, random), client->call, std::nullopt, client->end};
    operation.lost = random.below(1000) < shape.lost_per_mille;
    if (!operation.lost) {
      operation.output = model.step(state, operation.input);
    } else {
      if (random.below(2) == 0) model.step(state, operation.input);
      if (random.below(4) != 0) operation.end = never;
    }
    send(*client);
  }
  return history;
}

}  // namespace redlin::checker::simulation
