// An EXEC that committed against its watch.
#include "checker/explain/classifiers/watch_interval.h"
#include "checker/explain/plain_commands.h"

namespace redlin::explaining {
namespace {

// Any implementation of WATCH would notice such a write. If it was missed, the watch itself was gone.
bool is_obvious_write(const TracedEffect& write) {
  return is_plain(write.call()) && write.effect->after.value &&
         write.effect->after.value != write.effect->before.value;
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

// The last command in the interval that a server may take for the end of the watch: the watcher's own stray
// EXEC or DISCARD, or else the end of another client's watch.
std::optional<OperationIndex> find_false_ending(const WatchInterval& interval, const QualifiedKey& key) {
  using enum TransactionRole;
  const ParsedHistory& parsed = interval.context.parsed;
  const AtomicRequest start = interval.watch_of(key);
  std::optional<OperationIndex> foreign;
  for (OperationIndex index = parsed.size(); index-- > 0;) {
    const Operation& operation = parsed[index];
    if (operation.client == start.client) {
      if (parsed.role(index) == stray && start.index < index && index < interval.exec.index) return index;
    } else if (!foreign && operation.return_ns >= start.call_ns &&
               operation.call_ns <= interval.exec.call_ns) {
      if (parsed.role(index) == ending || parsed.role(index) == unwatch) foreign = index;
    }
  }
  return foreign;
}

Diagnosis missed_writes(const WatchInterval& interval, std::span<const TracedEffect> writes) {
  const ViolationContext& context = interval.context;
  const auto blame = [&](std::string_view kind, std::vector<OperationIndex> commands,
                         const TracedEffect& write, std::string_view rest) {
    return interval.blame(kind, std::move(commands),
                          context.say(", but {} {} the watched key {} after WATCH and before EXEC{}", write,
                                      write.effect->after.value ? "wrote" : "removed", write.key(), rest),
                          {write.origin(), writes.back().origin()});
  };
  const TracedEffect& first = writes.front();
  const bool restored = restores_values(writes);
  const char* remark = restored ? ". The key had the same value afterwards" : "";
  const auto is_plain_rewrite = [](const TracedEffect& write) {
    return is_plain(write.call()) && write.effect->before.deadline == write.effect->after.deadline;
  };
  if (restored && std::ranges::all_of(writes, is_plain_rewrite))
    return blame("watch-compares-values", {}, first, remark);
  Diagnosis diagnosis = blame("watch-misses-write", {first.origin()}, first, remark);
  if (restored) diagnosis.not_ruled_out.emplace_back("watch-compares-values");

  const auto obvious = std::ranges::find_if(writes, is_obvious_write);
  if (const auto ending = find_false_ending(interval, (obvious != writes.end() ? *obvious : first).key())) {
    const bool own = context.parsed[*ending].client == interval.exec.client;
    const std::string_view kind = own ? "watch-dropped-early" : "shared-connection";
    // If the write was inside a transaction, the server may instead just miss the writes of transactions.
    if (obvious != writes.end() &&
        (own || !obvious->request().multi || !obvious->request().watches.empty())) {
      return blame(
          kind, {*ending}, *obvious,
          context.say(". It is as if {}{} had ended this watch", *ending, own ? ", which was refused," : ""));
    }
    diagnosis.not_ruled_out.push_back(kind);
  }
  if (first.call().has(CommandSpec::whole_database))
    return blame("watch-misses-flush", {first.origin()}, first, "");
  if (first.call().failed()) diagnosis.not_ruled_out.emplace_back("runtime-error-mishandled");
  return diagnosis;
}

}  // namespace

MaybeDiagnosis sure_missed_abort(const WatchInterval& interval) {
  std::vector<TracedEffect> writes = interval.writes(interval.keys);
  std::erase_if(writes, [&](const TracedEffect& write) {
    return !interval.watch_of(write.key()).precedes(write.request()) ||
           !write.request().precedes(interval.exec);
  });
  if (!writes.empty()) return missed_writes(interval, writes);
  for (const QualifiedKey& key : interval.keys) {
    const auto write = interval.deadline_setter(key, interval.exec);
    if (!write) continue;
    const auto [earliest_ms, latest_ms] = write->effect->after.deadline->window;
    const double late_ms =
        static_cast<double>(interval.exec.call_ns) / 1e6 - static_cast<double>(latest_ms + 1);
    if (late_ms <= 0 || earliest_ms < interval.watch_of(key).return_ns / 1'000'000) continue;
    return interval.blame(
        "watch-misses-expiry", {},
        interval.context.say(
            ", but the time to live that the watched key {} had after {} ran out after WATCH, "
            "at least {} before EXEC was sent",
            key, *write, show_duration(late_ms)),
        {write->origin()});
  }
  return std::nullopt;
}

MaybeDiagnosis racing_missed_abort(const WatchInterval& interval) {
  const std::vector<TracedEffect> writes = interval.writes(interval.keys);
  if (writes.empty()) return std::nullopt;
  const TracedEffect& write = writes.back();
  const bool races = write.request().overlaps(interval.exec);
  return interval.blame(
      races ? "watch-check-races-exec" : "watch-misses-write", {races ? interval.exec.index : write.origin()},
      interval.context.say(", yet the replies show that {} wrote the watched key {} after WATCH and "
                           "before the transaction ran{}",
                           write, write.key(), races ? "; the two were in flight together" : ""),
      {write.origin()});
}

}  // namespace redlin::explaining
