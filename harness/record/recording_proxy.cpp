#include "harness/record/recording_proxy.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace redlin {
namespace {

// While this much waits to be sent to one side, the other is not read. That bounds the proxy's memory.
constexpr std::size_t backlog_bytes_max = std::size_t{1} << 20U;
constexpr std::size_t read_bytes_max = std::size_t{64} << 10U;
constexpr int tick_ms = 10;

// A failed write is no news: the next read fails too, after any replies that are still on their way.
void send_to_server(Socket& server, std::string_view bytes) {
  try {
    server.send(bytes);
  } catch (const TransportFailure&) {
    return;
  }
}

}  // namespace

struct RecordingProxy::Side {
  Link* link = nullptr;
  std::unique_ptr<Socket> socket;        // Null once it is closed.
  std::optional<std::uint32_t> watched;  // The events that epoll reports.

  [[nodiscard]] std::size_t backlog_bytes() const { return socket ? socket->unsent_bytes() : 0; }
};

struct RecordingProxy::Link {
  Link(std::string name, HistoryStream& history, ScriptTexts& scripts)
      : recorder(std::move(name), history, scripts) {}

  Side client{this};
  Side server{this};
  ConnectionRecorder recorder;
  std::optional<std::int64_t> left_ns;  // No request is read from then on.
  bool told_server = false;             // That no more requests come.
};

RecordingProxy::Descriptor::~Descriptor() { ::close(number); }

RecordingProxy::RecordingProxy(ProxyOptions options, HistoryStream& history, ScriptTexts& scripts)
    : options_(std::move(options)),
      history_(history),
      scripts_(scripts),
      listener_(options_.port),
      epoll_{epoll_create1(EPOLL_CLOEXEC)},
      buffer_(read_bytes_max) {
  epoll_event event{.events = EPOLLIN, .data = {.ptr = nullptr}};
  if (epoll_ctl(epoll_.number, EPOLL_CTL_ADD, listener_->descriptor(), &event) != 0)
    throw TargetError(fmt::format("cannot listen on port {}: {}", options_.port, std::strerror(errno)));
  options_.port = listener_->port();
}

RecordingProxy::~RecordingProxy() = default;

Endpoint RecordingProxy::endpoint() const {
  return {.host = "127.0.0.1",
          .port = options_.port,
          .user = options_.server.user,
          .password = options_.server.password,
          .database = options_.server.database};
}

void RecordingProxy::run(const std::function<bool()>& is_done) {
  for (std::int64_t next_tick_ns = 0;;) {
    serve_ready_sockets(tick_ms);
    const std::int64_t now_ns = history_.now_ns();
    if (now_ns < next_tick_ns) continue;
    next_tick_ns = now_ns + tick_ms * millisecond_ns;
    close_stale_links(now_ns - options_.patience_ns);
    history_.flush();
    if (is_done()) break;
  }
  // A program may have ended without waiting for its last commands to be read.
  const std::int64_t drained_ns = history_.now_ns() + second_ns / 4;
  while (serve_ready_sockets(0) && history_.now_ns() < drained_ns) {
  }
  listener_.reset();
  for (Link& link : links_) {
    link.client.socket.reset();
    end_requests(link);
    update(link);
  }
  const std::int64_t wait_ns = options_.close_ends_commands ? options_.patience_ns : second_ns / 4;
  for (close_stale_links(0); !links_.empty(); close_stale_links(history_.now_ns() - wait_ns))
    serve_ready_sockets(tick_ms);
}

bool RecordingProxy::serve_ready_sockets(int timeout_ms) {
  std::array<epoll_event, 256> events;
  const int count = epoll_wait(epoll_.number, events.data(), events.size(), timeout_ms);
  for (int i = 0; i < count; ++i) {
    const auto* side = static_cast<Side*>(events[i].data.ptr);
    if (side == nullptr) {
      accept_client();
    } else if (side->socket) {
      Link& link = *side->link;
      side == &link.client ? serve_client(link, events[i].events) : serve_server(link, events[i].events);
      update(link);
    }
  }
  return count > 0;
}

void RecordingProxy::accept_client() {
  auto client = listener_->accept();
  if (!client) return;
  std::unique_ptr<Socket> server;
  try {
    Scheduler scheduler;
    server = std::make_unique<Socket>(options_.server, options_.tls, scheduler, options_.patience_ns);
    server->stop_waiting();
  } catch (const TransportFailure&) {
    first_drop_ns_ = first_drop_ns_.value_or(history_.now_ns());
    return;
  }
  Link& link = links_.emplace_back(std::to_string(++accepted_), history_, scripts_);
  link.client.socket = std::move(client);
  link.server.socket = std::move(server);
  update(link);
}

void RecordingProxy::serve_client(Link& link, std::uint32_t events) {
  if ((events & EPOLLOUT) != 0) send_to_client(link, {});
  if (!link.client.socket || events == EPOLLOUT) return;
  if (link.left_ns) {
    if ((events & (EPOLLHUP | EPOLLERR)) != 0) link.client.socket.reset();
    return;
  }
  try {
    link.client.socket->receive(buffer_, [&](std::string_view bytes) {
      send_to_server(*link.server.socket, link.recorder.take_requests(bytes, history_.now_ns()));
    });
  } catch (const TransportFailure&) {
    end_requests(link);  // It may still want its replies.
  }
}

void RecordingProxy::serve_server(Link& link, std::uint32_t events) {
  if ((events & EPOLLOUT) != 0) send_to_server(*link.server.socket, {});
  if (events == EPOLLOUT) return;
  try {
    link.server.socket->receive(buffer_, [&](std::string_view bytes) {
      const std::int64_t time_ns = history_.now_ns();
      send_to_client(link, bytes);
      link.recorder.take_replies(bytes, time_ns);
    });
  } catch (const TransportFailure&) {
    if (!link.left_ns) first_drop_ns_ = first_drop_ns_.value_or(history_.now_ns());
    close_server(link, true);
  }
}

void RecordingProxy::send_to_client(Link& link, std::string_view bytes) {
  try {
    if (link.client.socket) link.client.socket->send(bytes);
  } catch (const TransportFailure&) {
    link.client.socket.reset();
    end_requests(link);
  }
}

void RecordingProxy::end_requests(Link& link) { link.left_ns = link.left_ns.value_or(history_.now_ns()); }

void RecordingProxy::close_server(Link& link, bool has_closed) {
  end_requests(link);
  link.server.socket.reset();
  link.recorder.finish(*link.left_ns,
                       has_closed && options_.close_ends_commands ? history_.now_ns() : never_ns);
}

// Passes a close on once all before it is sent, and tells epoll what the link waits for now.
void RecordingProxy::update(Link& link) {
  if (!link.server.socket && link.client.backlog_bytes() == 0) link.client.socket.reset();
  if (link.left_ns && link.server.socket && link.server.backlog_bytes() == 0 &&
      !std::exchange(link.told_server, true))
    link.server.socket->stop_writing();
  watch(link.client, !link.left_ns && link.server.backlog_bytes() < backlog_bytes_max);
  watch(link.server, link.client.backlog_bytes() < backlog_bytes_max);
}

void RecordingProxy::watch(Side& side, bool reads) {
  const std::uint32_t events = (reads ? EPOLLIN : 0U) | (side.backlog_bytes() > 0 ? EPOLLOUT : 0U);
  if (!side.socket || side.watched == events) return;
  epoll_event event{.events = events, .data = {.ptr = &side}};
  if (epoll_ctl(epoll_.number, side.watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, side.socket->descriptor(),
                &event) != 0)
    throw TargetError(fmt::format("cannot watch a connection: {}", std::strerror(errno)));
  side.watched = events;
}

// Some proxies never close their side of a connection that its client has left.
void RecordingProxy::close_stale_links(std::int64_t left_before_ns) {
  for (Link& link : links_) {
    if (link.left_ns.value_or(never_ns) >= left_before_ns || !link.server.socket) continue;
    close_server(link, false);
    update(link);
  }
  links_.remove_if([](const Link& link) { return !link.client.socket && !link.server.socket; });
}

}  // namespace redlin
