#include "histories/workload/round_builder.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace redlin::workload {
namespace {

// Episodes spell out common commands without asking whether the target has them. Any program can be judged,
// so it is safe to leave such a command out of the middle of one.
void drop_what_is_lacking(std::vector<Burst>& bursts, const Capabilities& capabilities) {
  if (capabilities.lacks.empty()) return;
  for (Burst& burst : bursts) {
    std::erase_if(burst.commands,
                  [&](const Command& command) { return !capabilities.lacked_by(command).empty(); });
  }
  std::erase_if(bursts, [](const Burst& burst) { return burst.commands.empty(); });
}

}  // namespace

const Control& control() {
  // One for each thread, or their cores would contend for its reference counts.
  thread_local const Control commands;
  return commands;
}

Commands transaction(Commands body) {
  body.reserve(body.size() + 2);
  body.insert(body.begin(), control().multi);
  body.push_back(control().exec);
  return body;
}

void extend(Commands& commands, Commands more) { std::ranges::move(more, std::back_inserter(commands)); }

Round::Round(const Menu& menu, const Swarm& swarm, std::uint64_t seed, std::string_view key_prefix)
    : menu_(menu), swarm_(swarm), dice_(seed), composer_(dice_, swarm_, key_prefix) {
  program_.key_prefix = key_prefix;
}

bool Round::fits(const Form& form, const Wanted& wanted) const {
  const Form::Traits undefined = swarm_.equal_scores ? Form::mixes_scores : Form::equal_scores;
  if ((form.traits & wanted.with) != wanted.with || form.has(wanted.without | undefined)) return false;
  if (form.types == 0) return !wanted.needs_key;
  return wanted.any_type || (form.types & composer_.types()) != 0;
}

const Form& Round::form(const Wanted& wanted) {
  constexpr int draws_max = 2000;
  const Form* second_best = nullptr;
  for (int draw = 0; draw < draws_max; ++draw) {
    const auto& form = dice_.pick(menu_.forms);
    if (!fits(form, wanted)) continue;
    second_best = &form;
    // Forms for any type would crowd out those of the types in focus.
    const bool is_generic = form.types == 0 || form.types == all_types;
    if (!wanted.evenly && !form.has(Form::common) && !dice_.percent(is_generic ? 12 : 30)) continue;
    used_second_database_ = used_second_database_ || form.has(Form::databases);
    return form;
  }
  // The workload has made sure that the target has a plain read, which fits the last resort.
  return second_best != nullptr ? *second_best
                                : form({.without = Wanted().without | Form::writes, .any_type = true});
}

Command Round::malformed() {
  const auto key = composer_.name(composer_.some_key());
  switch (dice_.below(8)) {
    case 0:
    case 1:
      return {"NOSUCHCOMMAND", key};
    case 2:
      return {"GET", key, key};
    case 3:
      return dice_.one_of<Command>({{"WATCH"}, {"MULTI", "now"}, {"DISCARD", "now"}, {"UNWATCH", "now"}});
    default:
      const auto& some_form = form({.needs_key = true, .evenly = true});
      const auto whole = composer_.compose(some_form);
      return Command(whole.args().first(static_cast<std::size_t>(std::abs(some_form.spec->arity)) - 1));
  }
}

Commands Round::failing() {
  const auto key = composer_.some_key();
  const auto name = composer_.name(key);
  switch (dice_.below(5)) {
    case 0:
      return {{"INCRBY", name, "pear"}};
    case 1:
      return {{"SET", name, "1", "EX", "0"}};
    case 2:
      return {{"LSET", name, "100", "x"}};
    default:
      const Key other_type{key.type == Type::string ? Type::list : Type::string, 0};
      return {composer_.fill(other_type),
              {key.type == Type::string ? "INCR" : "LPOP", composer_.name(other_type)}};
  }
}

void Round::focus_on(const Form& form) {
  Types types = bit_of(composer_.some_type(form.types));
  if (swarm_.wrong_type_percent > 0) types |= bit_of(composer_.some_type(all_types));
  composer_.focus(types,
                  form.has(Form::several_keys) ? dice_.between(2, 3) : std::min(swarm_.keys_per_type, 2U));
}

void Round::sharpen_values() {
  swarm_.unique_values = true;
  swarm_.letters = std::min(swarm_.letters, 2U);
}

void Round::reset_keys(std::uint32_t filled_percent, const Form* next) {
  const bool deadline_matters =
      next != nullptr && (next->has(Form::deadline) || next->spec->has(CommandSpec::moves_deadline));
  const auto keys = composer_.keys_in_focus();
  Commands commands;
  if (phase_ > 0) commands.push_back(composer_.remove(keys));
  for (const auto key : keys) {
    if (!dice_.percent(filled_percent)) continue;
    commands.push_back(composer_.fill(key));
    if (dice_.percent(deadline_matters ? 55 : 10) && may_use("EXPIRE"))
      commands.push_back({"EXPIRE", composer_.name(key), "2000"});
  }
  if (!commands.empty()) burst(1, std::move(commands));
}

void Round::append(std::uint32_t client, Commands&& commands, std::size_t depth) {
  if (program_.clients.size() <= client) program_.clients.resize(client + 1);
  auto& bursts = program_.clients[client];
  if (commands.size() <= depth) {
    bursts.push_back(
        {.phase = phase_, .pause_ms = std::exchange(pause_ms_, 0), .commands = std::move(commands)});
    return;
  }
  for (std::span rest(commands); !rest.empty();) {
    const auto part = rest.first(std::min(depth, rest.size()));
    append(client, {std::move_iterator(part.begin()), std::move_iterator(part.end())}, depth);
    rest = rest.subspan(part.size());
  }
}

void Round::send(std::uint32_t client, Commands commands) {
  if (commands.empty()) return;
  append(client, std::move(commands), swarm_.pipeline_depth);
  ++phase_;
}

Burst& Round::burst(std::uint32_t client, Commands commands) {
  const auto depth = commands.size();
  append(client, std::move(commands), depth);
  ++phase_;
  return program_.clients[client].back();
}

void Round::race(std::vector<Commands> lanes, std::uint32_t depth) {
  for (std::uint32_t client = 0; client < lanes.size(); ++client)
    append(client, std::move(lanes[client]), depth);
  ++phase_;
}

Program Round::finish() && {
  auto reads = composer_.read_everything();
  if (used_second_database_) {
    const auto again = reads;
    reads.push_back(control().select_second);
    extend(reads, again);
    reads.push_back(control().select_first);
  }
  if (!reads.empty()) burst(0, std::move(reads));
  for (auto& bursts : program_.clients) drop_what_is_lacking(bursts, menu_.capabilities);
  return std::move(program_);
}

}  // namespace redlin::workload
