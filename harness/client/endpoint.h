// Where a server is, and how to log in to it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace redlin {

struct Endpoint {
  std::string host;  // A name or an address, without brackets.
  std::uint16_t port = 6379;
  std::string path;  // Of a unix socket, in place of the host and the port.
  bool tls = false;
  std::string user;
  std::string password;
  std::uint32_t database = 0;
  bool needs_hello = false;  // It speaks only RESP3.

  // Its URL, without the user and the password.
  [[nodiscard]] std::string url() const;
};

struct TlsOptions {
  std::string ca_file;  // Empty: the system's authorities.
  std::string certificate_file;
  std::string key_file;
  std::string server_name;  // The name that the certificate must bear. Empty: the URL's host.
  bool verify = true;
};

// Pieces of a URL as they were typed. People paste passwords with an unescaped @, / or ?, which no URL parser
// accepts, so all up to the last @ is taken off first. It also works on a URL with {port} or {dir} in it.
struct UrlParts {
  std::string_view scheme;  // With its "://". Empty if the text is no URL.
  std::string_view user;
  std::string_view password;
  std::string_view location;
};
UrlParts split_url(std::string_view url);
bool uses_tls(std::string_view url);

// redis://[user:password@]host[:port][/db], rediss://..., the same with valkey for redis, or
// unix://[user:password@]/path[?db=N]. Throws TargetError, whose message repeats no part that could be a
// password.
Endpoint parse_url(std::string_view url);

// The same text without its password.
std::string without_password(std::string_view url);

}  // namespace redlin
