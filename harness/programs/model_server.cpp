#include "harness/programs/local_commands.h"
#include "harness/programs/program_server.h"

namespace redlin::programs {
namespace {

class ModelProgramServer final : public ProgramServer {
 public:
  explicit ModelProgramServer(const Dialect& dialect) : dialect_(dialect), server_(dialect) {}

  Header restart(std::optional<std::uint64_t> seed) override {
    const std::int64_t epoch_ns = unix_ns_at(monotonic_ns());
    server_ = model::Server(dialect_, seed.value_or(0), epoch_ns);
    is_seeded_ = seed.has_value();
    output_.clear();
    return {.server = server_name_of(dialect_), .epoch_ns = epoch_ns, .no_other_subscribers = true};
  }

  void send(std::uint32_t connection, const Command& command, std::uint32_t outcome) override {
    auto reply =
        is_seeded_ ? server_.execute(connection, command) : execute_outcome(connection, command, outcome);
    if (reply) output_.push_back({connection, Answer{std::move(reply)}});
  }

  void send_local(std::uint32_t connection, const Command& command) override {
    output_.push_back({connection, Answer{answer_local(server_, connection, command, dialect_)}});
  }

  void close(std::uint32_t connection) override { server_.disconnect(connection); }

  std::vector<ServerOutput> take_output() override {
    for (auto& [client, reply, is_push] : server_.take_deliveries())
      output_.push_back({client, Answer{std::move(reply), is_push}});
    return std::exchange(output_, {});
  }

  [[nodiscard]] std::int64_t now_ns() const override { return server_.now_ns(); }
  void catch_up(std::int64_t now_ns) override { server_.advance_to(now_ns); }
  void skip_time(std::int64_t ms) override {
    constexpr std::int64_t clock_ns_max = INT64_MAX / 2;  // It is added to the epoch.
    server_.advance_to(std::min(now_ns() + (ms * millisecond_ns), clock_ns_max));
  }

  std::optional<std::int64_t> time_to_live_ms(std::string_view key) override {
    for (const model::Key each : server_.store().keys()) {
      if (each.name != key || !server_.store().at(each).deadline) continue;
      const std::int64_t left_ms =
          server_.store().at(each).deadline->window.latest_ms - (now_ns() / millisecond_ns);
      if (left_ms >= 0) return left_ms;
    }
    return std::nullopt;
  }

 private:
  // Counts the outcomes as the explorer does. If there are fewer now, it takes the first.
  std::optional<Reply> execute_outcome(std::uint32_t connection, const Command& command,
                                       std::uint32_t outcome) {
    model::Choices choices = model::Choices::with_two_orders();
    for (; outcome > 0; --outcome) {
      model::Server(server_).execute(connection, command, choices);
      if (!choices.next()) break;
    }
    return server_.execute(connection, command, choices);
  }

  const Dialect& dialect_;
  model::Server server_;
  bool is_seeded_ = false;
  std::vector<ServerOutput> output_;
};

}  // namespace

std::unique_ptr<ProgramServer> open_model_server(const Dialect& dialect) {
  return std::make_unique<ModelProgramServer>(dialect);
}

}  // namespace redlin::programs
