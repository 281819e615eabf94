// An EXEC that aborted without cause.
#include <array>

#include "checker/explain/classifiers/watch_interval.h"
#include "model/action.h"

namespace redlin::explaining {
namespace {

// How a command dealt with a watched key that it left as it was. The likeliest cause of an abort comes first.
enum class AbortCause : std::uint8_t { idle_write, source, never_ran, abandoned, read, none };

// For each cause, its kind and what the command did.
constexpr auto abort_causes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"watch-aborts-on-noop", "left it as it was"},
    {"watch-aborts-on-read", "did not write it"},
    {"watch-aborts-on-noop", "never ran"},
    {"half-applied-exec", "was only queued, as its client never sent EXEC"},
    {"watch-aborts-on-read", "only read it"},
});

AbortCause abort_cause_of(const WatchInterval& interval, const TracedRequest& step, std::size_t at,
                          const QualifiedKey& key) {
  const CommandCall& call = step.request.calls[at];
  const bool aims_at_it =
      call.may_write() && (call.has(CommandSpec::whole_database) || call.names(key, true));
  // A server may run an abandoned queue at any time.
  if (step.request.fate == AtomicRequest::Fate::unfinished)
    return aims_at_it && !interval.exec.precedes(step.request) ? AbortCause::abandoned : AbortCause::none;
  const auto is_on_key = [&](const KeyEffect& each) { return each.call == at && each.key == key; };
  const bool uses_it = aims_at_it || call.names(key) || std::ranges::any_of(step.effects, is_on_key);
  if (!uses_it || !interval.may_hold(step.request, key)) return AbortCause::none;
  if (!step.request.ran()) return aims_at_it ? AbortCause::never_ran : AbortCause::none;
  if (aims_at_it && !call.is_script()) return AbortCause::idle_write;
  return call.is_script() || call.may_write() ? AbortCause::source : AbortCause::read;
}

Diagnosis blame_call(const WatchInterval& interval, AbortCause cause, const AtomicRequest& request,
                     const CommandCall& call, const QualifiedKey& key) {
  const auto [kind, deed] = abort_causes.at(static_cast<std::size_t>(cause));
  OperationIndex blamed = request.ran() ? call.origin : request.index;
  if (cause == AbortCause::abandoned) blamed = *request.multi;
  Diagnosis diagnosis =
      interval.blame(kind, {blamed},
                     interval.context.say(", but nothing wrote the watched key {} since WATCH: {} {}", key,
                                          call.origin, deed),
                     {call.origin});
  const auto reads_it = [&](const KeyUse& use) {
    return !use.may_write && call.command[use.position] == key.name;
  };
  if (cause == AbortCause::idle_write && std::ranges::any_of(call.keys(), reads_it))
    diagnosis.not_ruled_out = {"watch-aborts-on-read"};
  return diagnosis;
}

// The command that used a watched key in the way that is likeliest to abort a watcher.
std::pair<AbortCause, MaybeDiagnosis> harmless_use(const WatchInterval& interval) {
  std::pair<AbortCause, MaybeDiagnosis> best{AbortCause::none, std::nullopt};
  for (const TracedRequest& step : interval.steps) {
    if (step.write_to(interval.keys)) continue;
    for (std::size_t at = 0; at < step.request.calls.size(); ++at) {
      for (const QualifiedKey& key : interval.keys) {
        const AbortCause cause = abort_cause_of(interval, step, at, key);
        if (cause < best.first)
          best = {cause, blame_call(interval, cause, step.request, step.request.calls[at], key)};
      }
    }
  }
  return best;
}

MaybeDiagnosis stale_key(const WatchInterval& interval) {
  for (const QualifiedKey& key : interval.keys) {
    const AtomicRequest watch = interval.watch_of(key);
    const auto write = interval.deadline_setter(key, watch);
    if (!write || write->effect->after.deadline->window.earliest_ms > watch.return_ns / 1'000'000) continue;
    return interval.blame(
        "watch-aborts-on-stale-key", {},
        interval.context.say(", but the watched key {} had already expired before WATCH, by the "
                             "time to live that it had after {}",
                             key, *write),
        {write->origin()});
  }
  return std::nullopt;
}

// The client's last watch before this one would have aborted the EXEC, had it not been ended.
MaybeDiagnosis ended_watch(const WatchInterval& interval) {
  using enum TransactionRole;
  const ViolationContext& context = interval.context;
  for (auto end = context.parsed.previous(interval.exec.index); end; end = context.parsed.previous(*end)) {
    const TransactionRole role = context.parsed.role(*end);
    if (role != ending && role != unwatch && role != stray) continue;
    AtomicRequest exec = interval.exec;
    exec.watches = context.parsed.watches_at(*end);
    if (exec.watches.empty() || std::ranges::count(interval.exec.watches, exec.watches.front()) > 0) continue;
    const WatchInterval longer{context, exec, interval.steps};
    const std::vector<TracedEffect> writes = longer.writes(longer.keys);
    if (writes.empty()) break;
    const TracedEffect& write = writes.back();
    return interval.blame(
        "watch-outlives-transaction", {*end},
        context.say(", as if for the write to {} by {}; but {} had ended the watch of that key", write.key(),
                    write, context.formatter.brief(*end)),
        {longer.watch_of(write.key()).index, write.origin()});
  }
  return std::nullopt;
}

MaybeDiagnosis other_database(const WatchInterval& interval) {
  QualifiedKeys same_names;
  for (const QualifiedKey& key : interval.keys) {
    for (int database = 0; database < model::database_count; ++database)
      same_names.push_back({database, key.name});
  }
  for (const TracedEffect& write : interval.writes(same_names)) {
    if (std::ranges::binary_search(interval.keys, write.key())) continue;
    const OperationIndex watch = interval.watch_of(write.key()).index;
    return interval.blame(
        "wrong-database", {watch},
        interval.context.say(", but it watched {} in database {}, and {} wrote that name in database {}",
                             interval.context.formatter.key({0, write.key().name}),
                             std::to_string(interval.context.parsed.database(watch)), write,
                             std::to_string(write.key().database)),
        {write.origin()});
  }
  return std::nullopt;
}

// The first two requests that may have run between WATCH and EXEC, whatever their keys.
std::vector<OperationIndex> requests_between(const WatchInterval& interval) {
  if (interval.exec.watches.empty()) return {};
  const ParsedHistory& parsed = interval.context.parsed;
  const AtomicRequest watch = parsed.request(interval.exec.watches.front());
  std::vector<OperationIndex> between;
  for (OperationIndex index = 0; index < parsed.size() && between.size() < 2; ++index) {
    if (index == interval.exec.index || !parsed.ends_request(index)) continue;
    const AtomicRequest other{index, parsed[index].client, parsed[index].call_ns, parsed[index].return_ns};
    if (!other.precedes(watch) && !interval.exec.precedes(other)) between.push_back(index);
  }
  return between;
}

Diagnosis likeliest_cause(const WatchInterval& interval, const std::vector<OperationIndex>& between) {
  auto [cause, use] = harmless_use(interval);
  const MaybeDiagnosis stale = stale_key(interval);
  if (use && stale) use->not_ruled_out.push_back(stale->kind);
  if (use && cause < AbortCause::read) return *use;
  for (const MaybeDiagnosis& diagnosis : {stale, ended_watch(interval), other_database(interval), use}) {
    if (diagnosis) return *diagnosis;
  }
  if (interval.keys.empty())
    return interval.blame("needless-abort", {}, ", though its client was watching no key");
  const std::string rest = ", though no watched key was written, or expired, since WATCH";
  if (between.size() != 1) return interval.blame("needless-abort", {}, rest);
  return interval.blame(
      "needless-abort", between,
      rest + ". The only command in between is " + interval.context.formatter.operation(between[0]));
}

}  // namespace

Diagnosis needless_abort(const WatchInterval& interval) {
  const std::vector<OperationIndex> between = requests_between(interval);
  Diagnosis diagnosis = likeliest_cause(interval, between);
  // A server may abort every watcher for one command, as Kvrocks 2.14 does for SCRIPT LOAD.
  const auto is_unblamed = [&](OperationIndex index) {
    return std::ranges::count(diagnosis.evidence, index) + std::ranges::count(diagnosis.commands, index) == 0;
  };
  if (diagnosis.kind != "needless-abort" && std::ranges::any_of(between, is_unblamed))
    diagnosis.not_ruled_out.emplace_back("needless-abort");
  if (const std::vector<TracedEffect> near = interval.writes(interval.keys); !near.empty()) {
    diagnosis.sentence +=
        interval.context.say(" The other replies put {} before WATCH or after EXEC.", near[0]);
    diagnosis.evidence.push_back(near[0].origin());
  }
  return diagnosis;
}

}  // namespace redlin::explaining
