#include "harness/client/interrupt.h"

#include <csignal>
#include <ctime>

namespace redlin {
namespace {

std::atomic<bool> interrupt_requested{false};
std::atomic<std::time_t> first_interrupt_s{0};

void on_interrupt(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (!interrupt_requested.exchange(true)) {
    first_interrupt_s = now.tv_sec;
  } else if (signal == SIGINT && now.tv_sec > first_interrupt_s + 1) {
    // Not at once, since `timeout` and some shells deliver one Ctrl-C twice.
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A hang-up stays ignored under nohup.
    if (std::signal(signal, on_interrupt) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
}

void stop_catching_interrupts() {
  if (interrupted()) return;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

const std::atomic<bool>& interrupt_flag() { return interrupt_requested; }

}  // namespace redlin
