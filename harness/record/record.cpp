#include "harness/record/record.h"

#include <csignal>
#include <filesystem>

#include "harness/client/client_program.h"
#include "harness/client/interrupt.h"
#include "harness/record/recorded_server.h"
#include "harness/record/recording_proxy.h"
#include "harness/record/snapshot.h"
#include "harness/targets/server/deployment.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A terminal's Ctrl-C reaches the program too, and it may need the server to shut down. So it is served on,
// and told to stop only if it does not.
void serve_program(RecordingProxy& proxy, ClientProgram& program, std::int64_t patience_ns) {
  std::optional<std::int64_t> interrupted_ns;
  bool was_told = false;
  proxy.run([&] {
    if (interrupted() && !interrupted_ns) interrupted_ns = monotonic_ns();
    const std::int64_t waited_ns = interrupted_ns ? monotonic_ns() - *interrupted_ns : 0;
    if (waited_ns > second_ns && !std::exchange(was_told, true)) program.signal(SIGTERM);
    if (waited_ns > second_ns + patience_ns) program.signal(SIGKILL);
    return program.end().has_value();
  });
}

RecordResult record_server(Deployment& deployment, const RecordOptions& options) {
  ConnectionPool& pool = *deployment.entries().front();
  const RecordedServer server(pool);
  const std::int64_t origin_ns = monotonic_ns();
  Header header = server.header(origin_ns);
  header.known_keys = options.key_patterns;
  HistoryStream history(options.path, header, origin_ns);
  ScriptTexts scripts(pool, history, header.script_cache_unknown, options.cold_scripts);

  std::optional<RecordingProxy> proxy;
  std::optional<ClientProgram> program;
  try {
    take_snapshot(pool, options.key_patterns, history);
    pool.clear();
    proxy.emplace(ProxyOptions{pool.endpoint(), deployment.tls(), deployment.patience_ns(), options.port,
                               server.is_direct()},
                  history, scripts);
    if (options.on_listening) options.on_listening(proxy->endpoint().url(), history.path());
    if (!options.program.empty())
      program.emplace(
          ClientProgramOptions{options.program, proxy->endpoint(), {}, options.program_prints_to_stderr});
  } catch (const std::exception&) {
    std::error_code ignored;
    std::filesystem::remove(history.path(), ignored);
    throw;
  }
  program ? serve_program(*proxy, *program, deployment.patience_ns()) : proxy->run(interrupted);
  if (const auto reason =
          deployment.process() != nullptr ? deployment.process()->exit_reason() : std::nullopt) {
    history.add_gap(proxy->first_drop_ns().value_or(history.now_ns()), "the server " + *reason);
  } else {
    server.note_losses(history, proxy->first_drop_ns());
  }
  history.finish();
  return {.path = history.path(),
          .program_end = program ? program->end() : std::nullopt,
          .lacks_scripts = scripts.lacks_some(),
          .warnings = server.warnings()};
}

}  // namespace

RecordResult record(const RecordOptions& options) {
  raise_file_limit();
  TargetOptions target = options.target;
  target.adds_no_keys = true;
  Deployment deployment(target);
  try {
    return record_server(deployment, options);
  } catch (const TransportFailure& failure) {
    throw TargetError(
        fmt::format("{} {}", printable(deployment.entries().front()->endpoint().url()), failure.what()));
  }
}

}  // namespace redlin
