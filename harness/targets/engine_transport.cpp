#include "harness/targets/engine_transport.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

namespace redlin {
namespace {

class EngineTransport final : public Transport {
 public:
  EngineTransport(EngineTransportFactory& transports, Scheduler& scheduler)
      : transports_(transports), scheduler_(scheduler), id_(transports.connections++) {
    session_.emplace(transports.engine, [this] { served_ = true; });
  }
  ~EngineTransport() override { close(); }

  void send(std::span<const Command> commands, bool torn) override {
    if (torn) commands = commands.first(commands.size() - 1);
    for (const Command& command : commands) conversation_.sent(command);
    session_->execute(commands, values_);
    take_values();
    if (transports_.oracle != nullptr) transports_.oracle->follow(id_, commands, answers_);
  }

  bool receive(std::vector<Answer>& answers, std::int64_t patience_ns) override {
    if (answers_.empty()) wait_for_answer(scheduler_.now_ns() + patience_ns);
    if (answers_.empty()) return false;
    std::ranges::move(answers_, std::back_inserter(answers));
    answers_.clear();
    return true;
  }

  bool close_now() override {
    close();
    return true;
  }

 private:
  void take_values() {
    for (Reply& value : values_) take_value(conversation_, std::move(value), answers_);
    values_.clear();
  }

  void wait_for_answer(std::int64_t give_up_ns) {
    while (true) {
      session_->resume(values_);
      take_values();
      if (!answers_.empty()) return;
      const std::int64_t now_ns = scheduler_.now_ns();
      if (now_ns >= give_up_ns) return;
      std::int64_t wake_ns = give_up_ns;
      if (const auto deadline_ms = session_->deadline_ms()) {
        const std::int64_t left_ms = *deadline_ms - (transports_.epoch_ns + now_ns) / millisecond_ns;
        wake_ns = std::min(wake_ns, now_ns + std::clamp<std::int64_t>(left_ms, 1, 1000) * millisecond_ns);
      }
      scheduler_.wait([&] { return served_.load(); }, wake_ns);
      served_ = false;
    }
  }

  void close() {
    if (session_ && transports_.oracle != nullptr) transports_.oracle->disconnect(id_);
    session_.reset();
  }

  EngineTransportFactory& transports_;
  Scheduler& scheduler_;
  std::uint32_t id_;
  std::atomic<bool> served_{false};
  std::optional<impl::Session> session_;
  Conversation conversation_;
  std::vector<Reply> values_;
  std::vector<Answer> answers_;
};

}  // namespace

std::unique_ptr<Transport> EngineTransportFactory::connect(std::size_t /*client*/, Scheduler& scheduler) {
  return std::make_unique<EngineTransport>(*this, scheduler);
}

}  // namespace redlin
