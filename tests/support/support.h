// For tests: temporary folders, and a real Redis to talk to. Failures throw std::runtime_error.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin::test {

// A fresh folder, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path(std::string_view name) const { return path_ + '/' + std::string(name); }
  // Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const;

 private:
  std::string path_;
};

std::string read_file(const std::string& path);

// A loopback port that was free a moment ago.
int free_port();

// A blocking connection to a server on loopback.
class Client {
 public:
  explicit Client(int port);
  ~Client();

  Reply call(const Command& command);
  void send(const Command& command);
  void send_bytes(std::string_view bytes);
  Reply receive();

 private:
  struct Link;
  std::unique_ptr<Link> link_;
};

// A server without persistence, on a loopback port and a unix socket of its own. It accepts connections
// once constructed, and dies with this object or this thread. The program is redis-server, or the one that
// REDLIN_TEST_SERVER names.
class RedisServer {
 public:
  explicit RedisServer(const std::vector<std::string>& options = {});
  ~RedisServer();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] std::string socket_path() const { return folder_.path("redis.sock"); }
  // On one connection, which the server keeps for this purpose.
  Reply call(const Command& command) { return client_->call(command); }

 private:
  void stop() const;

  TempDir folder_;
  int port_ = 0;
  int process_ = 0;
  std::unique_ptr<Client> client_;
};

// As a history's header has them, such as "redis 7.0.15".
std::string name_and_version(RedisServer& server);

}  // namespace redlin::test
