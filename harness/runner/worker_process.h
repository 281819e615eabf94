// Runs a function in a copy of this process. Unlike a thread, that can be stopped wherever it is, and its
// memory can be measured by itself. Start one only while this process has no other thread.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace redlin {

class WorkerProcess {
 public:
  // For one thread at a time. Each message replaces those before it.
  using Send = std::function<void(std::string_view message)>;

  // The copy ends when `work` returns or this process dies, and frees nothing. Throws std::system_error.
  explicit WorkerProcess(const std::function<void(const Send&)>& work);
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  // Returns once one of them has sent something or ended, or after `timeout`.
  static void wait_for_any(std::span<const WorkerProcess* const> workers, std::chrono::microseconds timeout);

  // The latest whole message, if one has come since the last call. It never waits.
  std::optional<std::string> receive();
  // As of the last receive().
  [[nodiscard]] bool has_ended() const { return ended_; }
  // 0 if the system does not tell.
  [[nodiscard]] std::uint64_t resident_bytes() const;
  // Kills it if need be. Gives the signal of which it died, or 0. What it has sent can still be received.
  int stop();

 private:
  pid_t pid_ = -1;
  int pipe_ = -1;
  std::string unread_;
  bool ended_ = false;
};

}  // namespace redlin
