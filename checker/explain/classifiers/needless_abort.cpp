// An EXEC that aborted without cause.
#include <fmt/core.h>

#include "checker/explain/classifiers/watch_interval.h"
#include "model/action.h"

namespace redlin::explaining {
namespace {

// How a command dealt with a watched key that it left as it was. The likeliest cause of an abort comes first.
enum class AbortCause : std::uint8_t { idle_write, source, never_ran, abandoned, read };

struct AbortCandidate {
  AbortCause cause = AbortCause::read;
  const TracedRequest* step = nullptr;
  KeyEffect effect;  // A refusal or a flush may never have looked at the key, and so has none on record.
  [[nodiscard]] TracedEffect use() const { return {step, &effect}; }
};

std::optional<AbortCause> abort_cause_of(const TracedRequest& step, std::size_t at, const QualifiedKey& key) {
  const CommandCall& call = step.request.calls[at];
  const bool script = call.has(CommandSpec::runs_script);
  const bool aims_at_it =
      call.may_write() && (call.has(CommandSpec::whole_database) || call.names(key, true));
  if (!step.request.ran()) {
    if (!aims_at_it) return std::nullopt;
    return step.request.fate == AtomicRequest::Fate::unfinished ? AbortCause::abandoned
                                                                : AbortCause::never_ran;
  }
  if (aims_at_it && !script) return AbortCause::idle_write;
  const auto is_on_key = [&](const KeyEffect& each) { return each.call == at && each.key == key; };
  if (!call.names(key) && std::ranges::none_of(step.effects, is_on_key)) return std::nullopt;
  return script || call.may_write() ? AbortCause::source : AbortCause::read;
}

std::vector<AbortCandidate> abort_candidates(const WatchInterval& interval) {
  std::vector<AbortCandidate> found;
  for (const TracedRequest& step : interval.steps) {
    if (step.request.index == interval.exec.index || step.write_to(interval.keys)) continue;
    for (std::size_t call = 0; call < step.request.calls.size(); ++call) {
      for (const QualifiedKey& key : interval.keys) {
        const auto cause = abort_cause_of(step, call, key);
        if (!cause) continue;
        AbortCandidate candidate{*cause, &step, {.key = key, .call = call}};
        // A server may run an abandoned queue at any time.
        const bool timely = cause == AbortCause::abandoned ? !interval.exec.precedes(step.request)
                                                           : interval.may_fall_within(candidate.use());
        if (timely) found.push_back(std::move(candidate));
      }
    }
  }
  std::ranges::stable_sort(found, {}, &AbortCandidate::cause);
  return found;
}

bool is_also_source(const TracedEffect& use) {
  return std::ranges::any_of(use.call().keys(), [&](const KeyUse& each) {
    return !each.may_write && use.call().command[each.position] == use.key().name;
  });
}

Diagnosis blame_candidate(const WatchInterval& interval, std::span<const AbortCandidate> candidates) {
  const TracedEffect use = candidates.front().use();
  const std::string name = interval.context.name(use);
  const auto blame = [&](std::string_view kind, std::string_view deed) {
    return interval.diagnosis_on(
        kind, use,
        fmt::format("{} aborted, but nothing wrote the watched key {} since WATCH: {} {}.{}",
                    interval.subject, interval.context.formatter.key(use.key()), name, deed,
                    candidates.size() == 1 ? "" : " It is not the only command that may be to blame."));
  };
  Diagnosis diagnosis;
  switch (candidates.front().cause) {
    case AbortCause::abandoned:
      diagnosis = interval.diagnosis_on("half-applied-exec", use, "");
      diagnosis.sentence = fmt::format(
          "{} aborted, as if {} had written a watched key; but that was only queued, "
          "and its client never sent EXEC.",
          interval.subject, interval.context.formatter.operation(use.origin()));
      diagnosis.commands = {*use.request().multi};
      break;
    case AbortCause::idle_write:
      diagnosis = blame("watch-aborts-on-noop", use.call().failed() ? "failed" : "left it as it was");
      if (is_also_source(use)) diagnosis.not_ruled_out = {"watch-aborts-on-read"};
      break;
    case AbortCause::source:
      diagnosis = blame("watch-aborts-on-read", "did not write it");
      break;
    case AbortCause::never_ran:
      diagnosis = blame("watch-aborts-on-noop", "never ran");
      diagnosis.commands = {use.request().index};
      break;
    case AbortCause::read:
      diagnosis = blame("watch-aborts-on-read", "only read it");
      break;
  }
  return diagnosis;
}

MaybeDiagnosis stale_key(const WatchInterval& interval) {
  for (const QualifiedKey& key : interval.keys) {
    const AtomicRequest watch = interval.watch_of(key);
    const auto write = interval.deadline_setter(key, watch);
    if (!write || write->effect->after.deadline->window.earliest_ms > watch.return_ns / 1'000'000) continue;
    Diagnosis diagnosis{
        "watch-aborts-on-stale-key",
        {},
        fmt::format("{} aborted, but the watched key {} had already expired before WATCH, by the time to "
                    "live that it had after {}.",
                    interval.subject, interval.context.formatter.key(key), interval.context.name(*write)),
        {interval.exec.index}};
    diagnosis.show(*write);
    return diagnosis;
  }
  return std::nullopt;
}

MaybeDiagnosis ended_watch(const WatchInterval& interval) {
  using enum TransactionRole;
  const ParsedHistory& parsed = interval.context.parsed;
  std::optional<OperationIndex> end;
  bool passed_watch = false;
  for (auto at = parsed.previous(interval.exec.index); at; at = parsed.previous(*at)) {
    const TransactionRole role = parsed.role(*at);
    if (role == ending || role == unwatch || (role == stray && !end)) {
      // Some watch of long ago is always followed by some write, so only a run of like endings counts.
      const bool alike =
          end && parsed[*at].command == parsed[*end].command && !is_word(parsed[*at].command[0], "EXEC");
      if (passed_watch && !alike) break;
      end = at;
    }
    if (role != watch || !end || std::ranges::count(interval.exec.watches, *at) > 0) continue;
    passed_watch = true;
    const AtomicRequest old_watch = parsed.request(*at);
    const std::vector<TracedEffect> writes = interval.writes(old_watch.keys(), [&](const TracedEffect& use) {
      return !use.request().precedes(old_watch) && !interval.exec.precedes(use.request());
    });
    if (writes.empty()) continue;
    Diagnosis diagnosis{
        "watch-outlives-transaction",
        {*end},
        fmt::format("{} aborted, as if for the write to {} by {}; but {} had ended the watch of that key.",
                    interval.subject, interval.context.formatter.key(writes.back().key()),
                    interval.context.name(writes.back()), interval.context.formatter.brief(*end)),
        {interval.exec.index, *at, *end}};
    diagnosis.show(writes.back());
    return diagnosis;
  }
  return std::nullopt;
}

MaybeDiagnosis other_database(const WatchInterval& interval) {
  QualifiedKeys same_names;
  for (const QualifiedKey& key : interval.keys) {
    for (int database = 0; database < model::database_count; ++database) {
      if (!std::ranges::binary_search(interval.keys, QualifiedKey{database, key.name}))
        same_names.push_back({database, key.name});
    }
  }
  const std::vector<TracedEffect> writes =
      interval.writes(same_names, [&](const TracedEffect& use) { return interval.may_fall_within(use); });
  if (writes.empty()) return std::nullopt;
  const TracedEffect& write = writes.front();
  const OperationIndex watch = interval.watch_of(write.key()).index;
  Diagnosis diagnosis{
      "wrong-database",
      {watch},
      fmt::format("{} aborted, but it watched {} in database {}, and {} wrote that name in database {}.",
                  interval.subject, interval.context.formatter.key({0, write.key().name}),
                  interval.context.parsed.database(watch), interval.context.name(write),
                  write.key().database),
      {interval.exec.index}};
  diagnosis.show(write);
  return diagnosis;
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

// No command used the watched keys. If only one command ran between WATCH and EXEC, it is named.
Diagnosis causeless_abort(const WatchInterval& interval) {
  Diagnosis diagnosis{"needless-abort", {}, interval.subject, {interval.exec.index}};
  if (interval.keys.empty()) {
    diagnosis.sentence += " aborted, though its client was watching no key.";
    return diagnosis;
  }
  diagnosis.sentence += " aborted, though no watched key was written, or expired, since WATCH.";
  const std::vector<OperationIndex> between = requests_between(interval);
  if (between.size() != 1) return diagnosis;
  diagnosis.commands = between;
  diagnosis.evidence.push_back(between.front());
  diagnosis.sentence += fmt::format(" The only command in between is {}.",
                                    interval.context.formatter.operation(between.front()));
  return diagnosis;
}

Diagnosis likeliest_cause(const WatchInterval& interval) {
  const std::vector<AbortCandidate> candidates = abort_candidates(interval);
  const auto has = [&](AbortCause least) { return !candidates.empty() && candidates.front().cause <= least; };
  const MaybeDiagnosis stale = stale_key(interval);
  if (has(AbortCause::abandoned)) {
    Diagnosis diagnosis = blame_candidate(interval, candidates);
    if (stale) diagnosis.not_ruled_out.push_back(stale->kind);
    return diagnosis;
  }
  if (stale) return *stale;
  if (auto diagnosis = ended_watch(interval)) return *diagnosis;
  if (auto diagnosis = other_database(interval)) return *diagnosis;
  if (has(AbortCause::read)) return blame_candidate(interval, candidates);
  return causeless_abort(interval);
}

}  // namespace

Diagnosis needless_abort(const WatchInterval& interval) {
  Diagnosis diagnosis = likeliest_cause(interval);
  // A server may abort every watcher for one command, as Kvrocks 2.14 does for SCRIPT LOAD.
  const auto is_unblamed = [&](OperationIndex index) {
    return std::ranges::count(diagnosis.evidence, index) == 0;
  };
  if (diagnosis.kind != "needless-abort" && std::ranges::any_of(requests_between(interval), is_unblamed))
    diagnosis.not_ruled_out.emplace_back("needless-abort");
  const std::vector<TracedEffect> near =
      interval.writes(interval.keys, [&](const TracedEffect& use) { return interval.may_fall_within(use); });
  if (near.empty()) return diagnosis;
  diagnosis.sentence += fmt::format(" The other replies put {} before WATCH or after EXEC.",
                                    interval.context.name(near.front()));
  diagnosis.show(near.front());
  diagnosis.needs_observers = true;
  return diagnosis;
}

}  // namespace redlin::explaining
