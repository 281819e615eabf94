#include "harness/programs/supervised_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>

#include "harness/client/client_program.h"
#include "harness/client/target_error.h"

namespace redlin::programs {
namespace {

constexpr std::size_t output_bytes_max = std::size_t{64} << 10U;
constexpr int cannot_start_status = 126;

// The start of a file under /proc, or nothing if its process has gone. It allocates nothing, so that it is
// safe after fork().
std::string_view read_proc_file(const char* path, std::span<char> buffer) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);  // NOLINT(*-vararg)
  if (descriptor < 0) return {};
  const ssize_t size = read(descriptor, buffer.data(), buffer.size());
  close(descriptor);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// The list has a space after each number.
template <class Visit>
void for_each_child(const char* list_path, const Visit& visit) {
  std::array<char, 4096> buffer;
  std::string_view list = read_proc_file(list_path, buffer);
  for (auto end = list.find(' '); end != std::string_view::npos; end = list.find(' ')) {
    pid_t child = 0;
    if (std::from_chars(list.data(), list.data() + end, child).ec == std::errc()) visit(child);
    list.remove_prefix(end + 1);
  }
}

bool all_threads_sleep(pid_t process) {
  bool sleeps = true;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), gone), end;
       sleeps && thread != end; thread.increment(gone)) {
    // The state follows the name, which is in brackets and at most 64 bytes long.
    std::array<char, 96> buffer;
    const std::string_view stat = read_proc_file((thread->path() / "stat").c_str(), buffer);
    const std::string_view state = stat.substr(stat.rfind(')') + 1, 2);
    sleeps = state != " R" && state != " D";
    for_each_child((thread->path() / "children").c_str(),
                   [&](pid_t child) { sleeps = sleeps && all_threads_sleep(child); });
  }
  return sleeps;
}

pid_t start_shell(char* const* words, char* const* environment) {
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  pid_t shell = 0;
  if (posix_spawn(&shell, "/bin/sh", nullptr, &attributes, words, environment) != 0)
    _exit(cannot_start_status);
  return shell;
}

// Returns the shell's status as a shell would report it, once it has ended or SIGTERM has come.
int wait_for_shell(pid_t shell) {
  constexpr int signal_base = 128;
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGCHLD);
  sigaddset(&wanted, SIGTERM);
  while (sigwaitinfo(&wanted, nullptr) != SIGTERM) {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == shell) return WIFEXITED(status) ? WEXITSTATUS(status) : signal_base + WTERMSIG(status);
    }
  }
  ::kill(-shell, SIGKILL);
  return signal_base + SIGKILL;
}

// All signals are blocked. It has a process group and a name of its own, so that what kills us spares it.
[[noreturn]] void supervise(pid_t parent, int output, char* const* words, char* const* environment) {
  setpgid(0, 0);
  prctl(PR_SET_NAME, "supervisor");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(cannot_start_status);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);  // NOLINT(*-vararg)
  closefrom(STDERR_FILENO + 1);
  const int status = wait_for_shell(start_shell(words, environment));
  do {
    for_each_child("/proc/thread-self/children", [](pid_t child) { ::kill(child, SIGKILL); });
  } while (waitpid(-1, nullptr, 0) > 0);
  _exit(status);
}

}  // namespace

SupervisedProcess::SupervisedProcess(std::string command, std::vector<std::string> environment) {
  std::vector<std::string> words{"sh", "-c", std::move(command)};
  const auto word_pointers = null_terminated(words);
  const auto environment_pointers = null_terminated(environment);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw TargetError(fmt::format("cannot start a program: {}", std::strerror(errno)));
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  supervisor_ = fork();
  if (supervisor_ == 0) supervise(parent, ends[1], word_pointers.data(), environment_pointers.data());
  const int error = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  close(ends[1]);
  if (supervisor_ < 0) {
    close(ends[0]);
    throw TargetError(fmt::format("cannot start a program: {}", std::strerror(error)));
  }
  output_pipe_ = ends[0];
  fcntl(output_pipe_, F_SETFL, O_NONBLOCK);  // NOLINT(*-vararg)
}

SupervisedProcess::~SupervisedProcess() {
  kill();
  close(output_pipe_);
}

void SupervisedProcess::watch_output(PollSet& poll_set) {
  if (output_pipe_ >= 0) poll_set.add(output_pipe_, POLLIN, [this] { read_output(); });
}

bool SupervisedProcess::read_output() {
  std::array<char, output_bytes_max> buffer;
  const ssize_t size = output_pipe_ < 0 ? -1 : read(output_pipe_, buffer.data(), buffer.size());
  if (size == 0) close(std::exchange(output_pipe_, -1));
  if (size <= 0) return false;
  output_.append(buffer.data(), size);
  output_.erase(0, output_.size() - std::min(output_.size(), output_bytes_max));
  return true;
}

const std::string& SupervisedProcess::output() {
  while (read_output() && end_) {
  }
  return output_;
}

std::optional<ProcessEnd> SupervisedProcess::end() {
  if (!end_ && supervisor_ != 0) end_ = end_of_child(supervisor_);
  return end_;
}

void SupervisedProcess::kill() {
  if (supervisor_ == 0) return;
  if (!end()) end_ = ProcessEnd{false, "was killed by redlin"};
  ::kill(supervisor_, SIGTERM);
  while (waitpid(supervisor_, nullptr, 0) < 0 && errno == EINTR) {
  }
  supervisor_ = 0;
}

// Twice, as a thread may wake one that was already looked at, and then sleep.
bool SupervisedProcess::is_asleep() const {
  return supervisor_ == 0 || (all_threads_sleep(supervisor_) &&
                              all_threads_sleep(supervisor_));  // NOLINT(misc-redundant-expression)
}

}  // namespace redlin::programs
