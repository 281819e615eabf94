// Runs the redlin program as a user would.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "tests/support/support.h"

namespace redlin::test {

struct Ended {
  int code = -1;       // The exit code, or 128 and the signal.
  std::string output;  // Standard output and standard error.
};

// A shell command in a folder of its own, where `redlin` is the program under test.
class Shell {
 public:
  [[nodiscard]] const TempDir& folder() const { return folder_; }

  // With "exec $REDLIN ...", the process is redlin itself.
  [[nodiscard]] pid_t start(const std::string& command) const {
    const std::string script =
        "cd " + folder_.path() +
        "; REDLIN='" REDLIN_PROGRAM "'; redlin() { \"$REDLIN\" \"$@\"; }; exec >output 2>&1; " + command;
    const pid_t child = fork();
    if (child == 0) {
      execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
      _exit(127);
    }
    return child;
  }

  [[nodiscard]] Ended wait_for(pid_t child) const {
    int status = 0;
    waitpid(child, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
            read_file(folder_.path("output"))};
  }

  Ended operator()(const std::string& command) const { return wait_for(start(command)); }

 private:
  TempDir folder_;
};

template <class Condition>
bool eventually(const Condition& holds) {
  for (int naps = 0; naps < 12'000; ++naps) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

// A count from the output of --json, or -1.
inline long long json_number(const std::string& json, const std::string& name) {
  const std::string label = '"' + name + (name == "operations" ? "\":" : R"(","value":)");
  const std::size_t at = json.find(label);
  return at == std::string::npos ? -1 : std::atoll(json.c_str() + at + label.size());
}

inline std::string info_of(RedisServer& server, std::string_view section) {
  return server.call({"INFO", section}).as<Bulk>()->bytes;
}

}  // namespace redlin::test

#define EXPECT_ENDED(ended, wanted_code, wanted_text)                                                 \
  do {                                                                                                \
    const redlin::test::Ended& result = (ended);                                                      \
    EXPECT_EQ(result.code, wanted_code) << result.output;                                             \
    EXPECT_NE(result.output.find(std::string_view(wanted_text)), std::string::npos) << result.output; \
  } while (false)
