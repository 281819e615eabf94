#include "harness/client/listener.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include <fmt/core.h>

namespace redlin {

Listener::Listener(std::uint16_t port)
    : descriptor_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)), port_(port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const int yes = 1;
  if (setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(descriptor_, generic, size) != 0 || listen(descriptor_, SOMAXCONN) != 0 ||
      getsockname(descriptor_, generic, &size) != 0) {
    const int error = errno;
    ::close(descriptor_);
    throw TargetError(fmt::format("cannot listen on port {}: {}", port, std::strerror(error)));
  }
  port_ = ntohs(address.sin_port);
}

Listener::~Listener() { ::close(descriptor_); }

std::unique_ptr<Socket> Listener::accept() const {
  const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
  if (accepted < 0 && (errno == EMFILE || errno == ENFILE))
    throw TargetError(fmt::format("cannot accept a client: {}", std::strerror(errno)));
  return accepted < 0 ? nullptr : std::make_unique<Socket>(accepted);
}

}  // namespace redlin
