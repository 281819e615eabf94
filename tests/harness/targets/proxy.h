// A proxy on loopback before a real server, which lets a test see or change what passes.
#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "protocol/command_table.h"
#include "protocol/resp.h"
#include "tests/support/support.h"

namespace redlin::test {

class Proxy {
 public:
  // Answers one command, with a connection to the server that is this client's own. Nothing: hang up. Each
  // client gets a copy, on a thread of its own.
  using Handler = std::function<std::optional<Reply>(const Command&, Client& server)>;

  Proxy(int server_port, const Handler& handler) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error("the proxy cannot listen");
    }
    port_ = ntohs(address.sin_port);
    acceptor_ = std::thread([this, server_port, handler] {
      std::vector<std::jthread> clients;
      for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
        clients.emplace_back([=] {
          serve(client, server_port, handler);
          close(client);
        });
      }
    });
  }
  ~Proxy() {
    shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    close(listener_);
  }
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;

  [[nodiscard]] std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }

 private:
  static void serve(int client, int server_port, const Handler& handler) {
    Client server(server_port);
    RequestParser parser;
    std::string received;
    std::array<char, 16384> chunk{};
    for (ssize_t count = 0; (count = read(client, chunk.data(), chunk.size())) > 0;) {
      received.append(chunk.data(), static_cast<std::size_t>(count));
      std::string replies;
      for (std::size_t length = 0; (length = parser.parse(received)) > 0; received.erase(0, length)) {
        const Command command(parser.args());
        const CommandSpec* spec = find_command(command.args());
        // It reads one reply for each command, so it cannot pass on messages.
        const bool subscribes = spec != nullptr && spec->has(CommandSpec::changes_subscriptions);
        const std::optional<Reply> reply =
            subscribes ? Error{"ERR not through this proxy"} : handler(command, server);
        if (!reply) return;
        append_reply(replies, *reply);
      }
      send(client, replies.data(), replies.size(), MSG_NOSIGNAL);
    }
  }

  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  std::thread acceptor_;
};

}  // namespace redlin::test
