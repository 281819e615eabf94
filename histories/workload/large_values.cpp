// Rounds past the sizes at which servers change how they store, buffer or batch.
#include <string>

#include "histories/workload/test_patterns.h"

namespace redlin::workload {
namespace {

std::string long_string(std::size_t bytes) {
  std::string text;
  while (text.size() < bytes)
    text.append(std::to_string(text.size())).push_back(static_cast<char>(text.size()));
  return text;
}

// Its entries have the IDs 1-0, 2-0 and so on. A group has read half of them.
Commands fill_stream_to(RoundBuilder& round, TypedKey key, std::uint32_t size) {
  auto& generator = round.generator();
  const auto name = generator.name(key);
  Commands commands;
  for (std::uint32_t id = 1; id <= size; ++id)
    commands.push_back({"XADD", name, std::to_string(id),
                        round.random().percent(90) ? "f" : generator.member(), generator.value()});
  extend(commands,
         {{"XGROUP", "CREATE", name, "g1", "0"},
          {"XREADGROUP", "GROUP", "g1", "ann", "COUNT", std::to_string(size / 2), "STREAMS", name, ">"}});
  return commands;
}

// Gives an absent key exactly so many elements.
Commands fill_to(RoundBuilder& round, TypedKey key, std::uint32_t size) {
  auto& generator = round.generator();
  if (key.type == Type::string) return {{"SET", generator.name(key), long_string(size)}};
  if (key.type == Type::stream) return fill_stream_to(round, key, std::min(size, 230U));
  std::vector<std::string> words{std::string(generator.fill(key)[0]), std::string(generator.name(key))};
  // A set of integers has an encoding of its own, and a list gives a long element a node to itself.
  const std::string odd_one =
      round.random().percent(70) ? "" : long_string(round.random().one_of({3U, 9000U}));
  // Two keys share half of their members.
  for (std::uint32_t number = key.number * size / 2, left = size; left > 0; ++number, --left) {
    if (key.type == Type::sorted_set)
      words.push_back(round.swarm().equal_scores ? "0" : std::to_string(number));
    words.push_back(std::to_string(number) + (left == size / 2 ? odd_one : ""));
    if (key.type == Type::hash) words.emplace_back(generator.value());
  }
  return {Command(words)};
}

void send_watched_commands(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  for (auto turns = random.between(4, 8); turns > 0; --turns) {
    const auto& form = round.form({.needs_key = true, .evenly = true});
    const auto command = generator.generate(form);
    const bool is_watched = form.has(Form::writes);
    if (is_watched) round.send(watcher, {{"WATCH", generator.name(random.pick(generator.named_keys()))}});
    round.send(other_client, wrap_at_random(round, form, command));
    if (is_watched) round.send(watcher, transaction({}));
  }
}

}  // namespace

void commands_on_large_values(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  round.focus_on(round.form({.any_type = true, .needs_key = true, .evenly = true}));
  // Redis leaves its compact encodings past 128 and 512 elements, and starts a stream's next node after 100.
  const std::uint32_t size = random.one_of({40U, 100U, 127U, 128U, 140U, 511U, 520U});
  for (const TypedKey key : generator.keys_in_focus()) {
    Commands commands = fill_to(round, key, key.number == 0 ? size : random.one_of({size, 40U}));
    if (key.type == Type::hash && random.percent(40))
      commands.push_back(generator.expire_fields(key, "2000000"));
    for (auto count = random.below(3); count > 0; --count) commands.push_back(generator.change(key));
    round.pipeline(other_client, std::move(commands));
  }
  generator.set_extent(size);
  // A few commands use a value up, and a stream is slow to build, so it is restored from a copy.
  const TypedKey stream{Type::stream, 0};
  const TypedKey copy{Type::stream, 4};
  const bool restores = (generator.types() & bit_of(Type::stream)) != 0 && round.may_use("COPY REPLACE");
  if (restores) round.send(other_client, {{"COPY", generator.name(stream), generator.name(copy)}});
  send_watched_commands(round);
  for (int passes = restores ? 8 : 0; passes > 0; --passes) {
    round.pipeline(other_client, {{"XPENDING", generator.name(stream), "g1"},
                                  {"XINFO", "STREAM", generator.name(stream)},
                                  {"COPY", generator.name(copy), generator.name(stream), "REPLACE"}});
    send_watched_commands(round);
  }
}

// A server may keep a client's first few watches, or a command's first few keys, in another way than the
// rest.
void many_watched_keys(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  std::vector<std::string> keys(random.one_of({10U, 20U, 40U, 70U, 140U, 300U}));
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = generator.prefixed("w" + std::to_string(i));
  const auto on_keys = [&](std::string_view name, std::span<const std::string> some) {
    std::vector<std::string_view> words{name};
    for (const std::string& key : some) {
      words.emplace_back(key);
      if (name == "MSET") words.push_back(generator.value());
    }
    return Command(Args(words));
  };
  if (random.percent(50)) round.send(other_client, {on_keys("MSET", keys)});
  for (auto turns = random.between(1, 3); turns > 0; --turns) {
    const std::size_t split = random.between(1, keys.size() - 1);
    Commands watches = {on_keys("WATCH", std::span(keys).first(split)),
                        on_keys("WATCH", std::span(keys).subspan(split))};
    if (random.percent(15)) watches.push_back(control().unwatch);
    round.send(watcher, std::move(watches));
    const auto written =
        std::span(keys).subspan(random.percent(40) ? keys.size() - 1 : random.below(keys.size()), 1);
    round.send(other_client, {on_keys(random.one_of({"MSET", "MSET", "DEL", "EXISTS"}), written)});
    round.send(watcher, transaction({on_keys(random.one_of({"MGET", "EXISTS", "DEL", "MSET"}), keys)}));
  }
}

// Its queue, and the reply to its EXEC, outgrow one read of a socket.
void long_transaction(RoundBuilder& round) {
  auto& random = round.random();
  auto& generator = round.generator();
  generator.focus(bit_of(Type::string) | bit_of(generator.some_type(all_types)), 2);
  const TypedKey blob{Type::string, 2};
  Commands body = fill_to(round, blob, random.one_of({20'000U, 70'000U}));
  body.push_back(generator.read(blob));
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
