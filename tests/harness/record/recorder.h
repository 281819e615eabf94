// Runs `redlin record` as a user would.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>

#include "tests/support/shell.h"

namespace redlin::test {

inline std::string recording_of(const Shell& shell) {
  return read_file(shell.folder().path("redlin-out/recording.jsonl"));
}

// Records redis-cli as it sends these lines.
inline Ended record_lines(const Shell& shell, const std::string& options, std::string_view lines) {
  shell.folder().write("lines", lines);
  return shell("redlin record " + options +
               R"( -- sh -c 'redis-cli --no-auth-warning -u "$REDIS_URL" <lines')");
}

inline constexpr std::string_view spawn_redis =
    "--spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir}'";

inline Ended replay_recording(const Shell& shell, std::string_view options) {
  return shell(fmt::format("redlin replay redlin-out/recording.jsonl --runs 1 {}", options));
}

// A recording that lasts until it is stopped.
class RunningRecorder {
 public:
  explicit RunningRecorder(const RedisServer& server, const std::string& options = "")
      : process_(shell_.start(
            fmt::format("exec $REDLIN record --target {} --listen {} {}", server.url(), port_, options))) {
    EXPECT_TRUE(eventually([&] {
      const std::string output = shell_.folder().path("output");
      return std::filesystem::exists(output) && read_file(output).find("redlin:") != std::string::npos;
    }));
  }
  ~RunningRecorder() {
    if (process_ != 0) stop(SIGKILL);
  }
  RunningRecorder(const RunningRecorder&) = delete;
  RunningRecorder& operator=(const RunningRecorder&) = delete;

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const Shell& shell() const { return shell_; }
  Ended stop(int signal = SIGINT) {
    kill(process_, signal);
    return shell_.wait_for(std::exchange(process_, 0));
  }

 private:
  Shell shell_;
  int port_ = free_port();
  pid_t process_;
};

}  // namespace redlin::test
