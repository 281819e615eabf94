#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "harness/cli/arguments.h"
#include "harness/cli/value_parsers.h"
#include "harness/targets/target_factories.h"
#include "impl/server.h"

namespace redlin::cli {

int list_bugs() {
  for (const impl::BugInfo& bug : impl::planted_bugs()) fmt::print("{:<29} {}\n", bug.name, bug.description);
  return 0;
}

int serve_command(const Arguments& arguments) {
  std::stop_source stop;
  impl::ServerOptions options{.bug = bug_named(arguments.bug), .stop = stop.get_token()};
  if (!arguments.bind.empty()) options.address = arguments.bind;
  if (!arguments.port.empty()) options.port = parse_count("--port", arguments.port, 0, 65535);
  if (!arguments.threads.empty()) options.threads = parse_count("--threads", arguments.threads, 1, 256);
  options.on_listening = [&](std::uint16_t port) {
    fmt::print("listening on {}:{}\n", options.address, port);
    std::fflush(stdout);
  };

  // Every thread inherits the mask, so these signals reach only the one that waits for them.
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  std::thread([endings, stop]() mutable {
    int signal = 0;
    sigwait(&endings, &signal);
    stop.request_stop();
  }).detach();
  impl::serve(options);
  return 0;
}

}  // namespace redlin::cli
