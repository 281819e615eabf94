// The reference model as a target: one command at a time, in an order that the seed decides.
#include <deque>

#include "harness/client/round_executor.h"
#include "harness/targets/target_factories.h"
#include "model/server.h"

namespace redlin {
namespace {

constexpr std::string_view model_server_name = "redis 8.8.0 (model)";
constexpr std::size_t large_reply_bytes = std::size_t{64} << 10U;

class ModelTransportFactory final : public TransportFactory {
 public:
  explicit ModelTransportFactory(std::uint64_t seed)
      : server(dialect_of(model_server_name), seed, virtual_epoch_ns) {}

  std::unique_ptr<Transport> connect(std::size_t client, Scheduler& scheduler) override;

  // Advances the model's clock, and delivers messages and the replies of clients that were blocked.
  void catch_up(Scheduler& scheduler) {
    server.advance_to(scheduler.now_ns());
    for (auto& delivery : server.take_deliveries())
      inboxes[delivery.client].push_back({std::move(delivery.reply), delivery.is_push});
  }

  model::Server server;
  std::deque<std::vector<Answer>> inboxes;  // One for each connection.
};

class ModelTransport final : public Transport {
 public:
  ModelTransport(ModelTransportFactory& transports, Scheduler& scheduler)
      : transports_(transports),
        scheduler_(scheduler),
        id_(transports.inboxes.size()),
        inbox_(transports.inboxes.emplace_back()) {}
  ~ModelTransport() override { transports_.server.disconnect(id_); }

  void send(std::span<const Command> commands, bool torn) override {
    backlog_.assign(commands.begin(), commands.end() - (torn ? 1 : 0));
    work();
  }

  bool receive(std::vector<Answer>& answers, std::int64_t patience_ns) override {
    const std::int64_t give_up_ns = scheduler_.now_ns() + patience_ns;
    for (work(); inbox_.empty(); work()) {
      if (scheduler_.now_ns() >= give_up_ns) return false;
      scheduler_.wait([&] { return !inbox_.empty(); },
                      std::min(give_up_ns, transports_.server.next_timeout_ns().value_or(never_ns)));
    }
    std::move(inbox_.begin(), inbox_.end(), std::back_inserter(answers));
    inbox_.clear();
    return true;
  }

  bool close_now() override {
    transports_.server.disconnect(id_);
    return true;
  }

 private:
  void work() {
    transports_.catch_up(scheduler_);
    // Stop at a large reply, so that the round can enforce its memory limit before more are made.
    const auto is_full = [&] {
      return !inbox_.empty() && memory_bytes(*inbox_.back().reply) > large_reply_bytes;
    };
    for (; !backlog_.empty() && !transports_.server.is_blocked(id_) && !is_full(); backlog_.pop_front()) {
      scheduler_.yield();
      transports_.catch_up(scheduler_);
      if (auto reply = transports_.server.execute(id_, backlog_.front()))
        inbox_.push_back({std::move(reply)});
      transports_.catch_up(scheduler_);
    }
  }

  ModelTransportFactory& transports_;
  Scheduler& scheduler_;
  model::Server::ClientId id_;
  std::vector<Answer>& inbox_;
  std::deque<Command> backlog_;
};

std::unique_ptr<Transport> ModelTransportFactory::connect(std::size_t /*client*/, Scheduler& scheduler) {
  return std::make_unique<ModelTransport>(*this, scheduler);
}

class ModelTarget final : public Target {
 public:
  explicit ModelTarget(const TargetOptions& options)
      : info_(in_process_info("model", model_server_name, options)) {}

  [[nodiscard]] const TargetInfo& info() const override { return info_; }

  Recording play(const Round& round) override {
    refuse_faults(round);
    ModelTransportFactory transports(round.seed);
    transports.needs_hello = info_.capabilities.lacks.contains(features::resp2);
    Scheduler scheduler(SchedulerMode::simulated, round.seed, microsecond_ns);
    RoundExecutor executor(round, transports, second_ns);
    executor.add_clients(scheduler);
    scheduler.run();
    try {
      Recording recording = executor.finish();
      describe_in_process(recording.history.header, info_);
      recording.history.header.epoch_ns = virtual_epoch_ns;
      return recording;
    } catch (const model::Unjudgeable& unjudgeable) {
      throw TargetError("the model cannot run this round: " + unjudgeable.reason);
    }
  }

 private:
  TargetInfo info_;
};

}  // namespace

std::unique_ptr<Target> open_model(const TargetOptions& options) {
  return std::make_unique<ModelTarget>(options);
}

}  // namespace redlin
