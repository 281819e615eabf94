// A fixture: the engine's server on two threads, at a loopback port of its own.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <future>
#include <string>
#include <thread>

#include "impl/server.h"
#include "tests/impl/transcript.h"
#include "tests/support/support.h"

namespace redlin::test {

class ServedEngine : public testing::Test {
 protected:
  static std::string call(Client& client, std::string_view line) { return shown({client.call(typed(line))}); }

  std::promise<std::uint16_t> listening_;
  std::future<std::uint16_t> listening_port_ = listening_.get_future();
  std::jthread thread_{[this](const std::stop_token& stop) {
    impl::serve({.port = 0,
                 .threads = 2,
                 .on_listening = [this](std::uint16_t port) { listening_.set_value(port); },
                 .stop = stop});
  }};
  const std::uint16_t port_ = listening_port_.get();
};

}  // namespace redlin::test
