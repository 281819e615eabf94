// A proxy on loopback. It gives each client a connection of its own to the server, and records what passes.
// One thread runs it, so the times in the history are in the order of what happened.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "harness/client/listener.h"
#include "harness/record/connection_recorder.h"

namespace redlin {

struct ProxyOptions {
  Endpoint server;
  TlsContext* tls = nullptr;
  std::int64_t patience_ns = 0;
  std::uint16_t port = 0;  // 0 takes any that is free.
  // Once the server has closed a connection, it runs none of its commands. Another proxy may.
  bool close_ends_commands = false;
};

// Its functions throw TargetError and OutputError.
class RecordingProxy {
 public:
  RecordingProxy(ProxyOptions options, HistoryStream& history, ScriptTexts& scripts);
  ~RecordingProxy();
  RecordingProxy(const RecordingProxy&) = delete;
  RecordingProxy& operator=(const RecordingProxy&) = delete;

  // Where clients find it, with the server's login and database.
  [[nodiscard]] Endpoint endpoint() const;

  // Serves until `is_done`, which it asks about every 10 ms. Then it closes every connection.
  void run(const std::function<bool()>& is_done);

  // When the server first closed or refused a connection that its client had not left.
  [[nodiscard]] std::optional<std::int64_t> first_drop_ns() const { return first_drop_ns_; }

 private:
  struct Link;
  struct Side;
  struct Descriptor {
    int number = -1;
    ~Descriptor();
  };

  bool serve_ready_sockets(int timeout_ms);
  void accept_client();
  void serve_client(Link& link, std::uint32_t events);
  void serve_server(Link& link, std::uint32_t events);
  void send_to_client(Link& link, std::string_view bytes);
  void end_requests(Link& link);
  void close_server(Link& link, bool has_closed);
  void update(Link& link);
  void watch(Side& side, bool reads);
  void close_stale_links(std::int64_t left_before_ns);

  ProxyOptions options_;
  HistoryStream& history_;
  ScriptTexts& scripts_;
  std::optional<Listener> listener_;  // Until the recording ends.
  Descriptor epoll_;
  std::list<Link> links_;
  std::uint64_t accepted_ = 0;
  std::vector<char> buffer_;
  std::optional<std::int64_t> first_drop_ns_;
};

}  // namespace redlin
