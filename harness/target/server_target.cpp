// Any RESP server as a target, over real connections.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <shared_mutex>

#include "checker/explain/kinds.h"
#include "harness/server/cross_slot.h"
#include "harness/server/janitor.h"
#include "harness/server/saboteur.h"
#include "harness/server/server_link.h"
#include "harness/server/survey.h"
#include "harness/target/kinds_of_target.h"
#include "protocol/cores.h"
#include "protocol/dialect.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Not from the seed: two runs with one seed may share a server.
std::string new_run_prefix() {
  std::random_device entropy;
  return fmt::format("redlin:{:08x}{:02x}:", entropy(), entropy() % 256);
}

// Waiting rounds hold several connections each.
void raise_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Spreads the clients over the routes.
class ServerVenue final : public Venue {
 public:
  ServerVenue(std::vector<Route> routes, bool closing_settles)
      : routes_(std::move(routes)), closing_settles_(closing_settles) {}

  std::unique_ptr<Link> connect(std::size_t client, Scheduler& scheduler) override {
    return std::make_unique<ServerLink>(routes_[client % routes_.size()], scheduler, closing_settles_);
  }

 private:
  std::vector<Route> routes_;
  bool closing_settles_;
};

class ServerTarget final : public Target {
 public:
  explicit ServerTarget(const TargetOptions& options);
  ~ServerTarget() override;

  [[nodiscard]] const TargetInfo& info() const override { return info_; }
  std::string fresh_prefix() override { return next_prefix(info_.capabilities.cluster); }
  [[nodiscard]] bool wants_alone(const Needs& needs, std::uint64_t /*seed*/) const override {
    return needs.exclusive();
  }
  Recording play(const Round& round) override;
  bool recover() override;

 private:
  std::string next_prefix(bool tagged);
  Recording prepare_and_perform(const Round& round);
  bool wipe();
  [[nodiscard]] Durability durability_of(const Round& round) const {
    return round.needs.durability.value_or(durability_);
  }
  Recording perform(const Round& round);
  void examine(Breakdown& breakdown);

  Durability durability_;
  Deployment deployment_;
  std::string run_prefix_ = new_run_prefix();
  std::atomic<std::uint64_t> prefixes_{0};
  TargetInfo info_;
  bool shares_our_clock_ = false;
  std::optional<Janitor> janitor_;
  std::shared_mutex occupancy_;
  std::mutex examining_;
  std::atomic<bool> broke_down_{false};
  bool gone_ = false;
};

ServerTarget::ServerTarget(const TargetOptions& options)
    : durability_(options.durability), deployment_(options) {
  for (const ConnectionPool* entry : deployment_.entries()) {
    info_.name += (info_.name.empty() ? "" : " ") + entry->endpoint().url();
  }
  try {
    Survey found = survey(deployment_, next_prefix(true));
    info_.server = std::move(found.server);
    info_.capabilities = std::move(found.capabilities);
    shares_our_clock_ = found.shares_our_clock;
    // Two slots may be on one node or on two, which are different checks.
    for (int attempt = 0; info_.capabilities.cluster && attempt < 8 && !info_.cross_slot_fault; ++attempt) {
      info_.cross_slot_fault = try_cross_slot_transaction(deployment_, fresh_prefix(), fresh_prefix());
    }
  } catch (const LinkFailure& failure) {
    throw TargetError(fmt::format("{} {}", printable(info_.name), failure.what()));
  }
  info_.has_process = deployment_.process() != nullptr;
  // One more than the cores, so that the server has work while a history is being checked.
  info_.lanes = std::min(usable_cores() + 1, 8U);
  info_.real_waits = true;
  janitor_.emplace(deployment_, info_.capabilities.cluster, run_prefix_);
}

ServerTarget::~ServerTarget() {
  // Also for a server of ours, whose command need not keep its data in {dir}.
  if (!gone_) janitor_->finish();
}

std::string ServerTarget::next_prefix(bool tagged) {
  const std::uint64_t number = prefixes_++;
  return tagged ? fmt::format("{}{{{:x}}}:", run_prefix_, number)
                : fmt::format("{}{:x}:", run_prefix_, number);
}

Recording ServerTarget::play(const Round& round) {
  if (round.needs.exclusive() && !info_.capabilities.exclusive) {
    throw TargetError(
        fmt::format("refused to run what reaches beyond redlin's own keys ({}) on a shared server",
                    printable(round.needs.exclusive_because, show_width)));
  }
  if (!info_.has_process) refuse_faults(round);
  std::unique_lock alone(occupancy_, std::defer_lock);
  std::shared_lock together(occupancy_, std::defer_lock);
  if (round.needs.exclusive() || !round.faults.empty()) {
    alone.lock();
  } else {
    together.lock();
  }
  Recording recording = prepare_and_perform(round);
  recording.history.header.server = info_.server;
  recording.history.header.durability = durability_of(round);
  if (recording.breakdown) examine(*recording.breakdown);
  // A server that has hung would keep each call waiting. The last sweep finds these keys.
  if (!broke_down_) janitor_->clear_after(round, recording.history);
  return recording;
}

Recording ServerTarget::prepare_and_perform(const Round& round) {
  try {
    const bool cache_empty = round.needs.exclusive() && wipe();
    Recording recording = perform(round);
    recording.history.header.script_cache_unknown = !cache_empty;
    return recording;
  } catch (const LinkFailure& failure) {
    return recording_of_failure(failure, "Between two rounds");
  }
}

// Returns whether the script cache is now known to be empty.
bool ServerTarget::wipe() {
  std::vector<Command> commands{{"FLUSHALL"}};
  for (const std::string_view container : {"SCRIPT", "FUNCTION"}) {
    if (!info_.capabilities.lacks.contains(fmt::format("{} FLUSH", container)))
      commands.push_back({container, "FLUSH"});
  }
  const std::vector<Reply> replies = deployment_.entries().front()->call_all(commands);
  if (replies[0].is<Error>())
    throw LinkFailure(LinkFailure::Cause::moved, "refused FLUSHALL: " + show_reply(replies[0]));
  return replies.size() > 1 && commands[1][0] == "SCRIPT" && !replies[1].is<Error>();
}

Recording ServerTarget::perform(const Round& round) {
  std::vector<Route> routes;
  if (info_.capabilities.cluster) {
    routes.push_back(deployment_.locate(round.key_prefix));
  } else {
    for (ConnectionPool* entry : deployment_.entries()) routes.push_back({entry});
  }
  const std::int64_t origin_ns = monotonic_ns();
  const std::int64_t epoch_ns = unix_ns_at(origin_ns);
  ServerVenue venue(std::move(routes), dialect_of(info_.server).name != "any");
  Scheduler scheduler(Pace::sockets, round.seed, origin_ns);
  const std::int64_t own_patience_ns = round.needs.patience_ms * millisecond_ns;
  Stage stage(round, venue, own_patience_ns > 0 ? own_patience_ns : deployment_.patience_ns());
  for (std::size_t client = 0; client < round.clients.size(); ++client) stage.cast(client, scheduler);
  if (!round.faults.empty())
    scheduler.add([&] { sabotage(stage, scheduler, deployment_, durability_of(round)); });
  scheduler.run();
  Recording recording = stage.finish();
  if (shares_our_clock_) recording.history.header.epoch_ns = epoch_ns;
  // The server's deadlines are on the wall clock, and the history's times are not.
  if (std::abs(unix_ns_at(origin_ns) - epoch_ns) > millisecond_ns / 2 && !recording.breakdown) {
    recording.void_because = "this machine's clock was set";
  }
  return recording;
}

void ServerTarget::examine(Breakdown& breakdown) {
  broke_down_ = true;
  ServerProcess* process = deployment_.process();
  if (process == nullptr) return;
  const std::scoped_lock lock(examining_);
  // Its sockets close a moment before it can be waited for, and a server that crashes first writes a report.
  Scheduler scheduler;
  for (int naps = 0; naps < 20 && breakdown.kind == kinds::server_crash && !process->fate(); ++naps) {
    scheduler.sleep(5 * millisecond_ns);
  }
  if (const auto fate = process->fate()) {
    breakdown.kind = kinds::server_crash;
    breakdown.sentence += fmt::format(" It {}.", *fate);
  }
  breakdown.log = deployment_.log();
}

bool ServerTarget::recover() {
  const std::unique_lock alone(occupancy_);
  deployment_.drop_connections();
  if (!broke_down_) return true;
  try {
    if (ServerProcess* process = deployment_.process()) {
      process->kill();
      deployment_.start_again();
    }
    for (ConnectionPool* entry : deployment_.entries()) entry->call({"PING"});
    broke_down_ = false;
  } catch (const std::runtime_error&) {
    gone_ = true;
  }
  return !gone_;
}

}  // namespace

std::unique_ptr<Target> open_server(const TargetOptions& options) {
  raise_file_limit();
  return std::make_unique<ServerTarget>(options);
}

}  // namespace redlin
