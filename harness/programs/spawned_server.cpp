#include <map>

#include <fmt/core.h>

#include "harness/programs/program_server.h"
#include "harness/targets/server/capability_probe.h"
#include "harness/targets/server/deployment.h"
#include "harness/targets/server/introspection.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin::programs {
namespace {

class SpawnedProgramServer final : public ProgramServer {
 public:
  explicit SpawnedProgramServer(const TargetOptions& options)
      : deployment_(options), name_(server_name_from_info(ask_info(pool_).text)) {}

  Header restart(std::optional<std::uint64_t> /*seed*/) override {
    connections_.clear();
    output_.clear();
    if (const Reply reply = ask({"FLUSHALL"}); reply.is<Error>())
      throw TargetError("the server must be emptied for each schedule, but FLUSHALL gave " +
                        show_reply(reply));
    ask({"SCRIPT", "FLUSH"});
    ask({"FUNCTION", "FLUSH"});
    origin_ns_ = monotonic_ns();
    return {.server = name_, .epoch_ns = unix_ns_at(origin_ns_), .no_other_subscribers = true};
  }

  void send(std::uint32_t connection, const Command& command, std::uint32_t /*outcome*/) override {
    // Only the lack of an answer shows that a request has blocked.
    constexpr std::int64_t blocked_after_ns = 3 * millisecond_ns;
    const CommandSpec* spec = find_command(command.args());
    const bool may_block = spec == nullptr || spec->has(CommandSpec::blocking);
    Upstream& upstream = connections_[connection];
    guarded(connection, [&] {
      if (!upstream.link) upstream.link = pool_.take(scheduler_);
      upstream.has_subscribed |= spec != nullptr && spec->has(CommandSpec::changes_subscriptions);
      upstream.link->queue(command);
      upstream.link->flush();
      while (!upstream.link->settled() &&
             receive(connection, may_block ? blocked_after_ns : deployment_.patience_ns())) {
      }
    });
  }

  void send_local(std::uint32_t connection, const Command& command) override { send(connection, command, 0); }

  // It waits for the server to close too, or a client that has left could still be served by a later push.
  void close(std::uint32_t connection) override {
    const auto upstream = connections_.extract(connection);
    if (upstream && upstream.mapped().link) upstream.mapped().link->close_gracefully(true);
  }

  std::vector<ServerOutput> take_output() override {
    for (auto& [connection, upstream] : connections_) {
      if (upstream.link && (upstream.has_subscribed || !upstream.link->settled()))
        guarded(connection, [this, number = connection] { receive(number, 0); });
    }
    return std::exchange(output_, {});
  }

  [[nodiscard]] std::int64_t now_ns() const override { return monotonic_ns() - origin_ns_; }
  void catch_up(std::int64_t /*now_ns*/) override {}

  // Its clock cannot be moved, so the deadlines of its keys are.
  void skip_time(std::int64_t ms) override {
    const Reply keys = ask({"KEYS", "*"});
    for (const Reply& key : keys.is<Array>() ? std::get<Array>(keys) : Array()) {
      const std::string& name = std::get<Bulk>(key).bytes;
      if (const auto left_ms = time_to_live_ms(name)) ask({"PEXPIRE", name, std::to_string(*left_ms - ms)});
    }
    origin_ns_ -= ms * millisecond_ns;
  }

  std::optional<std::int64_t> time_to_live_ms(std::string_view key) override {
    const Reply left_ms = ask({"PTTL", key});
    if (!left_ms.is<Integer>() || left_ms.as<Integer>()->value < 0) return std::nullopt;
    return left_ms.as<Integer>()->value;
  }

 private:
  struct Upstream {
    std::unique_ptr<ClientConnection> link;
    bool has_subscribed = false;
  };

  Reply ask(const Command& command) {
    try {
      return pool_.call(command);
    } catch (const TransportFailure& failure) {
      throw TargetError(
          fmt::format("the server {}", deployment_.process()->exit_reason().value_or(failure.what())));
    }
  }

  bool receive(std::uint32_t connection, std::int64_t patience_ns) {
    std::vector<Answer> answers;
    if (!connections_[connection].link->receive(answers, patience_ns)) return false;
    for (Answer& answer : answers) output_.push_back({connection, std::move(answer)});
    return true;
  }

  // A program may have the server close a connection, as by CLIENT KILL. A dead server is no fault of theirs.
  template <class Use>
  void guarded(std::uint32_t connection, const Use& use) {
    try {
      use();
    } catch (const TransportFailure&) {
      connections_[connection].link.reset();
      output_.push_back({connection});
      ask(pool_.ping());
      pool_.clear();
    }
  }

  Deployment deployment_;
  ConnectionPool& pool_ = *deployment_.entries().front();
  std::string name_;
  Scheduler scheduler_;
  std::map<std::uint32_t, Upstream> connections_;
  std::vector<ServerOutput> output_;
  std::int64_t origin_ns_ = 0;
};

}  // namespace

std::unique_ptr<ProgramServer> open_spawned_server(const TargetOptions& options) {
  return std::make_unique<SpawnedProgramServer>(options);
}

}  // namespace redlin::programs
