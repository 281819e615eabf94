// A server that we started: its process group, its folder, its port and its log.
//
// Signals go only to that group. A small watchdog process kills it and removes the folder if we die without
// doing so ourselves, even by SIGKILL.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace redlin {

// For one thread at a time.
class ServerProcess {
 public:
  // Picks a port and makes a folder. `command` is for /bin/sh, and may hold {port} and {dir}.
  explicit ServerProcess(std::string command);
  ~ServerProcess();
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;

  // The text with {port} and {dir} filled in.
  [[nodiscard]] std::string expand(std::string text) const;

  // Always with the same port and folder. Throws TargetError.
  void start();
  // SIGKILL. Returns when every process of the group is gone.
  void kill();
  void pause() const;
  void resume() const;

  // How it ended, as in "was killed by signal 11 (Segmentation fault)". Empty while it runs.
  std::optional<std::string> exit_reason();
  // The end of what it has printed since its last start.
  [[nodiscard]] std::string log() const;

 private:
  void tell_watchdog(pid_t group) const;
  void signal(int number) const;

  std::string command_;
  std::uint16_t port_;
  std::string folder_;
  pid_t watchdog_ = 0;
  int watchdog_pipe_ = -1;
  pid_t group_ = 0;  // 0 when nothing runs.
  std::optional<std::string> exit_reason_;
};

}  // namespace redlin
