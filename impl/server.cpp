// The calling thread accepts connections, hands them to the workers in turn, and reclaims expired keys.
#include "impl/server.h"

#include <arpa/inet.h>
#include <malloc.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <thread>

#include "impl/engine.h"
#include "impl/net/descriptor.h"
#include "impl/net/worker.h"
#include "protocol/cores.h"

namespace redlin::impl {
namespace {

constexpr std::chrono::milliseconds sweep_interval{100};

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  checked(setsockopt(socket.get(), level, option, &on, sizeof on), "setsockopt");
}

Descriptor listen_on(const ServerOptions& options) {
  const std::string what = "cannot listen on " + options.address + " port " + std::to_string(options.port);
  SocketAddress address{};
  if (in_addr v4{}; inet_pton(AF_INET, options.address.c_str(), &v4) == 1) {
    address.v4 = {.sin_family = AF_INET, .sin_port = htons(options.port), .sin_addr = v4};
  } else if (in6_addr v6{}; inet_pton(AF_INET6, options.address.c_str(), &v6) == 1) {
    address.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(options.port), .sin6_addr = v6};
  } else {
    throw std::system_error(std::make_error_code(std::errc::invalid_argument),
                            what + ", which is not a numeric address");
  }
  Descriptor listener(
      checked(socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), what));
  switch_on(listener, SOL_SOCKET, SO_REUSEADDR);
  switch_on(listener, IPPROTO_TCP, TCP_NODELAY);  // Accepted sockets inherit it.
  checked(bind(listener.get(), &address.any, sizeof address), what);
  checked(listen(listener.get(), SOMAXCONN), what);
  return listener;
}

// The usual soft limit of 1,024 descriptors is there for select(), which nothing here uses.
void allow_many_clients() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Clients on loopback need the other half of the cores. Threads that compete with them sleep and wake more
// often, and cost more for each request. A planted race needs two.
unsigned thread_count(const ServerOptions& options) {
  if (options.threads != 0) return options.threads;
  return std::max(options.bug == Bug::none ? 1U : 2U, usable_cores() / 2);
}

std::uint16_t port_of(const Descriptor& listener) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  checked(getsockname(listener.get(), &address.any, &size), "getsockname");
  return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

// What the server does between requests.
class BackgroundSweep {
 public:
  explicit BackgroundSweep(Engine& engine) : engine_(engine) {}

  // True when more is due at once.
  bool run() {
    const std::size_t keys = engine_.key_count();
    engine_.free_discarded();
    // glibc keeps the pages of small blocks until it is asked, which takes time in proportion to the heap.
    if (2 * keys + trimmed_keys_min <= peak_keys_) {
      malloc_trim(0);
      peak_keys_ = 0;
    }
    peak_keys_ = std::max(peak_keys_, keys);
    return engine_.reclaim_expired();
  }

 private:
  static constexpr std::size_t trimmed_keys_min = 10'000;

  Engine& engine_;
  std::size_t peak_keys_ = 0;
};

}  // namespace

void serve(const ServerOptions& options) {
  allow_many_clients();
  const Descriptor listener = listen_on(options);
  Engine engine({.bug = options.bug, .port = port_of(listener)});
  std::deque<Worker> workers;
  while (workers.size() < thread_count(options)) workers.emplace_back(engine.shared());

  const WakeEvent stopped;
  const std::stop_callback on_stop(options.stop, [&] { stopped.notify(); });
  if (options.on_listening) options.on_listening(port_of(listener));

  BackgroundSweep sweep(engine);
  auto next_sweep = std::chrono::steady_clock::now();
  for (std::size_t accepted = 0; !options.stop.stop_requested();) {
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_sweep) next_sweep = sweep.run() ? now : now + sweep_interval;
    std::array<pollfd, 2> polled{{{stopped.get(), POLLIN}, {listener.get(), POLLIN}}};
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(next_sweep - now);
    if (poll(polled.data(), polled.size(), static_cast<int>(timeout.count())) <= 0) continue;
    Descriptor socket(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.get() >= 0) {
      workers[accepted++ % workers.size()].adopt(std::move(socket));
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
      // Out of descriptors or memory. The client stays queued, so trying again at once would only spin.
      std::this_thread::sleep_for(sweep_interval);
    }
  }
}

}  // namespace redlin::impl
