#include "harness/programs/local_commands.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace redlin::programs {
namespace {

bool is_any_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_word(text, word); });
}

struct ReleaseName {
  Releases release;
  std::string_view product;
  std::string_view version;
};

const ReleaseName& newest_release(const Dialect& dialect) {
  static constexpr std::array<ReleaseName, 6> names{{{release::redis_8_8, "redis", "8.8.0"},
                                                     {release::valkey_9_1, "valkey", "9.1.0"},
                                                     {release::redis_7_4, "redis", "7.4.0"},
                                                     {release::redis_7_2, "redis", "7.2.0"},
                                                     {release::redis_7_0, "redis", "7.0.0"},
                                                     {release::redis_6_2, "redis", "6.2.0"}}};
  return *std::ranges::find_if(
      names, [&](const ReleaseName& each) { return (each.release & dialect.releases) != 0; });
}

std::string info_text(const ReleaseName& name) {
  // Valkey gives the version of Redis that it was forked from, and then its own.
  const std::string versions = name.product == "valkey"
                                   ? fmt::format("redis_version:7.2.4\r\nvalkey_version:{}", name.version)
                                   : fmt::format("redis_version:{}", name.version);
  return fmt::format(
      "# Server\r\n{}\r\nredis_mode:standalone\r\n\r\n# "
      "Memory\r\nmaxmemory:0\r\nmaxmemory_policy:noeviction\r\n\r\n"
      "# Persistence\r\nloading:0\r\n\r\n# Replication\r\nrole:master\r\nconnected_slaves:0\r\n\r\n"
      "# Cluster\r\ncluster_enabled:0\r\n",
      versions);
}

}  // namespace

bool is_local(const Command& command) {
  const std::string_view second = command.size() > 1 ? command[1] : "";
  if (is_word(command[0], "CLIENT"))
    return !is_any_word(second, {"KILL", "UNBLOCK", "PAUSE", "UNPAUSE", "REPLY", "TRACKING", "LIST"});
  if (is_word(command[0], "CONFIG")) return is_word(second, "GET");
  return is_any_word(command[0], {"HELLO", "AUTH", "SELECT", "PING", "ECHO", "QUIT", "INFO", "COMMAND",
                                  "ROLE", "CLUSTER", "SENTINEL", "READONLY"});
}

bool changes_connection(const Command& command) { return is_any_word(command[0], {"HELLO", "SELECT"}); }

Reply answer_local(model::Server& server, model::Server::ClientId client, const Command& command,
                   const Dialect& dialect) {
  if (is_word(command[0], "QUIT")) return Status{"OK"};
  Reply reply;
  try {
    reply = server.execute(client, command).value_or(null_string);
  } catch (const model::Unjudgeable&) {
    return Error{"ERR unknown command or subcommand"};  // Libraries expect that of an older server.
  }
  const ReleaseName& name = newest_release(dialect);
  if (auto* text = std::get_if<Bulk>(&reply); text != nullptr && is_word(command[0], "INFO"))
    text->bytes += info_text(name);
  if (auto* fields = std::get_if<Array>(&reply); fields != nullptr && is_word(command[0], "HELLO")) {
    const auto word = [](std::string_view text) { return Reply(Bulk{std::string(text)}); };
    fields->insert(fields->begin(),
                   {word("server"), word(name.product), word("version"), word(name.version)});
    fields->insert(fields->end(), {word("id"), Integer{client + 1}, word("mode"), word("standalone"),
                                   word("role"), word("master"), word("modules"), Array{}});
  }
  return reply;
}

std::string server_name_of(const Dialect& dialect) {
  const ReleaseName& name = newest_release(dialect);
  return fmt::format("{} {} (model)", name.product, name.version);
}

}  // namespace redlin::programs
