// An EXEC that committed against its watch.
#include <fmt/core.h>

#include "checker/explain/classifiers/watch_interval.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

// A write that any implementation of WATCH would notice. If such a write was missed, the watch itself was
// gone.
bool is_obvious_write(const TracedEffect& write) {
  return is_plain(write.call()) && write.effect->after.value &&
         write.effect->after.value != write.effect->before.value;
}

// The last operation that may have run between the WATCH of a key and the EXEC, and that `is_wanted`.
std::optional<OperationIndex> find_meanwhile(const WatchInterval& interval, const QualifiedKey& key,
                                             const std::function<bool(OperationIndex)>& is_wanted) {
  const ParsedHistory& parsed = interval.context.parsed;
  const AtomicRequest watch = interval.watch_of(key);
  for (OperationIndex index = parsed.size(); index-- > 0;) {
    const Operation& operation = parsed[index];
    const bool meanwhile =
        operation.client == interval.exec.client
            ? watch.index < index && index < interval.exec.index
            : operation.return_ns >= watch.call_ns && operation.call_ns <= interval.exec.call_ns;
    if (meanwhile && is_wanted(index)) return index;
  }
  return std::nullopt;
}

// Whether some watch outlasted another client's EXEC, which shows that connections do not share their
// watches.
bool shows_separate_watches(const WatchInterval& interval) {
  return std::ranges::any_of(interval.steps, [&](const TracedRequest& aborted) {
    if (aborted.request.fate != AtomicRequest::Fate::aborted || aborted.request.watches.empty()) return false;
    const AtomicRequest watch = interval.context.parsed.request(aborted.request.watches.back());
    return std::ranges::any_of(interval.steps, [&](const TracedRequest& other) {
      return other.request.multi && other.request.ran() && other.request.client != watch.client &&
             watch.precedes(other.request) && other.request.precedes(aborted.request);
    });
  });
}

Diagnosis missed(const WatchInterval& interval, const TracedEffect& write, std::string_view kind,
                 std::string_view rest = {}) {
  const bool script = write.call().has(CommandSpec::runs_script);
  return interval.diagnosis_on(
      kind, write,
      fmt::format("{} committed, but {} {} the watched key {}{} after WATCH and before EXEC{}.",
                  interval.subject, interval.context.name(write),
                  write.effect->after.value ? "wrote" : "removed",
                  interval.context.formatter.key(write.key()),
                  script && !write.call().names(write.key()) ? ", which it did not declare," : "", rest));
}

// The writes leave each key with the value that it had.
bool restores_values(std::span<const TracedEffect> writes) {
  KeyVersions first;
  KeyVersions last;
  for (const TracedEffect& write : writes) {
    first.try_emplace(write.key(), write.effect->before);
    last[write.key()] = write.effect->after;
  }
  return std::ranges::all_of(first,
                             [&](const auto& each) { return each.second.value == last[each.first].value; });
}

MaybeDiagnosis compared_values(const WatchInterval& interval, std::span<const TracedEffect> writes) {
  const auto is_plain_rewrite = [](const TracedEffect& write) {
    return is_plain(write.call()) && write.effect->before.deadline == write.effect->after.deadline;
  };
  if (!std::ranges::all_of(writes, is_plain_rewrite)) return std::nullopt;
  const TracedEffect& write = writes.front();
  const TracedEffect last =
      *interval.last_write(write.key(), [&](const TracedEffect& use) { return interval.falls_within(use); });
  Diagnosis diagnosis = missed(interval, write, "watch-compares-values",
                               last.effect == write.effect ? ", though with the value that it already had"
                                                           : fmt::format(", and {} then restored its value",
                                                                         interval.context.name(last)));
  diagnosis.commands.clear();
  diagnosis.show(last);
  return diagnosis;
}

// Looks for a command that a server may take for the end of the watch.
MaybeDiagnosis lost_watch(const WatchInterval& interval, const TracedEffect& write,
                          std::vector<std::string_view>& not_ruled_out) {
  using enum TransactionRole;
  const ParsedHistory& parsed = interval.context.parsed;
  const auto blame = [&](std::string_view kind, OperationIndex ending, bool conclusive,
                         const std::string& rest) -> MaybeDiagnosis {
    if (!conclusive) {
      not_ruled_out.push_back(kind);
      return std::nullopt;
    }
    Diagnosis diagnosis = missed(interval, write, kind, rest);
    diagnosis.commands = {ending};
    diagnosis.evidence.push_back(ending);
    return diagnosis;
  };
  const auto refused = find_meanwhile(interval, write.key(), [&](OperationIndex index) {
    return parsed[index].client == interval.exec.client && parsed.role(index) == stray;
  });
  if (refused) {
    return blame("watch-dropped-early", *refused, is_obvious_write(write),
                 fmt::format(". It is as if {}, which was refused, had ended the watch",
                             interval.context.formatter.brief(*refused)));
  }
  const auto foreign = find_meanwhile(interval, write.key(), [&](OperationIndex index) {
    return parsed[index].client != interval.exec.client &&
           (parsed.role(index) == ending || parsed.role(index) == unwatch);
  });
  if (!foreign || shows_separate_watches(interval)) return std::nullopt;
  // If the write was inside a transaction, the server may instead just miss the writes of transactions.
  const bool in_bare_transaction = write.request().multi && write.request().watches.empty();
  return blame("shared-connection", *foreign, is_obvious_write(write) && !in_bare_transaction,
               fmt::format(". It is as if {} had ended this client's watch too",
                           interval.context.formatter.operation(*foreign)));
}

Diagnosis missed_writes(const WatchInterval& interval, std::span<const TracedEffect> writes) {
  const TracedEffect& first = writes.front();
  std::vector<std::string_view> not_ruled_out;
  if (restores_values(writes)) {
    if (auto diagnosis = compared_values(interval, writes)) return *diagnosis;
    not_ruled_out.emplace_back("watch-compares-values");
  }
  const auto obvious = std::ranges::find_if(writes, is_obvious_write);
  if (auto diagnosis = lost_watch(interval, obvious != writes.end() ? *obvious : first, not_ruled_out))
    return *diagnosis;
  if (first.call().has(CommandSpec::whole_database)) return missed(interval, first, "watch-misses-flush");
  if (first.call().failed()) not_ruled_out.emplace_back("runtime-error-mishandled");
  std::string_view remark = restores_values(writes) ? ". The key had the same value afterwards" : "";
  if (first.call().failed()) remark = ". The script failed later, which undoes no write";
  Diagnosis diagnosis = missed(interval, first, "watch-misses-write", remark);
  diagnosis.not_ruled_out = not_ruled_out;
  return diagnosis;
}

}  // namespace

MaybeDiagnosis sure_missed_abort(const WatchInterval& interval) {
  const std::vector<TracedEffect> writes =
      interval.writes(interval.keys, [&](const TracedEffect& use) { return interval.falls_within(use); });
  if (!writes.empty()) return missed_writes(interval, writes);
  for (const QualifiedKey& key : interval.keys) {
    const auto write = interval.deadline_setter(key, interval.exec);
    if (!write) continue;
    const auto [earliest_ms, latest_ms] = write->effect->after.deadline->window;
    const double late_ms =
        static_cast<double>(interval.exec.call_ns) / 1e6 - static_cast<double>(latest_ms + 1);
    if (late_ms <= 0 || earliest_ms < interval.watch_of(key).return_ns / 1'000'000) continue;
    Diagnosis diagnosis{
        "watch-misses-expiry",
        {},
        fmt::format("{} committed, but the time to live that the watched key {} had after {} ran "
                    "out after WATCH, at least {} before EXEC was sent.",
                    interval.subject, interval.context.formatter.key(key), interval.context.name(*write),
                    show_duration(late_ms)),
        {interval.exec.index}};
    diagnosis.show(*write);
    return diagnosis;
  }
  return std::nullopt;
}

MaybeDiagnosis racing_missed_abort(const WatchInterval& interval) {
  const std::vector<TracedEffect> writes =
      interval.writes(interval.keys, [&](const TracedEffect& use) { return interval.may_fall_within(use); });
  if (writes.empty()) return std::nullopt;
  const TracedEffect& write = writes.back();
  const bool races = write.request().overlaps(interval.exec);
  Diagnosis diagnosis{
      races ? "watch-check-races-exec" : "watch-misses-write",
      {races ? interval.exec.index : write.origin()},
      fmt::format(
          "{} committed, yet the replies show that {} wrote the watched key {} after WATCH and before the "
          "transaction ran{}.",
          interval.subject, interval.context.name(write), interval.context.formatter.key(write.key()),
          races ? "; the two were in flight together" : ""),
      {interval.exec.index}};
  diagnosis.show(write);
  return diagnosis;
}

}  // namespace redlin::explaining
