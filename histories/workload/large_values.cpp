// Rounds past the sizes at which servers change how they store, buffer or batch.
#include <string>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

Command fill_to(Round& round, Key key, std::uint32_t size) {
  auto& composer = round.composer();
  const Command small = composer.fill(key);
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
    if (key.type == Type::hash) words.emplace_back(composer.value());
  }
  return Command(std::span<const std::string>(words));
}

}  // namespace

void commands_on_large_values(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  round.focus_on(round.form({.any_type = true, .needs_key = true, .evenly = true}));
  // Redis leaves its compact encodings at 128 and 512 elements.
  for (const Key key : composer.keys_in_focus())
    round.burst(rival, {fill_to(round, key, dice.one_of({40U, 127U, 140U, 520U}))});
  for (auto turns = dice.between(4, 8); turns > 0; --turns) {
    const auto& form = round.form({.needs_key = true, .evenly = true});
    const auto command = composer.compose(form);
    const bool is_watched = form.has(Form::writes);
    if (is_watched) round.send(watcher, {{"WATCH", composer.name(dice.pick(composer.named_keys()))}});
    round.send(rival, deliver(round, form, command));
    if (is_watched) round.send(watcher, transaction({}));
  }
}

// Its queue, and the reply to its EXEC, outgrow one read of a socket.
void long_transaction(Round& round) {
  auto& dice = round.dice();
  auto& composer = round.composer();
  composer.focus(bit_of(Type::string) | bit_of(composer.some_type(all_types)), 2);
  const Key blob{Type::string, 2};
  Commands body = {fill_to(round, blob, dice.one_of({20'000U, 70'000U})), composer.read(blob)};
  for (auto count = dice.one_of({20U, 140U, 300U}); count > 0; --count) {
    const Key key = composer.some_key();
    body.push_back(key.type == Type::string && dice.percent(50) ? composer.read(key) : composer.change(key));
  }
  if (dice.percent(30)) extend(body, dice.percent(50) ? round.failing() : Commands{round.malformed()});
  Commands reads;
  for (auto count = 0; count < 12; ++count) reads.push_back(composer.read(composer.some_key()));
  round.race({std::move(reads), transaction(std::move(body))}, 400);
  round.send(rival, {composer.remove({blob})});
}

}  // namespace redlin::workload
