#include "harness/targets/server/server_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>

#include <boost/algorithm/string/replace.hpp>

#include "harness/client/process_end.h"
#include "harness/targets/target.h"

namespace redlin {
namespace {

// A crash report can take over 64 KiB, and its cause comes first.
constexpr std::streamoff log_bytes_max = 512 << 10;

// The watchdog reads the server's process group from a pipe. When redlin ends, the pipe closes, and it kills
// the last group that it read and removes the folder.
constexpr const char* watchdog_script = R"(trap '' HUP INT TERM
while read -r latest; do group=$latest; done
if [ "${group:-0}" -gt 0 ]; then kill -9 "-$group"; sleep 0.2; fi
rm -rf -- "$0")";

[[noreturn]] void throw_os_error(std::string_view what, int error = errno) {
  throw TargetError(fmt::format("cannot {}: {}", what, std::strerror(error)));
}

// Below the range that the kernel hands out, so that nothing takes the port while the server restarts.
std::uint16_t unused_port() {
  std::random_device entropy;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const auto port = static_cast<std::uint16_t>(12000 + entropy() % 10000);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool unused = bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (unused) return port;
  }
  throw_os_error("find a free port");
}

// Its path goes into a shell command as it is, so it must be one plain word.
std::string new_server_folder() {
  const char* chosen = std::getenv("TMPDIR");
  std::string path = chosen != nullptr && chosen[0] == '/' ? chosen : "/tmp";
  if (!std::all_of(path.begin(), path.end(),
                   [](unsigned char c) { return std::isalnum(c) || std::strchr("/._-", c); })) {
    path = "/tmp";
  }
  path += "/redlin-XXXXXX";
  if (mkdtemp(path.data()) == nullptr || mkdir((path + "/data").c_str(), 0700) != 0)
    throw_os_error("make " + path);
  return path;
}

// In a process group of its own, which a terminal's Ctrl-C does not reach. `input` is -1 for none.
pid_t spawn_shell(const std::string& script, const std::string& name, int input, const std::string& output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (input >= 0) {
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  std::array<const char*, 5> words{"sh", "-c", script.c_str(), name.c_str(), nullptr};
  pid_t child = 0;
  const int error =
      posix_spawn(&child, "/bin/sh", &files, &attributes, const_cast<char**>(words.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw_os_error("start a shell", error);
  return child;
}

// A server that daemonizes leaves the group and the session, and becomes a child of our main thread.
void kill_adopted_daemons() {
  std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
  for (pid_t child = 0; children >> child;) {
    if (getsid(child) == getsid(0)) continue;
    ::kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
}

}  // namespace

ServerProcess::ServerProcess(std::string command)
    : command_(std::move(command)), port_(unused_port()), folder_(new_server_folder()) {
  // The shell's children then become ours when it dies, so that we can tell when they are gone.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_os_error("open a pipe");
  watchdog_pipe_ = ends[1];
  watchdog_ = spawn_shell(watchdog_script, folder_, ends[0], "/dev/null");
  close(ends[0]);
}

ServerProcess::~ServerProcess() {
  kill();
  close(watchdog_pipe_);
  waitpid(watchdog_, nullptr, 0);
}

std::string ServerProcess::expand(std::string text) const {
  boost::replace_all(text, "{port}", std::to_string(port_));
  boost::replace_all(text, "{dir}", folder_ + "/data");
  return text;
}

void ServerProcess::start() {
  exit_reason_.reset();
  group_ = spawn_shell(expand(command_), "sh", -1, folder_ + "/log");
  tell_watchdog(group_);
}

void ServerProcess::kill() {
  if (group_ == 0) return;
  signal(SIGKILL);
  tell_watchdog(0);
  while (waitpid(-group_, nullptr, 0) > 0 || errno == EINTR) {
  }
  kill_adopted_daemons();
  group_ = 0;
}

void ServerProcess::pause() const { signal(SIGSTOP); }

void ServerProcess::resume() const { signal(SIGCONT); }

void ServerProcess::signal(int number) const {
  if (group_ > 0) ::kill(-group_, number);
}

void ServerProcess::tell_watchdog(pid_t group) const {
  const std::string line = fmt::format("{}\n", group);
  send(watchdog_pipe_, line.data(), line.size(), MSG_NOSIGNAL);
}

std::optional<std::string> ServerProcess::exit_reason() {
  // Not reaped until kill(), so that no other process can be given the group's number.
  if (const auto end = !exit_reason_ && group_ > 0 ? end_of_child(group_) : std::nullopt)
    exit_reason_ = end->description;
  return exit_reason_;
}

std::string ServerProcess::log() const {
  std::ifstream file(folder_ + "/log", std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - log_bytes_max, 0));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace redlin
