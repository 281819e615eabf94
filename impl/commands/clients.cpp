// CLIENT: what a connection says and asks about itself and the others.
#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "impl/client/client.h"
#include "impl/commands/arguments.h"
#include "impl/commands/call.h"

namespace redlin::impl {
namespace {

void client_setname(const HandlerCall& call) {
  if (!is_client_name(call.args[2])) return call.out.error(errors::bad_client_name);
  call.client.details.name = call.args[2];
  call.out.ok();
}

void client_getname(const HandlerCall& call) {
  const std::string& name = call.client.details.name;
  name.empty() ? call.out.null() : call.out.bulk(name);
}

void client_setinfo(const HandlerCall& call) {
  const bool is_name = call.is(2, "LIB-NAME");
  if (!is_name && !call.is(2, "LIB-VER"))
    return call.out.error("ERR Unrecognized option '" + excerpt(call.args[2]) + "'");
  if (!is_client_name(call.args[3])) return call.out.error(errors::bad_client_name);
  ClientDetails& details = call.client.details;
  (is_name ? details.library_name : details.library_version) = call.args[3];
  call.out.ok();
}

// Nothing is evicted, so NO-EVICT and NO-TOUCH have nothing to change.
void accept_switch(const HandlerCall& call) {
  call.is_any(2, {"ON", "OFF"}) ? call.out.ok() : call.out.error(errors::syntax);
}

// A client that caches keys would never hear of their changes, so tracking cannot be turned on.
void client_tracking(const HandlerCall& call) {
  if (call.is(2, "ON")) return call.out.error("ERR this server has no client-side caching");
  call.is(2, "OFF") ? call.out.ok() : call.out.error(errors::syntax);
}

void client_trackinginfo(const HandlerCall& call) {
  Output& out = call.out;
  out.map(3);
  out.bulk("flags");
  out.set(1);
  out.bulk("off");
  out.bulk("redirect");
  out.integer(-1);
  out.bulk("prefixes");
  out.array(0);
}

std::string client_line(const Client& client, std::int64_t now_ms) {
  using enum ChannelFamily;
  const ClientDetails& details = client.details;
  const Subscriber& subscriber = client.subscriber;
  std::string flags = std::string(subscriber.subscribed() ? "P" : "") + (client.blocked() ? "b" : "");
  if (flags.empty()) flags = "N";
  return fmt::format(
      "id={} addr={} laddr={} name={} age={} flags={} db={} sub={} psub={} ssub={} user=default resp={} "
      "lib-name={} lib-ver={}\n",
      client.id, details.address, details.local_address, details.name, (now_ms - details.connected_ms) / 1000,
      flags, client.database(), subscriber.count(plain), subscriber.count(pattern), subscriber.count(shard),
      client.out.resp3 ? 3 : 2, details.library_name, details.library_version);
}

struct ClientFilter {
  std::string_view type;  // Empty: any.
  std::vector<std::uint64_t> ids;

  [[nodiscard]] bool admits(const Client& client) const {
    if (!type.empty()) return is_word(type, client.subscriber.subscribed() ? "PUBSUB" : "NORMAL");
    return ids.empty() || std::ranges::binary_search(ids, client.id);
  }
};

std::optional<ClientFilter> client_filter(const HandlerCall& call) {
  ClientFilter filter;
  if (call.args.size() == 4 && call.is(2, "TYPE")) {
    if (!call.is_any(3, {"NORMAL", "PUBSUB", "MASTER", "REPLICA", "SLAVE"}))
      return call.fail("ERR Unknown client type '" + excerpt(call.args[3]) + "'");
    filter.type = call.args[3];
  } else if (call.args.size() > 3 && call.is(2, "ID")) {
    for (std::size_t i = 3; i < call.args.size(); ++i) {
      const auto id = call.integer(i, integer_min, "ERR Invalid client ID");
      if (!id) return std::nullopt;
      filter.ids.push_back(static_cast<std::uint64_t>(*id));
    }
    std::ranges::sort(filter.ids);
  } else if (call.args.size() != 2) {
    return call.fail(errors::syntax);
  }
  return filter;
}

// It holds every stripe, so no other client is in the middle of a step.
void client_list(const HandlerCall& call) {
  const auto filter = client_filter(call);
  if (!filter) return;
  const std::int64_t now_ms = call.keys.now_ms();
  std::string lines;
  const std::scoped_lock lock(call.client.shared.mutex);
  for (const auto& [id, client] : call.client.shared.clients) {
    if (filter->admits(*client)) lines += client_line(*client, now_ms);
  }
  call.out.text(lines);
}

}  // namespace

Bindings client_commands() {
  return {
      {"CLIENT ID", [](const HandlerCall& call) { call.out.count(call.client.id); }},
      {"CLIENT SETNAME", client_setname},
      {"CLIENT GETNAME", client_getname},
      {"CLIENT SETINFO", client_setinfo},
      {"CLIENT INFO",
       [](const HandlerCall& call) { call.out.text(client_line(call.client, call.keys.now_ms())); }},
      {"CLIENT LIST", client_list},
      {"CLIENT NO-EVICT", accept_switch},
      {"CLIENT NO-TOUCH", accept_switch},
      {"CLIENT TRACKING", client_tracking},
      {"CLIENT TRACKINGINFO", client_trackinginfo},
      {"CLIENT CACHING",
       [](const HandlerCall& call) { call.out.error("ERR the client is not in tracking mode"); }},
      {"CLIENT GETREDIR", [](const HandlerCall& call) { call.out.integer(-1); }},
  };
}

}  // namespace redlin::impl
