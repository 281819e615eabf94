#include "harness/targets/server/leftovers.h"

#include <fmt/core.h>

#include <random>

#include "harness/report/shell_command.h"
#include "protocol/text.h"

namespace redlin {
namespace {

constexpr int run_name_digits = 10;

std::string redis_cli_for(const Endpoint& place, const TlsOptions& tls) {
  std::string command = "redis-cli";
  const auto add = [&](std::string_view option, std::string_view value) {
    if (!value.empty()) command += fmt::format(" {} {}", option, shell_word(value));
  };
  if (place.path.empty()) {
    add("-h", place.host);
    add("-p", std::to_string(place.port));
  }
  add("-s", place.path);
  add("-n", place.database == 0 ? "" : std::to_string(place.database));
  add("--user", place.user);
  if (place.tls) command += tls.verify ? " --tls" : " --tls --insecure";
  add("--cacert", tls.ca_file);
  add("--cert", tls.certificate_file);
  add("--key", tls.key_file);
  return command;
}

}  // namespace

std::string new_run_prefix() {
  std::random_device entropy;
  return fmt::format("redlin:{:08x}{:02x}:", entropy(), entropy() % 256);
}

std::string any_run_pattern() {
  std::string pattern = "redlin:";
  for (int digit = 0; digit < run_name_digits; ++digit) pattern += "[0-9a-f]";
  return pattern + ":*";
}

std::string describe_leftovers(const Leftovers& leftovers, const TlsOptions& tls, bool cluster) {
  const std::string keys = leftovers.count
                               ? fmt::format("{} key{}", *leftovers.count, leftovers.count == 1U ? "" : "s")
                               : std::string("keys");
  const std::string cli = redis_cli_for(leftovers.place, tls);
  // One DEL cannot name keys of two slots.
  return fmt::format(
      "{} {} {} {}. To remove them{}:\n  {} --scan --pattern {} | xargs -r -d '\\n' -n {} {}{} del",
      printable(leftovers.place.url()), leftovers.count ? "holds" : "may hold", keys,
      leftovers.of_this_run ? "that this run could not remove"
                            : "from another run of redlin, which was killed or is still going",
      leftovers.place.password.empty() ? "" : ", with the password in REDISCLI_AUTH", printable(cli),
      shell_word(leftovers.pattern), cluster ? 1 : 100, printable(cli), cluster ? " -c" : "");
}

}  // namespace redlin
