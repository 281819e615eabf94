#include "harness/targets/server/deployment.h"

#include <fmt/core.h>

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>

#include "harness/client/interrupt.h"
#include "harness/targets/server/introspection.h"
#include "harness/targets/server/password_finder.h"
#include "histories/workload/coverage_names.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr std::int64_t startup_ns_max = 60 * second_ns;
constexpr int redirections_max = 16;

bool has_placeholder(std::string_view text) {
  return text.find("{port}") != std::string_view::npos || text.find("{dir}") != std::string_view::npos;
}

// A spawned server is killed and flushed, so the URLs must be ones that can only lead to it.
std::vector<std::string> urls_of(const TargetOptions& options) {
  if (options.spawn.empty()) return options.targets;
  if (options.targets.empty()) {
    if (options.spawn.find("{port}") != std::string::npos) return {"redis://127.0.0.1:{port}"};
    throw TargetError(
        "the --spawn command must hold {port}, as in 'redis-server --bind 127.0.0.1 --port {port} --dir "
        "{dir}'");
  }
  if (!std::all_of(options.targets.begin(), options.targets.end(), has_placeholder) ||
      !has_placeholder(options.spawn)) {
    throw TargetError("with --spawn, the command and each --target must hold {port} or {dir}");
  }
  return options.targets;
}

// From "MOVED 3999 127.0.0.1:6381". An empty host means that of the node that answered.
Endpoint redirected(Endpoint from, const Error& error) {
  const std::string_view address = std::string_view(error.text).substr(error.text.rfind(' ') + 1);
  const std::size_t colon = address.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : parse_integer(address.substr(colon + 1));
  if (!port || *port < 1 || *port > 65535) {
    throw TransportFailure(TransportFailure::Cause::garbage,
                           "sent a redirection to nowhere: " + printable(error.text, 80));
  }
  if (colon > 0) from.host = address.substr(0, colon);
  if (from.host.empty()) from.host = "localhost";
  from.port = *port;
  from.path.clear();
  return from;
}

SkipTest skip_test(const TargetOptions& options) {
  if (options.skip.empty()) return {};
  Capabilities skipped = with_skipped({}, options.skip);
  // It takes in CONFIG and the other questions that the command table does not hold.
  skipped.lacks.erase(std::string(features::malformed));
  return [skipped](const Command& command) { return !skipped.lacked_by(command).empty(); };
}

// For a server that refuses PING.
Command ping_by_reading() { return {"GET", "redlin:"}; }

bool speaks_only_resp3(ConnectionPool& node) {
  if (node.skips({"HELLO", "3"})) return false;
  if (node.skips({"HELLO", "2"})) return true;
  return call_or_error(node, {"HELLO", "2"}).is<Error>() && !call_or_error(node, {"HELLO", "3"}).is<Error>();
}

}  // namespace

bool is_redirection(const Reply& reply) {
  const std::string_view code = error_code_of(reply);
  return code == "MOVED" || code == "ASK" || code == "TRYAGAIN" || code == "CLUSTERDOWN";
}

std::vector<Reply> Route::call_all(std::span<const Command> commands) const {
  if (!asking) return node->call_all(commands);
  std::vector<Command> asked;
  for (const Command& command : commands) asked.insert(asked.end(), {{"ASKING"}, command});
  std::vector<Reply> replies = node->call_all(asked);
  for (std::size_t i = 0; i < commands.size(); ++i) replies[i] = std::move(replies[2 * i + 1]);
  replies.resize(commands.size());
  return replies;
}

Deployment::Deployment(const TargetOptions& options)
    : patience_ns_(std::chrono::nanoseconds(options.patience).count()),
      is_skipped_(skip_test(options)),
      passwords_(passwords_in(options)),
      memory_(options.assume_room) {
  const std::vector<std::string> urls = urls_of(options);
  if (!options.spawn.empty()) process_.emplace(options.spawn);
  for (const std::string& url : urls) {
    Endpoint endpoint = parse_url(process_ ? process_->expand(url) : url);
    if (endpoint.password.empty()) endpoint.password = options.password;
    if (!endpoint.password.empty()) passwords_.push_back(endpoint.password);  // Without its escapes.
    if (endpoint.tls && !tls_) tls_ = load_tls_context(options.tls);
    entries_.push_back(&node_at(endpoint));
  }
  if (process_) process_->start();
  for (ConnectionPool* entry : entries_) {
    wait_until_serving(*entry);
    try {
      if (speaks_only_resp3(*entry)) entry->speak_only_resp3();
      if (!options.adds_no_keys) memory_.require_room(*entry);
    } catch (const TransportFailure& failure) {
      throw TargetError(fmt::format("{} {}", printable(entry->endpoint().url()), failure.what()));
    }
  }
}

ConnectionPool& Deployment::node_at(const Endpoint& endpoint) {
  const std::scoped_lock lock(mutex_);
  const auto place = [](const Endpoint& of) {
    return std::tie(of.host, of.port, of.path, of.user, of.database);
  };
  for (ConnectionPool& node : nodes_) {
    if (place(node.endpoint()) == place(endpoint)) return node;
  }
  ConnectionPool& node = nodes_.emplace_back(endpoint, tls_.get(), patience_ns_, is_skipped_);
  node.set_ping(node.skips({"PING"}) ? ping_by_reading() : nodes_.front().ping());
  return node;
}

std::vector<ConnectionPool*> Deployment::nodes() {
  const std::scoped_lock lock(mutex_);
  std::vector<ConnectionPool*> all;
  for (ConnectionPool& node : nodes_) all.push_back(&node);
  return all;
}

void Deployment::wait_until_serving(ConnectionPool& node) {
  Scheduler scheduler;
  const std::string url = printable(node.endpoint().url());
  // Only the sleeps count as waiting, so that a stall of the machine does not use up the time.
  for (std::int64_t waited_ns = 0; !interrupted();) {
    std::string state;
    try {
      Reply reply = node.call(node.ping());
      if (node.ping()[0] == "PING" && (error_code_of(reply) == "ERR" || error_code_of(reply) == "NOPERM")) {
        node.set_ping(ping_by_reading());
        reply = node.call(node.ping());
      }
      if (error_code_of(reply) == "LOADING") state = "is still loading its data";
    } catch (const TransportFailure& failure) {
      state = failure.what();
      if (failure.cause != TransportFailure::Cause::closed || !process_) {
        const bool reached = !state.starts_with("could not be reached");
        const char* hint = node.endpoint().tls ? ". Does it speak TLS, and does it want --tls-cert?"
                                               : ". Does it speak RESP, without TLS?";
        throw TargetError(fmt::format("{} {}{}", url, state, reached ? hint : ""));
      }
      if (!state.starts_with("could not be reached")) waited_ns += startup_ns_max / 200;
    }
    if (const auto exit_reason = process_ ? process_->exit_reason() : std::nullopt) {
      give_up_on_process(*exit_reason +
                         (exit_reason->ends_with("status 0") ? ", but must stay in the foreground" : ""));
    }
    if (state.empty()) return;
    if (waited_ns >= startup_ns_max) {
      if (process_) give_up_on_process(fmt::format("did not start to serve: {} {}", url, state));
      throw TargetError(fmt::format("{} {}", url, state));
    }
    const std::int64_t nap_ns = std::min(millisecond_ns + waited_ns / 16, 100 * millisecond_ns);
    scheduler.sleep(nap_ns);
    waited_ns += nap_ns;
  }
  throw TargetError("interrupted while waiting for " + url);
}

void Deployment::give_up_on_process(std::string_view what) const {
  std::vector<std::string> lines;
  boost::split(lines, log(), [](char c) { return c == '\n'; });
  std::erase(lines, "");
  std::string message = fmt::format("the spawned server {}", what);
  if (!lines.empty()) message += ". It printed:";
  for (const std::string_view line : std::span(lines).last(std::min<std::size_t>(lines.size(), 8))) {
    message += "\n  " + printable(line, 200);
  }
  throw TargetError(message);
}

Route Deployment::locate(std::string_view key) {
  Route route{entries_.front()};
  const Command probe{"GET", key};
  for (int hop = 0; hop < redirections_max; ++hop) {
    const Reply reply = route.call_all({&probe, 1}).front();
    if (!is_redirection(reply)) return route;
    const std::string_view code = error_code_of(reply);
    if (code != "MOVED" && code != "ASK") {
      throw TransportFailure(TransportFailure::Cause::moved,
                             "answered " + printable(reply.as<Error>()->text, 80));
    }
    route = {&node_at(redirected(route.node->endpoint(), *reply.as<Error>())), code == "ASK"};
    memory_.require_room(*route.node);
  }
  throw TransportFailure(TransportFailure::Cause::moved, "redirected without end");
}

void Deployment::drop_connections() {
  for (ConnectionPool* node : nodes()) node->clear();
}

bool Deployment::all_serve() {
  drop_connections();
  try {
    return std::ranges::none_of(
        nodes(), [](ConnectionPool* node) { return error_code_of(node->call(node->ping())) == "LOADING"; });
  } catch (const std::runtime_error&) {
    return false;
  }
}

void Deployment::start_again() {
  drop_connections();
  process_->start();
  for (ConnectionPool* entry : entries_) wait_until_serving(*entry);
}

std::string Deployment::log() const {
  std::string text = process_ ? process_->log() : "";
  for (const std::string& password : passwords_) boost::replace_all(text, password, "***");
  return text;
}

}  // namespace redlin
