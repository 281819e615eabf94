// An EXEC that committed against its watch.
#include <fmt/core.h>

#include "checker/explain/coincidence.h"
#include "checker/explain/theories/vigil.h"

namespace redlin::explaining {
namespace {

// A server that notices any write notices this one. So if it was missed, the watch itself was gone.
bool is_blatant(const Use& write) {
  return is_plain(write.call()) && write.effect->after.value &&
         write.effect->after.value != write.effect->before.value;
}

// The last operation that may have run between the WATCH of a key and the EXEC, and that `is_wanted`.
std::optional<OperationIndex> find_meanwhile(const Vigil& vigil, const KeyName& key,
                                             const std::function<bool(OperationIndex)>& is_wanted) {
  const Outline& outline = vigil.inquiry.outline;
  const Request watch = vigil.watch_of(key);
  for (OperationIndex index = outline.size(); index-- > 0;) {
    const Operation& operation = outline[index];
    const bool meanwhile =
        operation.client == vigil.exec.client
            ? watch.index < index && index < vigil.exec.index
            : operation.return_ns >= watch.call_ns && operation.call_ns <= vigil.exec.call_ns;
    if (meanwhile && is_wanted(index)) return index;
  }
  return std::nullopt;
}

// Some EXEC aborted, though another client's came between its WATCH and it.
bool shows_separate_watches(const Vigil& vigil) {
  return std::ranges::any_of(vigil.steps, [&](const Step& aborted) {
    if (aborted.request.fate != Request::Fate::aborted || aborted.request.watches.empty()) return false;
    const Request watch = vigil.inquiry.outline.request(aborted.request.watches.back());
    return std::ranges::any_of(vigil.steps, [&](const Step& other) {
      return other.request.multi && other.request.ran() && other.request.client != watch.client &&
             watch.precedes(other.request) && other.request.precedes(aborted.request);
    });
  });
}

Finding missed(const Vigil& vigil, const Use& write, std::string_view kind, std::string_view rest = {}) {
  const bool script = write.call().has(CommandSpec::runs_script);
  return vigil.finding_on(
      kind, write,
      fmt::format("{} committed, but {} {} the watched key {}{} after WATCH and before EXEC{}.",
                  vigil.subject, vigil.inquiry.name(write), write.effect->after.value ? "wrote" : "removed",
                  vigil.inquiry.words.key(write.key()),
                  script && !write.call().names(write.key()) ? ", which it did not declare," : "", rest));
}

// The writes leave each key with the value that it had.
bool restores_values(std::span<const Use> writes) {
  Versions first;
  Versions last;
  for (const Use& write : writes) {
    first.try_emplace(write.key(), write.effect->before);
    last[write.key()] = write.effect->after;
  }
  return std::ranges::all_of(first,
                             [&](const auto& each) { return each.second.value == last[each.first].value; });
}

Theory compared_values(const Vigil& vigil, std::span<const Use> writes) {
  const auto is_plain_rewrite = [](const Use& write) {
    return is_plain(write.call()) && write.effect->before.deadline == write.effect->after.deadline;
  };
  if (!std::ranges::all_of(writes, is_plain_rewrite)) return std::nullopt;
  const Use& write = writes.front();
  const Use last = *vigil.last_write(write.key(), [&](const Use& use) { return vigil.falls_within(use); });
  Finding finding = missed(vigil, write, "watch-compares-values",
                           last.effect == write.effect
                               ? ", though with the value that it already had"
                               : fmt::format(", and {} then restored its value", vigil.inquiry.name(last)));
  finding.commands.clear();
  finding.show(last);
  return finding;
}

// Looks for a command that a server may take for the end of the watch.
Theory lost_watch(const Vigil& vigil, const Use& write, std::vector<std::string_view>& not_ruled_out) {
  using enum Outline::Part;
  const Outline& outline = vigil.inquiry.outline;
  const auto blame = [&](std::string_view kind, OperationIndex ending, bool telling,
                         const std::string& rest) -> Theory {
    if (!telling) {
      not_ruled_out.push_back(kind);
      return std::nullopt;
    }
    Finding finding = missed(vigil, write, kind, rest);
    finding.commands = {ending};
    finding.evidence.push_back(ending);
    return finding;
  };
  const auto refused = find_meanwhile(vigil, write.key(), [&](OperationIndex index) {
    return outline[index].client == vigil.exec.client && outline.part(index) == stray;
  });
  if (refused) {
    return blame("watch-dropped-early", *refused, is_blatant(write),
                 fmt::format(". It is as if {}, which was refused, had ended the watch",
                             vigil.inquiry.words.brief(*refused)));
  }
  const auto foreign = find_meanwhile(vigil, write.key(), [&](OperationIndex index) {
    return outline[index].client != vigil.exec.client &&
           (outline.part(index) == ending || outline.part(index) == unwatch);
  });
  if (!foreign || shows_separate_watches(vigil)) return std::nullopt;
  // A server may as well overlook just the writes of transactions.
  const bool in_bare_transaction = write.request().multi && write.request().watches.empty();
  return blame("shared-connection", *foreign, is_blatant(write) && !in_bare_transaction,
               fmt::format(". It is as if {} had ended this client's watch too",
                           vigil.inquiry.words.operation(*foreign)));
}

Finding missed_writes(const Vigil& vigil, std::span<const Use> writes) {
  const Use& first = writes.front();
  std::vector<std::string_view> not_ruled_out;
  if (restores_values(writes)) {
    if (auto finding = compared_values(vigil, writes)) return *finding;
    not_ruled_out.emplace_back("watch-compares-values");
  }
  const auto blatant = std::ranges::find_if(writes, is_blatant);
  if (auto finding = lost_watch(vigil, blatant != writes.end() ? *blatant : first, not_ruled_out))
    return *finding;
  if (first.call().has(CommandSpec::whole_database)) return missed(vigil, first, "watch-misses-flush");
  if (first.call().failed()) not_ruled_out.emplace_back("runtime-error-mishandled");
  std::string_view remark = restores_values(writes) ? ". The key had the same value afterwards" : "";
  if (first.call().failed()) remark = ". The script failed later, which undoes no write";
  Finding finding = missed(vigil, first, "watch-misses-write", remark);
  finding.not_ruled_out = not_ruled_out;
  return finding;
}

}  // namespace

Theory sure_missed_abort(const Vigil& vigil) {
  const std::vector<Use> writes =
      vigil.writes(vigil.keys, [&](const Use& use) { return vigil.falls_within(use); });
  if (!writes.empty()) return missed_writes(vigil, writes);
  for (const KeyName& key : vigil.keys) {
    const auto write = vigil.deadline_setter(key, vigil.exec);
    if (!write) continue;
    const auto [earliest_ms, latest_ms] = write->effect->after.deadline->window;
    const double late_ms = static_cast<double>(vigil.exec.call_ns) / 1e6 - static_cast<double>(latest_ms + 1);
    if (late_ms <= 0 || earliest_ms < vigil.watch_of(key).return_ns / 1'000'000) continue;
    Finding finding{"watch-misses-expiry",
                    {},
                    fmt::format("{} committed, but the time to live that the watched key {} had after {} ran "
                                "out after WATCH, at least {} before EXEC was sent.",
                                vigil.subject, vigil.inquiry.words.key(key), vigil.inquiry.name(*write),
                                show_duration(late_ms)),
                    {vigil.exec.index}};
    finding.show(*write);
    return finding;
  }
  return std::nullopt;
}

Theory racing_missed_abort(const Vigil& vigil) {
  const std::vector<Use> writes =
      vigil.writes(vigil.keys, [&](const Use& use) { return vigil.may_fall_within(use); });
  if (writes.empty()) return std::nullopt;
  const Use& write = writes.back();
  const bool races = write.request().overlaps(vigil.exec);
  Finding finding{
      races ? "watch-check-races-exec" : "watch-misses-write",
      {races ? vigil.exec.index : write.origin()},
      fmt::format(
          "{} committed, yet the replies show that {} wrote the watched key {} after WATCH and before the "
          "transaction ran{}.",
          vigil.subject, vigil.inquiry.name(write), vigil.inquiry.words.key(write.key()),
          races ? "; the two were in flight together" : ""),
      {vigil.exec.index}};
  finding.show(write);
  return finding;
}

}  // namespace redlin::explaining
