#include "harness/targets/server/deployment.h"

#include <fmt/core.h>

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>

#include "harness/client/interrupt.h"
#include "harness/targets/server/introspection.h"
#include "harness/targets/server/password_finder.h"
#include "harness/targets/server/topology.h"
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

// As in "127.0.0.1:6381". An empty host means that of the node that answered.
Endpoint at_address(Endpoint from, std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : parse_integer(address.substr(colon + 1));
  if (!port || *port < 1 || *port > 65535) {
    throw TransportFailure(TransportFailure::Cause::garbage,
                           "sent a redirection to nowhere: " + printable(address, 80));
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
  if (std::ranges::any_of(urls, uses_tls) || std::ranges::any_of(options.replicas, uses_tls))
    tls_ = load_tls_context(options.tls);
  if (std::ranges::any_of(urls, is_sentinel_url)) {
    if (urls.size() > 1 || !options.spawn.empty() || !options.replicas.empty())
      throw TargetError("a sentinel's URL takes no other --target, --spawn or --replica");
    sentinels_.emplace(urls.front(), options.password, tls_.get(), patience_ns_);
    try {
      entries_ = {&node_at(sentinels_->find_primary())};
    } catch (const TransportFailure& failure) {
      throw TargetError(fmt::format("{} {}", printable(without_password(urls.front())), failure.what()));
    }
  } else if (!options.spawn.empty()) {
    spawn(options, urls);
  } else {
    for (const std::string& url : urls) entries_.push_back(&node_at(pool_for(url, options).endpoint()));
    for (const std::string& url : options.replicas) replicas_.push_back(&pool_for(url, options));
  }
  for (ConnectionPool& pool : pools_) prepare(pool, options);
  if (is_own_cluster_) form_cluster(spawned_);
  for (ConnectionPool* replica : replicas_) {
    if (!processes_.empty()) attach_replica(*replica, *entries_.front());
    if (ask_info(*replica, "replication").field("role") == "master")
      throw TargetError(printable(replica->endpoint().url()) + " is no replica");
  }
}

void Deployment::spawn(const TargetOptions& options, std::span<const std::string> urls) {
  const std::uint32_t count = std::max(options.cluster_size, 1 + options.spawned_replicas);
  is_own_cluster_ = options.cluster_size > 0;
  if (is_own_cluster_ && options.spawned_replicas > 0)
    throw TargetError("--spawn-cluster takes no --spawn-replicas");
  for (std::uint32_t node = 0; node < count; ++node) {
    ServerProcess& process = processes_.emplace_back(options.spawn);
    spawned_.push_back(&pool_for(process.expand(urls.front()), options));
    if (count > 1 && (urls.size() > 1 || !spawned_.back()->endpoint().path.empty()))
      throw TargetError("several spawned servers need one --target, with a port");
    if (node > 0 && !is_own_cluster_) replicas_.push_back(spawned_.back());
    process.start();
  }
  for (const std::string& url : urls)
    entries_.push_back(&node_at(pool_for(processes_.front().expand(url), options).endpoint()));
}

void Deployment::prepare(ConnectionPool& node, const TargetOptions& options) {
  wait_until_serving(node);
  try {
    if (speaks_only_resp3(node)) node.speak_only_resp3();
    if (!options.adds_no_keys) memory_.require_room(node);
  } catch (const TransportFailure& failure) {
    throw TargetError(fmt::format("{} {}", printable(node.endpoint().url()), failure.what()));
  }
}

ConnectionPool& Deployment::pool_for(std::string_view url, const TargetOptions& options) {
  Endpoint endpoint = parse_url(url);
  if (endpoint.password.empty()) endpoint.password = options.password;
  if (!endpoint.password.empty()) passwords_.push_back(endpoint.password);  // Without its escapes.
  return pool_for(endpoint);
}

ConnectionPool& Deployment::pool_for(const Endpoint& endpoint) {
  const std::scoped_lock lock(mutex_);
  const auto place = [](const Endpoint& of) {
    return std::tie(of.host, of.port, of.path, of.user, of.database);
  };
  for (ConnectionPool& pool : pools_) {
    if (place(pool.endpoint()) == place(endpoint)) return pool;
  }
  ConnectionPool& pool = pools_.emplace_back(endpoint, tls_.get(), patience_ns_, is_skipped_);
  pool.set_ping(pool.skips({"PING"}) ? ping_by_reading() : pools_.front().ping());
  return pool;
}

ConnectionPool& Deployment::node_at(const Endpoint& endpoint) {
  ConnectionPool& node = pool_for(endpoint);
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(nodes_, &node) == 0) nodes_.push_back(&node);
  return node;
}

std::vector<ConnectionPool*> Deployment::entries() {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

std::vector<ConnectionPool*> Deployment::nodes() {
  const std::scoped_lock lock(mutex_);
  return nodes_;
}

bool Deployment::follow_sentinels() {
  ConnectionPool& primary = pool_for(sentinels_.value().find_primary());
  if (&primary == entries().front()) return false;
  memory_.require_room(primary);
  const std::scoped_lock lock(mutex_);
  nodes_ = entries_ = {&primary};
  return true;
}

// Each line of CLUSTER NODES starts "ID host:port@bus".
void Deployment::learn_cluster_nodes() {
  ConnectionPool& entry = *entries().front();
  std::vector<std::string> lines;
  for (const std::string_view line : boost::split(
           lines, bulk_text(call_or_error(entry, {"CLUSTER", "NODES"})), [](char c) { return c == '\n'; })) {
    const std::string_view address = line.substr(0, line.find('@')).substr(line.find(' ') + 1);
    if (line.find('@') != std::string_view::npos && !address.ends_with(":0"))
      pool_for(at_address(entry.endpoint(), address));
  }
}

void Deployment::enter_at_another_node() {
  const std::scoped_lock lock(mutex_);
  const auto entry =
      std::ranges::find_if(pools_, [&](const ConnectionPool& pool) { return &pool == entries_.front(); });
  entries_ = {entry + 1 == pools_.end() ? &pools_.front() : &entry[1]};
}

void Deployment::retire(ConnectionPool& node) {
  const std::scoped_lock lock(mutex_);
  std::erase(nodes_, &node);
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
      if (failure.cause != TransportFailure::Cause::closed || processes_.empty()) {
        const bool reached = !state.starts_with("could not be reached");
        const char* hint = node.endpoint().tls ? ". Does it speak TLS, and does it want --tls-cert?"
                                               : ". Does it speak RESP, without TLS?";
        throw TargetError(fmt::format("{} {}{}", url, state, reached ? hint : ""));
      }
      if (!state.starts_with("could not be reached")) waited_ns += startup_ns_max / 200;
    }
    if (ServerProcess* ended = ended_process()) {
      const auto exit_reason = ended->exit_reason();
      give_up_on_process(*exit_reason +
                         (exit_reason->ends_with("status 0") ? ", but must stay in the foreground" : ""));
    }
    if (state.empty()) return;
    if (waited_ns >= startup_ns_max) {
      if (!processes_.empty()) give_up_on_process(fmt::format("did not start to serve: {} {}", url, state));
      throw TargetError(fmt::format("{} {}", url, state));
    }
    const std::int64_t nap_ns = std::min(millisecond_ns + waited_ns / 16, 100 * millisecond_ns);
    scheduler.sleep(nap_ns);
    waited_ns += nap_ns;
  }
  throw TargetError("interrupted while waiting for " + url);
}

void Deployment::give_up_on_process(std::string_view what) {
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
  Route route{entries().front()};
  const Command probe{"GET", key};
  for (int hop = 0; hop < redirections_max; ++hop) {
    const Reply reply = route.call_all({&probe, 1}).front();
    if (!is_redirection(reply)) return {&node_at(route.node->endpoint()), route.asking};
    const std::string_view code = error_code_of(reply);
    if (code != "MOVED" && code != "ASK") {
      throw TransportFailure(TransportFailure::Cause::moved,
                             "answered " + printable(reply.as<Error>()->text, 80));
    }
    route = redirected(*route.node, *reply.as<Error>());
  }
  throw TransportFailure(TransportFailure::Cause::moved, "redirected without end");
}

Route Deployment::redirected(const ConnectionPool& from, const Error& redirection) {
  const std::string_view address = std::string_view(redirection.text).substr(redirection.text.rfind(' ') + 1);
  ConnectionPool& node = pool_for(at_address(from.endpoint(), address));
  memory_.require_room(node);
  return {&node_at(node.endpoint()), redirection.code() == "ASK"};
}

void Deployment::drop_connections() {
  const std::scoped_lock lock(mutex_);
  for (ConnectionPool& pool : pools_) pool.clear();
}

bool Deployment::all_serve() {
  drop_connections();
  try {
    std::vector<ConnectionPool*> all = nodes();
    all.insert(all.end(), replicas_.begin(), replicas_.end());
    return std::ranges::none_of(
        all, [](ConnectionPool* node) { return error_code_of(node->call(node->ping())) == "LOADING"; });
  } catch (const std::runtime_error&) {
    return false;
  }
}

ServerProcess* Deployment::ended_process() {
  const auto ended = std::ranges::find_if(
      processes_, [](ServerProcess& process) { return process.exit_reason().has_value(); });
  return ended != processes_.end() ? &*ended : nullptr;
}

std::size_t Deployment::spawned_owner_of(std::string_view key) {
  if (!is_own_cluster_) return 0;
  const std::uint16_t port = locate(key).node->endpoint().port;
  const auto owner =
      std::ranges::find(spawned_, port, [](const ConnectionPool* node) { return node->endpoint().port; });
  if (owner == spawned_.end())
    throw TransportFailure(TransportFailure::Cause::moved, "named a node that is not ours");
  return owner - spawned_.begin();
}

void Deployment::rejoin(std::size_t node) {
  for (ConnectionPool* each : node == 0 ? entries() : std::vector{spawned_[node]}) wait_until_serving(*each);
  if (node > 0 && !is_own_cluster_) attach_replica(*spawned_[node], *spawned_.front());
}

void Deployment::start_again(std::size_t node) {
  drop_connections();
  processes_.at(node).start();
  rejoin(node);
  if (is_own_cluster_) await_cluster(spawned_);
}

void Deployment::restart_all() {
  drop_connections();
  for (ServerProcess& process : processes_) process.kill();
  for (ServerProcess& process : processes_) process.start();
  for (std::size_t node = 0; node < processes_.size(); ++node) rejoin(node);
  if (is_own_cluster_) await_cluster(spawned_);
}

std::string Deployment::log() {
  const ServerProcess* shown = ended_process() != nullptr ? ended_process() : process();
  std::string text = shown != nullptr ? shown->log() : "";
  for (const std::string& password : passwords_) boost::replace_all(text, password, "***");
  return text;
}

}  // namespace redlin
