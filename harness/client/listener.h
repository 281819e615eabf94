// A TCP port on loopback that takes connections without waiting.
#pragma once

#include <cstdint>
#include <memory>

#include "harness/client/socket.h"

namespace redlin {

// Its functions throw TargetError.
class Listener {
 public:
  // 0 takes any port that is free.
  explicit Listener(std::uint16_t port);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Null if nobody waits.
  [[nodiscard]] std::unique_ptr<Socket> accept() const;

 private:
  int descriptor_;
  std::uint16_t port_;
};

}  // namespace redlin
