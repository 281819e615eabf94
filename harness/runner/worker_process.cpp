#include "harness/runner/worker_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

namespace redlin {
namespace {

// In the pipe, it stands before each message.
using MessageLength = std::uint64_t;

void send_to_parent(int pipe, std::string_view message) {
  const MessageLength length = message.size();
  std::string bytes(sizeof length, '\0');
  std::memcpy(bytes.data(), &length, sizeof length);
  bytes += message;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = ::write(pipe, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) ::_exit(1);
    if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
  }
}

// No exception may pass, or the copy would go on with its parent's work.
[[noreturn]] void work_and_exit(const std::function<void(const WorkerProcess::Send&)>& work, int pipe,
                                pid_t parent) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() == parent) work([pipe](std::string_view message) { send_to_parent(pipe, message); });
  ::_exit(0);
}

}  // namespace

WorkerProcess::WorkerProcess(const std::function<void(const Send&)>& work) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ == 0) work_and_exit(work, ends[1], parent);
  const int error = errno;
  ::close(ends[1]);
  if (pid_ < 0) {
    ::close(ends[0]);
    throw std::system_error(error, std::generic_category(), "cannot start a process");
  }
  pipe_ = ends[0];
  ::fcntl(pipe_, F_SETFL, O_NONBLOCK);
}

WorkerProcess::~WorkerProcess() {
  stop();
  ::close(pipe_);
}

void WorkerProcess::wait_for_any(std::span<const WorkerProcess* const> workers,
                                 std::chrono::microseconds timeout) {
  std::vector<pollfd> pipes;
  for (const WorkerProcess* worker : workers) pipes.push_back({worker->pipe_, POLLIN, 0});
  const timespec wait{timeout.count() / 1'000'000, timeout.count() % 1'000'000 * 1000};
  ::ppoll(pipes.data(), pipes.size(), &wait, nullptr);
}

std::optional<std::string> WorkerProcess::receive() {
  std::array<char, std::size_t{1} << 14U> block{};
  ssize_t count = 0;
  while ((count = ::read(pipe_, block.data(), block.size())) > 0)
    unread_.append(block.data(), static_cast<std::size_t>(count));
  ended_ = count == 0;

  std::optional<std::string> latest;
  for (MessageLength length = 0; unread_.size() >= sizeof length;) {
    std::memcpy(&length, unread_.data(), sizeof length);
    if (unread_.size() - sizeof length < length) break;
    latest = unread_.substr(sizeof length, length);
    unread_.erase(0, sizeof length + length);
  }
  return latest;
}

std::uint64_t WorkerProcess::resident_bytes() const {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/" + std::to_string(pid_) + "/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

int WorkerProcess::stop() {
  if (pid_ < 0) return 0;
  const pid_t pid = std::exchange(pid_, -1);
  if (!ended_) ::kill(pid, SIGKILL);
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

}  // namespace redlin
