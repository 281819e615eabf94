#include "harness/cli/command_line_rendering.h"

#include <span>

#include <fmt/core.h>

#include "harness/cli/shared_options.h"
#include "harness/client/endpoint.h"
#include "harness/targets/server/password_finder.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

// The text as a shell word, with "$REDLIN_PASSWORD" in place of each password.
std::string render_without(std::string_view text, std::span<const std::string> passwords) {
  for (const std::string& password : passwords) {
    const std::size_t at = text.find(password);
    if (at == std::string_view::npos) continue;
    return render_without(text.substr(0, at), passwords) + "\"$REDLIN_PASSWORD\"" +
           render_without(text.substr(at + password.size()), passwords);
  }
  return text.empty() ? "" : shell_word(text);
}

std::string redis_cli_for(const Endpoint& place, const TlsOptions& tls) {
  std::string command = "redis-cli";
  if (place.path.empty()) {
    command += render_option("-h", place.host);
    command += render_option("-p", std::to_string(place.port));
  }
  command += render_option("-s", place.path);
  command += render_option("-n", place.database == 0 ? "" : std::to_string(place.database));
  command += render_option("--user", place.user);
  if (place.tls) command += tls.verify ? " --tls" : " --tls --insecure";
  command += render_option("--cacert", tls.ca_file);
  command += render_option("--cert", tls.certificate_file);
  command += render_option("--key", tls.key_file);
  return command;
}

}  // namespace

std::string render_option(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {} {}", name, shell_word(value));
}

std::string render_bounds(const Arguments& arguments) {
  std::string words = render_option("--crashes", arguments.crashes) +
                      render_option("--commands", arguments.commands) +
                      render_option("--stall", arguments.stall);
  for (const std::string& folder : arguments.script_folders) words += render_option("--scripts", folder);
  return words;
}

std::string render_baseline(const Arguments& arguments) {
  if (arguments.baseline.empty()) return {};
  const Arguments baseline = baseline_arguments(arguments);
  if (baseline.spawn.empty()) return render_option("--baseline", without_password(arguments.baseline));
  return " --baseline " + render_without(baseline.spawn, passwords_in(target_options(baseline)));
}

ReplayCommand replay_command_for(const Arguments& arguments) {
  std::string words;
  for (const std::string& target : arguments.targets)
    words += render_option("--target", without_password(target));
  if (!arguments.spawn.empty())
    words += " --spawn " + render_without(arguments.spawn, passwords_in(target_options(arguments)));
  for (const std::string& replica : arguments.replicas)
    words += render_option("--replica", without_password(replica));
  words += render_option("--spawn-replicas", arguments.spawn_replicas) +
           render_option("--spawn-cluster", arguments.spawn_cluster) + render_option("--bug", arguments.bug) +
           render_option("--schedule", arguments.schedule) + render_option("--dialect", arguments.dialect) +
           render_option("--durability", arguments.durability) +
           render_option("--patience", arguments.patience) + render_option("--tls-ca", arguments.tls_ca) +
           render_option("--tls-cert", arguments.tls_cert) + render_option("--tls-key", arguments.tls_key) +
           render_option("--tls-name", arguments.tls_name) +
           (arguments.tls_insecure ? " --tls-insecure" : "") +
           (arguments.assume_room ? " --assume-room" : "") + (arguments.hash_tag ? " --hash-tag" : "");
  for (const std::string& list : arguments.skip) words += render_option("--skip", list);
  return {shell_word(arguments.program), words};
}

std::string render_leftover_keys(const LeftoverKeys& leftovers, const TlsOptions& tls) {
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
      shell_word(leftovers.pattern), leftovers.in_cluster ? 1 : 100, printable(cli),
      leftovers.in_cluster ? " -c" : "");
}

}  // namespace redlin::cli
