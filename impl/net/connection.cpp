#include "impl/net/connection.h"

#include <netdb.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <string>

namespace redlin::impl {
namespace {

// Of one end, as "127.0.0.1:6379" or "[::1]:6379". Empty if the peer has already gone.
std::string address_text(int socket, decltype(&getsockname) get_address) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get_address(socket, address, &size) != 0 ||
      getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return {};
  const std::string name = host.data();
  return (address->sa_family == AF_INET6 ? "[" + name + "]" : name) + ":" + port.data();
}

}  // namespace

SocketConnection::SocketConnection(Descriptor socket, Shared& shared, std::function<void()> wake)
    : socket_(std::move(socket)),
      client_(shared, std::move(wake),
              {address_text(socket_.get(), getpeername), address_text(socket_.get(), getsockname)}) {}

bool SocketConnection::reading() const {
  return !input_ended_ && !client_.quitting && !(stalled() && input_.size() - consumed_ >= backlog_bytes_max);
}

std::uint32_t SocketConnection::wanted_events() const {
  return (reading() ? EPOLLIN : 0U) | (unsent() > 0 || yields_turn() ? EPOLLOUT : 0U) |
         (client_.blocked() ? EPOLLRDHUP : 0U);
}

bool SocketConnection::serve(std::uint32_t events, std::span<char> scratch) {
  const bool broken = (events & (EPOLLERR | EPOLLHUP)) != 0;
  if (broken && !reading()) return false;
  hung_up_ = hung_up_ || (events & EPOLLRDHUP) != 0;
  const std::string_view fresh = broken || (events & EPOLLIN) != 0 ? receive(scratch) : std::string_view();
  client_.stopped_a_script = false;
  run_input(fresh);
  return true;
}

bool SocketConnection::answer() {
  for (;;) {
    client_.collect_messages();
    if (client_.subscriber.dropped()) return false;
    const bool was_full = unsent() >= backlog_bytes_max;
    if (!send_replies()) return false;
    if (!was_full || stalled()) break;
    run_input({});
  }
  // A client that has hung up must not go on taking elements from lists.
  if (client_.blocked()) return !input_ended_ && !hung_up_;
  return unsent() > 0 || yields_turn() || reading();
}

std::string_view SocketConnection::receive(std::span<char> scratch) {
  const ssize_t size = recv(socket(), scratch.data(), scratch.size(), 0);
  if (size > 0) return {scratch.data(), static_cast<std::size_t>(size)};
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) input_ended_ = true;
  return {};
}

void SocketConnection::run_input(std::string_view fresh) {
  client_.try_unblock();
  if (input_.empty()) {
    fresh.remove_prefix(run_requests(fresh));
    return input_.append(fresh);
  }
  input_.append(fresh);
  consumed_ += run_requests(input_.bytes().substr(consumed_));
  // Moving the rest only when it is the smaller part keeps the copying linear.
  if (2 * consumed_ >= input_.size()) input_.drop_front(std::exchange(consumed_, 0));
}

std::size_t SocketConnection::run_requests(std::string_view input) {
  std::size_t used = 0;
  while (used < input.size() && running()) {
    const std::size_t length = run_batch(input.substr(used));
    if (length == 0) break;
    used += length;
  }
  client_.end_pipeline();
  batch_.release_if_large();
  return used;
}

std::size_t SocketConnection::run_batch(std::string_view input) {
  const Requests requests = batch_.parse(input);
  client_.prefetch(requests);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i].args.empty()) client_.execute(requests[i]);
    if (running()) continue;
    batch_.rewind();
    return batch_.end_of(i);
  }
  if (batch_.error()) {
    client_.out.error("ERR Protocol error: " + *batch_.error());
    client_.quitting = true;
  }
  return requests.empty() ? 0 : batch_.end_of(requests.size() - 1);
}

bool SocketConnection::send_replies() {
  if (unsent() == 0) return true;
  const ssize_t size = send(socket(), client_.out.bytes().data() + sent_, unsent(), MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN || errno == EINTR;
  sent_ += static_cast<std::size_t>(size);
  if (sent_ >= unsent()) client_.out.drop_front(std::exchange(sent_, 0));
  return true;
}

}  // namespace redlin::impl
