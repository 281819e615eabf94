#include "harness/targets/server/sentinel.h"

#include <algorithm>
#include <vector>

#include <fmt/core.h>
#include <boost/algorithm/string/split.hpp>

#include "harness/client/target_error.h"
#include "harness/targets/server/introspection.h"
#include "protocol/text.h"

namespace redlin {

bool is_sentinel_url(std::string_view url) {
  return to_lower(split_url(url).scheme).ends_with("+sentinel://");
}

Sentinels::Sentinels(std::string_view url, std::string_view default_password, TlsContext* tls,
                     std::int64_t patience_ns) {
  const UrlParts parts = split_url(url);
  std::vector<std::string> path;
  boost::split(path, parts.location, [](char letter) { return letter == '/'; });
  if (path.size() < 2 || path.size() > 3 || path[1].empty())
    throw TargetError("bad target: a sentinel's URL is redis+sentinel://host:port[,host:port]/NAME[/db]");
  name_ = path[1];
  const std::string scheme = std::string(parts.scheme.substr(0, parts.scheme.find('+'))) + "://";
  const std::string_view login(parts.scheme.end(), parts.location.begin());
  primary_ = parse_url(fmt::format("{}{}primary/{}", scheme, login, path.size() > 2 ? path[2] : ""));
  if (primary_.password.empty()) primary_.password = default_password;

  std::vector<std::string> addresses;
  boost::split(addresses, path[0], [](char letter) { return letter == ','; });
  // One that hangs must not hold up the others for long.
  patience_ns = std::min(patience_ns, 2 * second_ns);
  for (const std::string& address : addresses) {
    const bool has_port =
        address.find(':', address.starts_with('[') ? address.find(']') : 0) != std::string::npos;
    Endpoint sentinel = parse_url(scheme + address + (has_port ? "" : ":26379"));
    without_login_.emplace_back(sentinel, tls, patience_ns);
    sentinel.user = primary_.user;
    sentinel.password = primary_.password;
    with_login_.emplace_back(sentinel, tls, patience_ns);
  }
}

Reply Sentinels::ask(std::size_t sentinel) {
  const Command question{"SENTINEL", "get-master-addr-by-name", name_};
  try {
    if (Reply reply = without_login_[sentinel].call(question); error_code_of(reply) != "NOAUTH") return reply;
  } catch (const TargetError&) {
    if (primary_.password.empty()) throw;
  }
  return with_login_[sentinel].call(question);
}

Endpoint Sentinels::find_primary() {
  for (std::size_t tried = 1;; ++tried, first_ = (first_ + 1) % with_login_.size()) {
    const std::string url = printable(with_login_[first_].endpoint().url());
    try {
      const Reply reply = ask(first_);
      const auto address = items_of(reply);
      const auto port = address.size() == 2 ? parse_integer(bulk_text(address[1])) : std::nullopt;
      if (!port || *port < 1 || *port > UINT16_MAX) {
        throw TargetError(fmt::format("the sentinel at {} knows no primary named {}: it answered {}", url,
                                      show_word(name_), show_reply(reply)));
      }
      Endpoint primary = primary_;
      primary.host = bulk_text(address[0]);
      primary.port = *port;
      return primary;
    } catch (const TransportFailure& failure) {
      if (tried == with_login_.size())
        throw TransportFailure(failure.cause,
                               fmt::format("has no sentinel that answers: {} {}", url, failure.what()));
    }
  }
}

}  // namespace redlin
