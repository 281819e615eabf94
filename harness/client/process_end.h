// How a child process ended.
#pragma once

#include <sys/wait.h>

#include <cstring>
#include <optional>
#include <string>

#include <fmt/core.h>

namespace redlin {

struct ProcessEnd {
  bool succeeded = false;
  std::string description;  // As in "was killed by signal 11 (Segmentation fault)".
};

// Empty while the child runs. It is not reaped, so no other process can be given its number.
inline std::optional<ProcessEnd> end_of_child(pid_t child) {
  siginfo_t end{};
  if (waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid == 0) return std::nullopt;
  // A shell reports its command's death by a signal as a status above 128.
  const bool by_signal = end.si_code != CLD_EXITED || (end.si_status > 128 && end.si_status < 160);
  if (!by_signal) return ProcessEnd{end.si_status == 0, fmt::format("exited with status {}", end.si_status)};
  const int number = end.si_status % 128;
  return ProcessEnd{false, fmt::format("was killed by signal {} ({})", number, strsignal(number))};
}

}  // namespace redlin
