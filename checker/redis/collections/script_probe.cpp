#include "checker/redis/collections/script_probe.h"

#include <algorithm>
#include <ranges>

#include "checker/redis/collections/fact_writer.h"
#include "model/memory_store.h"
#include "protocol/text.h"

namespace redlin::collections {
namespace {

constexpr std::string_view left_mark = "redlin's left item";
constexpr std::string_view right_mark = "redlin's right item";

std::optional<std::string> text_of(const Reply* reply) {
  if (reply != nullptr && reply->is<Integer>()) return std::to_string(reply->as<Integer>()->value);
  return reply != nullptr && reply->is<Bulk>() ? std::optional(reply->as<Bulk>()->bytes) : std::nullopt;
}

}  // namespace

void ScriptProbe::add_likely_facts(const KeyCommand& command, Facts& facts) {
  const CommandSpec* spec = find_command(command.args);
  if (spec == nullptr || !spec->name.starts_with("EVAL") || !spec->accepts_count(command.args.size()) ||
      !command.in_same_database)
    return;
  const auto [known, is_new] = known_.try_emplace({command.args.data(), command.key.data()});
  if (is_new) known->second = probe(command);
  facts.insert(facts.end(), known->second.begin(), known->second.end());
}

Facts ScriptProbe::probe(const KeyCommand& command) {
  std::vector<std::string_view> words(command.args.begin(), command.args.end());
  if (find_command(command.args)->name.starts_with("EVALSHA"))
    words[1] = scripts_.source(to_lower(words[1])).value_or("");
  words[0] = "EVAL";
  model::List list;
  for (const auto mark : {left_mark, right_mark}) list.push_back(std::string(mark));
  model::MemoryStore store;
  store.write({0, command.key}, {.value = std::move(list)});
  std::optional<Reply> reply;
  try {
    model::Choices choices;
    reply = model::apply(Command(Args(words)), store, choices, environment_);
  } catch (const model::Unjudgeable&) {
    return {};
  }
  const auto& left = store.at({0, command.key}).value;
  if (!left || !std::holds_alternative<model::List>(*left)) return {};
  const auto items = std::get<model::List>(*left).items();

  Facts facts;
  FactWriter writer(command, facts);
  for (const auto& [mark, side] : {std::pair(left_mark, Side::left), {right_mark, Side::right}}) {
    if (std::ranges::count(items, mark) > 0) continue;
    for (const auto popped : writer.strings())
      writer.add(fact::Removes{.element = popped, .side = side, .is_pop = true});
  }
  const auto is_mark = [](const std::string& item) { return item == left_mark || item == right_mark; };
  const auto add_push = [&](const std::string& item, Side side) {
    // An item that the script returns, such as a new job's number, depends on other keys.
    const auto returned = reply && text_of(&*reply) == item ? text_of(command.reply) : std::nullopt;
    writer.add(fact::Puts{.element = items_.emplace_back(returned.value_or(item)), .side = side});
  };
  const auto first_mark = std::ranges::find_if(items, is_mark);
  if (first_mark == items.end()) return facts;
  for (const auto& item : std::views::reverse(std::span(items.begin(), first_mark)))
    add_push(item, Side::left);
  for (const auto& item :
       std::span(std::ranges::find_if(std::views::reverse(items), is_mark).base(), items.end()))
    add_push(item, Side::right);
  return facts;
}

}  // namespace redlin::collections
