#include "harness/client/endpoint.h"

#include <fmt/core.h>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "harness/client/target_error.h"
#include "protocol/text.h"

namespace redlin {
namespace {

[[noreturn]] void refuse_url(std::string_view cause) {
  throw TargetError(
      fmt::format("bad target: {}. A target is engine, model, redis://[user:password@]host:port[/db], "
                  "rediss://..., valkey://..., redis+sentinel://host:port/NAME or unix:///path",
                  cause));
}

// A percent sign that starts no escape stands for itself, as in a password that was pasted in.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto escape = boost::urls::make_pct_string_view(text.substr(0, 3));
    const bool is_escape = text.starts_with('%') && escape.has_value();
    decoded += is_escape ? escape->decode().front() : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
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

// From "host:port/db".
void read_server(std::string text, Endpoint& endpoint) {
  // Boost.URL 1.81 refuses an IPv6 zone, as in [fe80::1%eth0], and reads "10.0.0.1x" as 10.0.0.1. It takes an
  // escaped host as a plain name, which the resolver then reads.
  const std::size_t close = text.starts_with('[') ? text.find(']') : std::string::npos;
  if (close != std::string::npos && text.find_first_not_of(":/", close + 1) != close + 1) {
    text.replace(0, close + 1, boost::urls::encode(text.substr(1, close - 1), boost::urls::unreserved_chars));
  }
  if (text.find_first_of("0123456789") == 0) text.insert(0, "%3");  // The digit d is %3d.
  text.insert(0, "//");
  const auto url = boost::urls::parse_relative_ref(text);
  // It also takes what trails a port, as in "host:7x", for a path.
  if (!url || url->has_fragment() || (!url->path().empty() && !url->encoded_path().starts_with('/')))
    refuse_url("its host, port or database is malformed");
  endpoint.host = url->host_address();
  if (endpoint.host.empty()) refuse_url("it has no host");
  if (url->has_port()) endpoint.port = url_number(url->port(), 1, 65535, "port");
  if (url->path().size() > 1) endpoint.database = url_number(url->path().substr(1), 0, INT32_MAX, "database");
}

}  // namespace

std::string Endpoint::url() const {
  if (!path.empty()) return "unix://" + path + (database == 0 ? "" : fmt::format("?db={}", database));
  return fmt::format("{}://{}:{}{}", tls ? "rediss" : "redis",
                     host.find(':') == std::string::npos ? host : '[' + host + ']', port,
                     database == 0 ? "" : fmt::format("/{}", database));
}

UrlParts split_url(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return {.location = url};
  UrlParts parts{.scheme = url.substr(0, scheme_end + 3), .location = url.substr(scheme_end + 3)};
  const std::size_t at = parts.location.rfind('@');
  if (at == std::string_view::npos || parts.location.starts_with('/')) return parts;
  const std::string_view login = parts.location.substr(0, at);
  // As for redis-cli, a lone word is a password.
  if (const std::size_t colon = login.find(':'); colon != std::string_view::npos)
    parts.user = login.substr(0, colon);
  parts.password = login.substr(login.find(':') + 1);
  parts.location.remove_prefix(at + 1);
  return parts;
}

bool uses_tls(std::string_view url) {
  const std::string scheme = to_lower(split_url(url).scheme);
  return scheme.starts_with("rediss") || scheme.starts_with("valkeys");
}

Endpoint parse_url(std::string_view url) {
  const UrlParts parts = split_url(url);
  std::string scheme = to_lower(parts.scheme);
  if (scheme.starts_with("valkey")) scheme.replace(0, std::string_view("valkey").size(), "redis");
  if (scheme != "redis://" && scheme != "rediss://" && scheme != "unix://")
    refuse_url("it starts with no known scheme");
  Endpoint endpoint{.tls = scheme == "rediss://",
                    .user = percent_decoded(parts.user),
                    .password = percent_decoded(parts.password)};
  const std::string place(parts.location.substr(0, parts.location.find('?')));
  if (const std::string_view query = parts.location.substr(place.size()); !query.empty()) {
    if (!query.starts_with("?db=")) refuse_url("its only known parameter is db");
    endpoint.database = url_number(query.substr(4), 0, INT32_MAX, "database");
  }
  if (scheme == "unix://") {
    if (place.empty()) refuse_url("it has no path");
    endpoint.path = place;  // A file's name as it is, with no escapes.
  } else {
    read_server(place, endpoint);
  }
  return endpoint;
}

std::string without_password(std::string_view url) {
  const auto [scheme, user, password, location] = split_url(url);
  // The user stays, so that the URL works with a password from the environment.
  return fmt::format("{}{}{}{}", scheme, user, user.empty() ? "" : ":@", location);
}

}  // namespace redlin
