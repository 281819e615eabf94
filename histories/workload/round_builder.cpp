#include "histories/workload/round_builder.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "protocol/command_arguments.h"
#include "protocol/transaction_parser.h"

namespace redlin::workload {
namespace {

// Patterns spell out common commands without asking whether the target has them. Any program can be judged,
// so it is safe to leave such a command out of the middle of one.
void drop_what_is_lacking(std::vector<Pipeline>& pipelines, const Capabilities& capabilities) {
  if (capabilities.lacks.empty()) return;
  const bool has_transactions = !capabilities.lacks.contains("MULTI");
  TransactionParser connection;
  for (Pipeline& pipeline : pipelines) {
    std::erase_if(pipeline.commands, [&](const Command& command) {
      // Without the transaction around it, a blocking pop would wait for a push that never comes.
      if (!has_transactions && connection.next(command) == TransactionRole::queued) {
        const CommandSpec* spec = find_command(command.args());
        if (spec != nullptr && waits(*spec, command.args())) return true;
      }
      return !capabilities.lacked_by(command).empty();
    });
  }
  std::erase_if(pipelines, [](const Pipeline& pipeline) { return pipeline.commands.empty(); });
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

RoundBuilder::RoundBuilder(const GeneratorSettings& settings, const Swarm& swarm, std::uint64_t seed,
                           std::string_view key_prefix)
    : settings_(settings), swarm_(swarm), random_(seed), generator_(random_, swarm_, key_prefix) {
  program_.key_prefix = key_prefix;
}

bool RoundBuilder::fits(const Form& form, const Wanted& wanted) const {
  const Form::Traits undefined = swarm_.equal_scores ? Form::mixes_scores : Form::equal_scores;
  if ((form.traits & wanted.with) != wanted.with || form.has(wanted.without | undefined)) return false;
  if (form.has(Form::side) && (wanted.with & Form::side) == 0) return false;
  if (form.types == 0) return !wanted.needs_key;
  return (form.types & (wanted.any_type ? swarm_.types : generator_.types())) != 0;
}

const Form& RoundBuilder::form(const Wanted& wanted) {
  constexpr int draws_max = 2000;
  const Form* second_best = nullptr;
  for (int draw = 0; draw < draws_max; ++draw) {
    const auto& form = random_.pick(settings_.forms);
    if (!fits(form, wanted)) continue;
    second_best = &form;
    // Forms for any type would crowd out those of the types in focus.
    const bool is_generic = form.types == 0 || form.types == all_types;
    if (!wanted.evenly && !form.has(Form::common) && !random_.percent(is_generic ? 12 : 30)) continue;
    used_second_database_ = used_second_database_ || form.has(Form::databases);
    return form;
  }
  // The workload has made sure that the target has a plain read, so the recursion ends.
  return second_best != nullptr ? *second_best
                                : form({.without = Wanted().without | Form::writes, .any_type = true});
}

Command RoundBuilder::malformed() {
  const auto key = generator_.name(generator_.some_key());
  switch (random_.below(8)) {
    case 0:
    case 1:
      return {"NOSUCHCOMMAND", key};
    case 2:
      return {"GET", key, key};
    case 3:
      return random_.one_of<Command>({{"WATCH"}, {"MULTI", "now"}, {"DISCARD", "now"}, {"UNWATCH", "now"}});
    default:
      const auto& some_form = form({.needs_key = true, .evenly = true});
      const auto whole = generator_.generate(some_form);
      return Command(whole.args().first(static_cast<std::size_t>(std::abs(some_form.spec->arity)) - 1));
  }
}

Commands RoundBuilder::failing() {
  const auto key = generator_.some_key();
  const auto name = generator_.name(key);
  switch (random_.below(5)) {
    case 0:
      return {{"INCRBY", name, "pear"}};
    case 1:
      return {{"SET", name, "1", "EX", "0"}};
    case 2:
      return {{"LSET", name, "100", "x"}};
    default:
      const TypedKey other_type{key.type == Type::string ? Type::list : Type::string, 0};
      return {generator_.fill(other_type),
              {key.type == Type::string ? "INCR" : "LPOP", generator_.name(other_type)}};
  }
}

void RoundBuilder::focus_on(const Form& form) {
  Types types = bit_of(generator_.some_type(form.types));
  if (swarm_.wrong_type_percent > 0) types |= bit_of(generator_.some_type(all_types));
  generator_.focus(types,
                   form.has(Form::several_keys) ? random_.between(2, 3) : std::min(swarm_.keys_per_type, 2U));
}

void RoundBuilder::use_unique_values() {
  swarm_.unique_values = true;
  swarm_.letters = std::min(swarm_.letters, 2U);
}

void RoundBuilder::reset_keys(std::uint32_t filled_percent, const Form* next) {
  const bool deadline_matters =
      next != nullptr && (next->has(Form::deadline) || next->spec->has(CommandSpec::moves_deadline));
  const auto keys = generator_.keys_in_focus();
  Commands commands;
  if (phase_ > 0) commands.push_back(generator_.remove(keys));
  for (const auto key : keys) {
    if (!random_.percent(filled_percent)) continue;
    extend(commands, generator_.populate(key));
    if (key.type == Type::hash && may_use("HPEXPIRE") && random_.percent(deadline_matters ? 60 : 25))
      commands.push_back(generator_.expire_fields(key, "2000000"));
    extend(commands, generator_.outgrow(key));
    if (random_.percent(deadline_matters ? 55 : 10) && may_use("EXPIRE"))
      commands.push_back({"EXPIRE", generator_.name(key), "2000"});
  }
  if (!commands.empty()) pipeline(1, std::move(commands));
}

void RoundBuilder::append(std::uint32_t client, Commands&& commands, std::size_t depth) {
  if (program_.clients.size() <= client) program_.clients.resize(client + 1);
  auto& pipelines = program_.clients[client];
  if (commands.size() <= depth) {
    pipelines.push_back(
        {.phase = phase_, .pause_ms = std::exchange(pause_ms_, 0), .commands = std::move(commands)});
    return;
  }
  for (std::span rest(commands); !rest.empty();) {
    const auto part = rest.first(std::min(depth, rest.size()));
    append(client, {std::move_iterator(part.begin()), std::move_iterator(part.end())}, depth);
    rest = rest.subspan(part.size());
  }
}

void RoundBuilder::send(std::uint32_t client, Commands commands) {
  if (commands.empty()) return;
  append(client, std::move(commands), swarm_.pipeline_depth);
  ++phase_;
}

Pipeline& RoundBuilder::pipeline(std::uint32_t client, Commands commands) {
  const auto depth = commands.size();
  append(client, std::move(commands), depth);
  ++phase_;
  return program_.clients[client].back();
}

void RoundBuilder::race(std::vector<Commands> per_client, std::uint32_t depth) {
  for (std::uint32_t client = 0; client < per_client.size(); ++client)
    append(client, std::move(per_client[client]), depth);
  ++phase_;
}

Program RoundBuilder::finish() && {
  auto reads = generator_.read_everything();
  if (used_second_database_) {
    const auto again = reads;
    reads.push_back(control().select_second);
    extend(reads, again);
    reads.push_back(control().select_first);
  }
  if (!reads.empty()) pipeline(0, std::move(reads));
  if (program_.clients.size() > settings_.capabilities.clients_max)
    program_.clients.resize(settings_.capabilities.clients_max);
  for (auto& pipelines : program_.clients) {
    if (!pipelines.empty() && may_use(features::resp2) && random_.percent(swarm_.resp3_percent))
      pipelines.front().commands.insert(pipelines.front().commands.begin(), control().hello_3);
    drop_what_is_lacking(pipelines, settings_.capabilities);
  }
  return std::move(program_);
}

}  // namespace redlin::workload
