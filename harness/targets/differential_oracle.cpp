#include "harness/targets/differential_oracle.h"

#include <fmt/core.h>

#include "harness/targets/target_factories.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::uint32_t very_last_phase = UINT32_MAX;

Command read_whole(std::string_view key, const Reply& type) {
  const std::string_view name = type.is<Status>() ? std::string_view(type.as<Status>()->text) : "";
  if (name == "list") return {"LRANGE", key, "0", "-1"};
  if (name == "hash") return {"HGETALL", key};
  if (name == "set") return {"SMEMBERS", key};
  if (name == "zset") return {"ZRANGE", key, "0", "-1", "WITHSCORES"};
  if (name == "stream") return {"XINFO", "STREAM", key, "FULL"};
  return {"GET", key};
}

void read_database(ClientSession& session, std::uint32_t database) {
  const auto listing = session.send(
      {.phase = very_last_phase, .commands = {{"SELECT", std::to_string(database)}, {"KEYS", "*"}}});
  if (listing.empty() || !listing.back().reply || !listing.back().reply->is<Array>()) return;
  Pipeline types{.phase = very_last_phase};
  for (const Reply& key : *listing.back().reply->as<Array>()) {
    if (key.is<Bulk>()) types.commands.push_back({"TYPE", key.as<Bulk>()->bytes});
  }
  Pipeline values{.phase = very_last_phase};
  for (const Operation& operation : session.send(types)) {
    values.commands.push_back(read_whole(operation.command[1], operation.reply.value_or(Reply{})));
    values.commands.push_back({"PTTL", operation.command[1]});
  }
  session.send(values);
}

}  // namespace

DifferentialOracle::DifferentialOracle(std::string_view server_name)
    : model_(dialect_of(server_name), 0, virtual_epoch_ns) {}

void DifferentialOracle::follow(std::uint32_t connection, std::span<const Command> commands,
                                std::span<const Answer> answers) {
  std::vector<const Reply*> replies;
  for (const Answer& answer : answers) {
    if (!answer.is_push && answer.reply) replies.push_back(&*answer.reply);
  }
  // Once a command blocks, or the model cannot say or may have guessed wrong, the rest of the round is left
  // to the checker.
  if (commands.size() != replies.size()) following_ = false;
  for (std::size_t i = 0; following_ && i < commands.size(); ++i) {
    const bool was_guessing = model_.has_guessed();
    std::optional<Reply> expected;
    try {
      expected = model_.execute(connection, commands[i], replies[i]);
    } catch (const model::Unjudgeable&) {
      expected.reset();
    }
    following_ = expected && equivalent(*expected, *replies[i]);
    if (following_ || !expected || was_guessing) continue;
    mismatch_ = fmt::format("To {}, the engine answered {} and the model {}.",
                            show_command(commands[i].args()), show_reply(*replies[i]), show_reply(*expected));
  }
}

ClientCode final_state_reader(std::vector<std::uint32_t> databases) {
  if (databases.empty()) databases = {0};
  return [databases = std::move(databases)](ClientSession& session) {
    for (const std::uint32_t database : databases) read_database(session, database);
  };
}

}  // namespace redlin
