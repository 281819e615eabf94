// A shell command and all that it starts, none of which outlives this object or this process.
//
// A small supervisor process stands between. It adopts orphans, so it also finds those that leave their
// process group, and it kills them all when the command ends, when told to, or when we die, even by SIGKILL.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/client/process_end.h"
#include "harness/programs/poll_set.h"

namespace redlin::programs {

// For the main thread only, as the supervisor takes the end of the thread that made it for ours.
class SupervisedProcess {
 public:
  // `environment` is whole, as NAME=VALUE. Throws TargetError.
  SupervisedProcess(std::string command, std::vector<std::string> environment);
  ~SupervisedProcess();
  SupervisedProcess(const SupervisedProcess&) = delete;
  SupervisedProcess& operator=(const SupervisedProcess&) = delete;

  void watch_output(PollSet& poll_set);
  // The end of what it has printed, on either stream.
  const std::string& output();

  // Empty while it runs. It never waits.
  std::optional<ProcessEnd> end();
  // Returns when all of it is gone.
  void kill();

  // No thread of it was running or ready to run.
  [[nodiscard]] bool is_asleep() const;

 private:
  bool read_output();

  pid_t supervisor_ = 0;  // 0 once it is reaped.
  int output_pipe_ = -1;  // -1 once it is closed.
  std::string output_;
  std::optional<ProcessEnd> end_;
};

}  // namespace redlin::programs
