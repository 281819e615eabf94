// What clients say when they connect and leave.
#include <string>

#include "impl/client/client.h"
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"

namespace redlin::impl {
namespace {

constexpr std::string_view wrong_password = "WRONGPASS invalid username-password pair or user is disabled.";

void ping(const HandlerCall& call) {
  if (call.args.size() > 2) return call.fail_arity();
  if (!call.in_script && call.client.only_listens()) {
    call.out.array(2);
    call.out.bulk("pong");
    return call.out.bulk(call.args.size() == 2 ? call.args[1] : "");
  }
  call.args.size() == 2 ? call.out.bulk(call.args[1]) : call.out.raw("+PONG\r\n");
}

void select_database(const HandlerCall& call) {
  const auto database = call.database(1);
  if (!database) return;
  call.keys.selected = *database;
  call.out.ok();
}

// The only user is `default`, who needs no password.
void auth(const HandlerCall& call) {
  if (call.args.size() > 3) return call.out.error(errors::syntax);
  if (call.args.size() == 2)
    return call.out.error("ERR AUTH <password> called without any password configured for the default user.");
  call.args[1] == "default" ? call.out.ok() : call.out.error(wrong_password);
}

void describe_server(const HandlerCall& call) {
  Output& out = call.out;
  out.map(7);
  for (const std::string_view word : {std::string_view("server"), {"redis"}, {"version"}, redis_version})
    out.bulk(word);
  out.bulk("proto");
  out.integer(out.resp3 ? 3 : 2);
  out.bulk("id");
  out.count(call.client.id);
  for (const std::string_view word : {"mode", "standalone", "role", "master", "modules"}) out.bulk(word);
  out.array(0);
}

void hello(const HandlerCall& call) {
  if (call.args.size() == 1) return describe_server(call);
  const auto version = call.integer(1, integer_min, "ERR Protocol version is not an integer or out of range");
  if (!version) return;
  if (version != 2 && version != 3) return call.out.error("NOPROTO unsupported protocol version");
  std::string_view user = "default";
  std::optional<std::string_view> name;
  for (std::size_t i = 2; i < call.args.size(); ++i) {
    if (i + 2 < call.args.size() && call.is(i, "AUTH")) {
      user = call.args[i + 1];
      i += 2;
    } else if (i + 1 < call.args.size() && call.is(i, "SETNAME")) {
      name = call.args[++i];
      if (!is_client_name(*name)) return call.out.error(errors::bad_client_name);
    } else {
      return call.out.error("ERR Syntax error in HELLO's options");
    }
  }
  if (user != "default") return call.out.error(wrong_password);
  if (name) call.client.details.name = *name;
  call.out.resp3 = version == 3;
  describe_server(call);
}

}  // namespace

Bindings connection_commands() {
  return {
      {"PING", ping},
      {"ECHO", [](const HandlerCall& call) { call.out.bulk(call.args[1]); }},
      {"SELECT", select_database},
      {"QUIT", [](const HandlerCall& call) { call.client.quit(); }, /*controls_connection=*/true},
      {"AUTH", auth},
      {"ACL WHOAMI", [](const HandlerCall& call) { call.out.bulk("default"); }},
      {"HELLO", hello},
  };
}

}  // namespace redlin::impl
