// Rounds past the sizes at which servers change how they store, buffer or batch.
#include <string>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

Command fill_to(RoundBuilder& round, TypedKey key, std::uint32_t size) {
  auto& generator = round.generator();
  const Command small = generator.fill(key);
  std::vector<std::string> words(small.args().begin(), small.args().end());
  if (key.type == Type::string) {
    while (words.back().size() < size) words.back().append(std::to_string(words.back().size()));
    return Command(std::span<const std::string>(words));
  }
  // Two keys share half of their members.
  for (std::uint32_t number = key.number * size / 2; size > 0; ++number, --size) {
    const std::string member = std::to_string(number);
    if (key.type == Type::sorted_set) words.push_back(round.swarm().equal_scores ? "0" : member);
    words.push_back(member);
    if (key.type == Type::hash) words.emplace_back(generator.value());
  }
  return Command(std::span<const std::string>(words));
}

}  // namespace

void commands_on_large_values(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  round.focus_on(round.form({.any_type = true, .needs_key = true, .evenly = true}));
  // Redis leaves its compact encodings at 128 and 512 elements.
  for (const TypedKey key : generator.keys_in_focus())
    round.pipeline(other_client, {fill_to(round, key, random.one_of({40U, 127U, 140U, 520U}))});
  for (auto turns = random.between(4, 8); turns > 0; --turns) {
    const auto& form = round.form({.needs_key = true, .evenly = true});
    const auto command = generator.generate(form);
    const bool is_watched = form.has(Form::writes);
    if (is_watched) round.send(watcher, {{"WATCH", generator.name(random.pick(generator.named_keys()))}});
    round.send(other_client, wrap_at_random(round, form, command));
    if (is_watched) round.send(watcher, transaction({}));
  }
}

// Its queue, and the reply to its EXEC, outgrow one read of a socket.
void long_transaction(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  generator.focus(bit_of(Type::string) | bit_of(generator.some_type(all_types)), 2);
  const TypedKey blob{Type::string, 2};
  Commands body = {fill_to(round, blob, random.one_of({20'000U, 70'000U})), generator.read(blob)};
  for (auto count = random.one_of({20U, 140U, 300U}); count > 0; --count) {
    const TypedKey key = generator.some_key();
    body.push_back(key.type == Type::string && random.percent(50) ? generator.read(key)
                                                                  : generator.change(key));
  }
  if (random.percent(30)) extend(body, random.percent(50) ? round.failing() : Commands{round.malformed()});
  Commands reads;
  for (auto count = 0; count < 12; ++count) reads.push_back(generator.read(generator.some_key()));
  round.race({std::move(reads), transaction(std::move(body))}, 400);
  round.send(other_client, {generator.remove({blob})});
}

}  // namespace redlin::workload
