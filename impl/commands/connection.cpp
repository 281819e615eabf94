// What clients say when they connect, and about themselves.
#include <algorithm>
#include <mutex>
#include <string>

#include "impl/client/client.h"
#include "impl/commands/call.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::string_view wrong_password = "WRONGPASS invalid username-password pair or user is disabled.";
constexpr std::string_view bad_client_name =
    "ERR Client names cannot contain spaces, newlines or special characters.";

bool is_plain_name(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
}

void ping(const HandlerCall& call) {
  if (call.args.size() > 2) return call.fail_arity();
  call.args.size() == 2 ? call.out.bulk(call.args[1]) : call.out.raw("+PONG\r\n");
}

void select_database(const HandlerCall& call) {
  const auto database = call.database(1);
  if (!database) return;
  call.keys.selected = *database;
  call.out.ok();
}

void quit(const HandlerCall& call) {
  call.client.quitting = true;
  call.out.ok();
}

// The only user is `default`, who needs no password.
void auth(const HandlerCall& call) {
  if (call.args.size() > 3) return call.out.error(errors::syntax);
  if (call.args.size() == 2)
    return call.out.error("ERR AUTH <password> called without any password configured for the default user.");
  call.args[1] == "default" ? call.out.ok() : call.out.error(wrong_password);
}

void set_client_name(const HandlerCall& call, std::string_view name) {
  const std::scoped_lock lock(call.client.shared.mutex);
  call.client.shared.client_names[call.client.id] = name;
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
  if (version != 2 && (version != 3 || !call.client.allows_resp3))
    return call.out.error("NOPROTO unsupported protocol version");
  std::string_view user = "default";
  std::optional<std::string_view> name;
  for (std::size_t i = 2; i < call.args.size(); ++i) {
    if (i + 2 < call.args.size() && call.is(i, "AUTH")) {
      user = call.args[i + 1];
      i += 2;
    } else if (i + 1 < call.args.size() && call.is(i, "SETNAME")) {
      name = call.args[++i];
      if (!is_plain_name(*name)) return call.out.error(bad_client_name);
    } else {
      return call.out.error("ERR Syntax error in HELLO's options");
    }
  }
  if (user != "default") return call.out.error(wrong_password);
  if (name) set_client_name(call, *name);
  call.out.resp3 = version == 3;
  describe_server(call);
}

void client_setname(const HandlerCall& call) {
  if (!is_plain_name(call.args[2])) return call.out.error(bad_client_name);
  set_client_name(call, call.args[2]);
  call.out.ok();
}

void client_getname(const HandlerCall& call) {
  const std::scoped_lock lock(call.client.shared.mutex);
  const std::string& name = call.client.shared.client_names[call.client.id];
  name.empty() ? call.out.null() : call.out.bulk(name);
}

// Accepted, since clients send it unasked, but not kept.
void client_setinfo(const HandlerCall& call) {
  if (!call.is(2, "LIB-NAME") && !call.is(2, "LIB-VER")) {
    return call.out.error("ERR Unrecognized option '" + excerpt(call.args[2]) + "'");
  }
  is_plain_name(call.args[3]) ? call.out.ok() : call.out.error(bad_client_name);
}

std::string client_line(std::uint64_t id, const std::string& name) {
  return "id=" + std::to_string(id) + " name=" + name;
}

void client_info(const HandlerCall& call) {
  const std::scoped_lock lock(call.client.shared.mutex);
  call.out.text(client_line(call.client.id, call.client.shared.client_names[call.client.id]) +
                " db=" + std::to_string(call.keys.selected) + (call.out.resp3 ? " resp=3\n" : " resp=2\n"));
}

void client_list(const HandlerCall& call) {
  if (call.args.size() > 2) return call.out.error("ERR CLIENT LIST takes no filter here");
  const std::scoped_lock lock(call.client.shared.mutex);
  std::string lines;
  for (const auto& [id, name] : call.client.shared.client_names) lines += client_line(id, name) + "\n";
  call.out.text(lines);
}

}  // namespace

Bindings connection_commands() {
  return {
      {"PING", ping},
      {"ECHO", [](const HandlerCall& call) { call.out.bulk(call.args[1]); }},
      {"SELECT", select_database},
      {"QUIT", quit, /*controls_connection=*/true},
      {"AUTH", auth},
      {"HELLO", hello},
      {"CLIENT ID", [](const HandlerCall& call) { call.out.count(call.client.id); }},
      {"CLIENT SETNAME", client_setname},
      {"CLIENT GETNAME", client_getname},
      {"CLIENT SETINFO", client_setinfo},
      {"CLIENT INFO", client_info},
      {"CLIENT LIST", client_list},
  };
}

}  // namespace redlin::impl
