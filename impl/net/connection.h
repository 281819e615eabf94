// One client's socket: bytes in, commands run, bytes out. It never blocks its thread on the network.
//
// Its memory is bounded. Past `backlog_bytes_max` of unsent replies it runs no more commands, and past as
// much of unrun commands it reads no more, until the client catches up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "impl/client/client.h"
#include "impl/net/descriptor.h"
#include "impl/net/request_batch.h"
#include "impl/store/buffer.h"

namespace redlin::impl {

class SocketConnection {
 public:
  SocketConnection(Descriptor socket, Shared& shared, std::function<void()> wake);

  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] const Client& client() const { return client_; }

  // A turn is serve(), and then answer(). Each is false when the connection is finished.
  //
  // Reads and runs all that `events` from epoll allow; with none, checks for messages and on a waiting pop.
  // `scratch` is room to read into.
  bool serve(std::uint32_t events, std::span<char> scratch);
  bool answer();

  // The events to wait for now.
  [[nodiscard]] std::uint32_t wanted_events() const;

 private:
  [[nodiscard]] std::size_t unsent() const { return client_.out.size() - sent_; }
  // A stopped script ends the turn, so that a pipeline of endless ones cannot shut the other clients out.
  [[nodiscard]] bool yields_turn() const { return client_.stopped_a_script; }
  [[nodiscard]] bool stalled() const {
    return client_.blocked() || yields_turn() || unsent() >= backlog_bytes_max;
  }
  [[nodiscard]] bool running() const {
    return !stalled() && !client_.quitting && !client_.subscriber.dropped();
  }
  [[nodiscard]] bool reading() const;

  std::string_view receive(std::span<char> scratch);
  void run_input(std::string_view fresh);
  std::size_t run_requests(std::string_view input);
  std::size_t run_batch(std::string_view input);
  bool send_replies();

  Descriptor socket_;
  Client client_;
  RequestBatch batch_;
  Buffer input_;  // Whatever could not be run straight from the scratch buffer.
  std::size_t consumed_ = 0;
  std::size_t sent_ = 0;
  bool input_ended_ = false;
  bool hung_up_ = false;  // Known even while its input is not being read.
};

}  // namespace redlin::impl
