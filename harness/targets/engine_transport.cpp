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
    session_->execute(commands, replies_);
    if (transports_.oracle != nullptr) transports_.oracle->follow(id_, commands, replies_);
  }

  bool receive(std::vector<Reply>& replies, std::int64_t patience_ns) override {
    if (replies_.empty()) wait_for_pop(scheduler_.now_ns() + patience_ns);
    if (replies_.empty()) return false;
    std::move(replies_.begin(), replies_.end(), std::back_inserter(replies));
    replies_.clear();
    return true;
  }

  bool close_now() override {
    close();
    return true;
  }

 private:
  void wait_for_pop(std::int64_t give_up_ns) {
    for (session_->resume(replies_); replies_.empty(); session_->resume(replies_)) {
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
  std::vector<Reply> replies_;
};

}  // namespace

std::unique_ptr<Transport> EngineTransportFactory::connect(std::size_t /*client*/, Scheduler& scheduler) {
  return std::make_unique<EngineTransport>(*this, scheduler);
}

}  // namespace redlin
