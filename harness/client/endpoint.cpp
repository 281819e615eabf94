#include "harness/client/endpoint.h"

#include <fmt/core.h>

#include <charconv>

#include "harness/client/target_error.h"
#include "protocol/text.h"

namespace redlin {
namespace {

[[noreturn]] void refuse_url(std::string_view cause) {
  throw TargetError(
      fmt::format("bad target: {}. A target is engine, model, redis://[user:password@]host:port[/db], "
                  "rediss://... or unix:///path",
                  cause));
}

// A percent sign that starts no escape stands for itself, as in a password that was pasted in.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

std::uint32_t url_number(std::string_view text, std::int64_t least, std::int64_t most,
                         std::string_view what) {
  const auto number = parse_integer(text);
  if (!number || *number < least || *number > most) {
    refuse_url(fmt::format("the {} is not a number from {} to {}", what, least, most));
  }
  return *number;
}

// The position of the @ that ends the credentials in what follows the scheme. A password may hold an @.
std::size_t credentials_end(std::string_view rest) {
  return rest.starts_with('/') ? std::string_view::npos : rest.rfind('@');
}

void parse_host_and_port(std::string_view text, Endpoint& endpoint) {
  const bool bracketed = text.starts_with('[');
  const std::size_t host_end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (host_end == std::string_view::npos) refuse_url("a bracket is not closed");
  endpoint.host = bracketed ? text.substr(1, host_end - 1) : text.substr(0, host_end);
  if (endpoint.host.empty()) refuse_url("it has no host");
  text.remove_prefix(host_end + (bracketed ? 1 : 0));
  if (!text.empty())
    endpoint.port = url_number(text.starts_with(':') ? text.substr(1) : "", 1, 65535, "port");
}

}  // namespace

std::string Endpoint::url() const {
  if (!path.empty()) return "unix://" + path + (database == 0 ? "" : fmt::format("?db={}", database));
  return fmt::format("{}://{}:{}{}", tls ? "rediss" : "redis",
                     host.find(':') == std::string::npos ? host : '[' + host + ']', port,
                     database == 0 ? "" : fmt::format("/{}", database));
}

Endpoint parse_url(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const std::string scheme = to_lower(url.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || (scheme != "redis" && scheme != "rediss" && scheme != "unix")) {
    refuse_url("it starts with no known scheme");
  }
  Endpoint endpoint{.tls = scheme == "rediss"};
  std::string_view rest = url.substr(scheme_end + 3);
  if (const std::size_t at = credentials_end(rest); at != std::string_view::npos) {
    // As for redis-cli, a lone word is a password.
    const std::size_t colon = rest.substr(0, at).find(':');
    const std::size_t password_start = colon == std::string_view::npos ? 0 : colon + 1;
    if (password_start > 0) endpoint.user = percent_decoded(rest.substr(0, colon));
    endpoint.password = percent_decoded(rest.substr(password_start, at - password_start));
    rest.remove_prefix(at + 1);
  }
  if (const std::size_t query = rest.find('?'); query != std::string_view::npos) {
    if (!rest.substr(query).starts_with("?db=")) refuse_url("its only known parameter is db");
    endpoint.database = url_number(rest.substr(query + 4), 0, INT32_MAX, "database");
    rest = rest.substr(0, query);
  }
  if (scheme == "unix") {
    if (rest.empty()) refuse_url("it has no path");
    endpoint.path = rest;
    return endpoint;
  }
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  parse_host_and_port(rest.substr(0, slash), endpoint);
  if (slash + 1 < rest.size())
    endpoint.database = url_number(rest.substr(slash + 1), 0, INT32_MAX, "database");
  return endpoint;
}

std::string without_password(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return std::string(url);
  const std::string_view rest = url.substr(scheme_end + 3);
  const std::size_t at = credentials_end(rest);
  if (at == std::string_view::npos) return std::string(url);
  // The user stays, so that the URL works with a password from the environment.
  const std::size_t colon = rest.substr(0, at).find(':');
  const std::string user =
      colon == std::string_view::npos || colon == 0 ? "" : std::string(rest.substr(0, colon)) + ":@";
  return std::string(url.substr(0, scheme_end + 3)) + user + std::string(rest.substr(at + 1));
}

}  // namespace redlin
