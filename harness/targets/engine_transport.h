// An engine for one round, and the clients' transports to it, each a session in this process.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "harness/client/transport.h"
#include "harness/targets/differential_oracle.h"
#include "impl/engine.h"

namespace redlin {

class EngineTransportFactory final : public TransportFactory {
 public:
  // `epoch_ns` is the Unix time at which the schedulers' clock reads zero.
  EngineTransportFactory(impl::EngineOptions options, std::int64_t epoch_ns)
      : engine(std::move(options)), epoch_ns(epoch_ns) {}

  std::unique_ptr<Transport> connect(std::size_t client, Scheduler& scheduler) override;

  impl::Engine engine;
  std::int64_t epoch_ns;
  DifferentialOracle* oracle = nullptr;  // If set, it is told all that the engine runs.
  std::atomic<std::uint32_t> connections{0};
};

}  // namespace redlin
