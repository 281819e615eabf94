// An EXEC that aborted without cause.
#include <fmt/core.h>

#include "checker/explain/theories/vigil.h"
#include "model/action.h"

namespace redlin::explaining {
namespace {

// How a command dealt with a watched key that it left as it was. The likeliest cause of an abort comes first.
enum class Contact : std::uint8_t { idle_write, source, never_ran, abandoned, read };

struct Bystander {
  Contact contact = Contact::read;
  const Step* step = nullptr;
  Effect effect;  // A refusal or a flush may never have looked at the key, and so has none on record.
  [[nodiscard]] Use use() const { return {step, &effect}; }
};

std::optional<Contact> contact_of(const Step& step, std::size_t at, const KeyName& key) {
  const Call& call = step.request.calls[at];
  const bool script = call.has(CommandSpec::runs_script);
  const bool aims_at_it =
      call.may_write() && (call.has(CommandSpec::whole_database) || call.names(key, true));
  if (!step.request.ran()) {
    if (!aims_at_it) return std::nullopt;
    return step.request.fate == Request::Fate::unfinished ? Contact::abandoned : Contact::never_ran;
  }
  if (aims_at_it && !script) return Contact::idle_write;
  const auto is_on_key = [&](const Effect& each) { return each.call == at && each.key == key; };
  if (!call.names(key) && std::ranges::none_of(step.effects, is_on_key)) return std::nullopt;
  return script || call.may_write() ? Contact::source : Contact::read;
}

std::vector<Bystander> bystanders_of(const Vigil& vigil) {
  std::vector<Bystander> found;
  for (const Step& step : vigil.steps) {
    if (step.request.index == vigil.exec.index || step.write_to(vigil.keys)) continue;
    for (std::size_t call = 0; call < step.request.calls.size(); ++call) {
      for (const KeyName& key : vigil.keys) {
        const auto contact = contact_of(step, call, key);
        if (!contact) continue;
        Bystander bystander{*contact, &step, {.key = key, .call = call}};
        // A server may run an abandoned queue at any time.
        const bool timely = contact == Contact::abandoned ? !vigil.exec.precedes(step.request)
                                                          : vigil.may_fall_within(bystander.use());
        if (timely) found.push_back(std::move(bystander));
      }
    }
  }
  std::ranges::stable_sort(found, {}, &Bystander::contact);
  return found;
}

bool is_also_source(const Use& use) {
  return std::ranges::any_of(use.call().keys(), [&](const KeyUse& each) {
    return !each.may_write && use.call().command[each.position] == use.key().name;
  });
}

Finding blame_bystander(const Vigil& vigil, std::span<const Bystander> bystanders) {
  const Use use = bystanders.front().use();
  const std::string name = vigil.inquiry.name(use);
  const auto blame = [&](std::string_view kind, std::string_view deed) {
    return vigil.finding_on(
        kind, use,
        fmt::format("{} aborted, but nothing wrote the watched key {} since WATCH: {} {}.{}", vigil.subject,
                    vigil.inquiry.words.key(use.key()), name, deed,
                    bystanders.size() == 1 ? "" : " It is not the only command that may be to blame."));
  };
  Finding finding;
  switch (bystanders.front().contact) {
    case Contact::abandoned:
      finding = vigil.finding_on("half-applied-exec", use, "");
      finding.sentence = fmt::format(
          "{} aborted, as if {} had written a watched key; but that was only queued, "
          "and its client never sent EXEC.",
          vigil.subject, vigil.inquiry.words.operation(use.origin()));
      finding.commands = {*use.request().multi};
      break;
    case Contact::idle_write:
      finding = blame("watch-aborts-on-noop", use.call().failed() ? "failed" : "left it as it was");
      if (is_also_source(use)) finding.not_ruled_out = {"watch-aborts-on-read"};
      break;
    case Contact::source:
      finding = blame("watch-aborts-on-read", "did not write it");
      break;
    case Contact::never_ran:
      finding = blame("watch-aborts-on-noop", "never ran");
      finding.commands = {use.request().index};
      break;
    case Contact::read:
      finding = blame("watch-aborts-on-read", "only read it");
      break;
  }
  return finding;
}

Theory stale_key(const Vigil& vigil) {
  for (const KeyName& key : vigil.keys) {
    const Request watch = vigil.watch_of(key);
    const auto write = vigil.deadline_setter(key, watch);
    if (!write || write->effect->after.deadline->window.earliest_ms > watch.return_ns / 1'000'000) continue;
    Finding finding{
        "watch-aborts-on-stale-key",
        {},
        fmt::format("{} aborted, but the watched key {} had already expired before WATCH, by the time to "
                    "live that it had after {}.",
                    vigil.subject, vigil.inquiry.words.key(key), vigil.inquiry.name(*write)),
        {vigil.exec.index}};
    finding.show(*write);
    return finding;
  }
  return std::nullopt;
}

Theory ended_watch(const Vigil& vigil) {
  using enum Outline::Part;
  const Outline& outline = vigil.inquiry.outline;
  std::optional<OperationIndex> end;
  bool passed_watch = false;
  for (auto at = outline.previous(vigil.exec.index); at; at = outline.previous(*at)) {
    const Outline::Part part = outline.part(*at);
    if (part == ending || part == unwatch || (part == stray && !end)) {
      // Some watch of long ago is always followed by some write, so only a run of like endings counts.
      const bool alike =
          end && outline[*at].command == outline[*end].command && !is_word(outline[*at].command[0], "EXEC");
      if (passed_watch && !alike) break;
      end = at;
    }
    if (part != watch || !end || std::ranges::count(vigil.exec.watches, *at) > 0) continue;
    passed_watch = true;
    const Request old_watch = outline.request(*at);
    const std::vector<Use> writes = vigil.writes(old_watch.keys(), [&](const Use& use) {
      return !use.request().precedes(old_watch) && !vigil.exec.precedes(use.request());
    });
    if (writes.empty()) continue;
    Finding finding{
        "watch-outlives-transaction",
        {*end},
        fmt::format("{} aborted, as if for the write to {} by {}; but {} had ended the watch of that key.",
                    vigil.subject, vigil.inquiry.words.key(writes.back().key()),
                    vigil.inquiry.name(writes.back()), vigil.inquiry.words.brief(*end)),
        {vigil.exec.index, *at, *end}};
    finding.show(writes.back());
    return finding;
  }
  return std::nullopt;
}

Theory other_database(const Vigil& vigil) {
  KeyNames namesakes;
  for (const KeyName& key : vigil.keys) {
    for (int database = 0; database < model::database_count; ++database) {
      if (!std::ranges::binary_search(vigil.keys, KeyName{database, key.name}))
        namesakes.push_back({database, key.name});
    }
  }
  const std::vector<Use> writes =
      vigil.writes(namesakes, [&](const Use& use) { return vigil.may_fall_within(use); });
  if (writes.empty()) return std::nullopt;
  const Use& write = writes.front();
  const OperationIndex watch = vigil.watch_of(write.key()).index;
  Finding finding{
      "wrong-database",
      {watch},
      fmt::format("{} aborted, but it watched {} in database {}, and {} wrote that name in database {}.",
                  vigil.subject, vigil.inquiry.words.key({0, write.key().name}),
                  vigil.inquiry.outline.database(watch), vigil.inquiry.name(write), write.key().database),
      {vigil.exec.index}};
  finding.show(write);
  return finding;
}

// The first two requests that may have run between WATCH and EXEC, whatever their keys.
std::vector<OperationIndex> requests_between(const Vigil& vigil) {
  if (vigil.exec.watches.empty()) return {};
  const Outline& outline = vigil.inquiry.outline;
  const Request watch = outline.request(vigil.exec.watches.front());
  std::vector<OperationIndex> between;
  for (OperationIndex index = 0; index < outline.size() && between.size() < 2; ++index) {
    if (index == vigil.exec.index || !outline.ends_request(index)) continue;
    const Request other{index, outline[index].client, outline[index].call_ns, outline[index].return_ns};
    if (!other.precedes(watch) && !vigil.exec.precedes(other)) between.push_back(index);
  }
  return between;
}

// With nothing on the watched keys, a command that has no bearing on them may be to blame.
Finding causeless_abort(const Vigil& vigil) {
  Finding finding{"needless-abort", {}, vigil.subject, {vigil.exec.index}};
  if (vigil.keys.empty()) {
    finding.sentence += " aborted, though its client was watching no key.";
    return finding;
  }
  finding.sentence += " aborted, though no watched key was written, or expired, since WATCH.";
  const std::vector<OperationIndex> between = requests_between(vigil);
  if (between.size() != 1) return finding;
  finding.commands = between;
  finding.evidence.push_back(between.front());
  finding.sentence +=
      fmt::format(" The only command in between is {}.", vigil.inquiry.words.operation(between.front()));
  return finding;
}

Finding likeliest_cause(const Vigil& vigil) {
  const std::vector<Bystander> bystanders = bystanders_of(vigil);
  const auto has = [&](Contact least) { return !bystanders.empty() && bystanders.front().contact <= least; };
  const Theory stale = stale_key(vigil);
  if (has(Contact::abandoned)) {
    Finding finding = blame_bystander(vigil, bystanders);
    if (stale) finding.not_ruled_out.push_back(stale->kind);
    return finding;
  }
  if (stale) return *stale;
  if (auto finding = ended_watch(vigil)) return *finding;
  if (auto finding = other_database(vigil)) return *finding;
  if (has(Contact::read)) return blame_bystander(vigil, bystanders);
  return causeless_abort(vigil);
}

}  // namespace

Finding needless_abort(const Vigil& vigil) {
  Finding finding = likeliest_cause(vigil);
  // A server may abort every watcher for one command, as Kvrocks 2.14 does for SCRIPT LOAD.
  const auto is_unblamed = [&](OperationIndex index) {
    return std::ranges::count(finding.evidence, index) == 0;
  };
  if (finding.kind != "needless-abort" && std::ranges::any_of(requests_between(vigil), is_unblamed))
    finding.not_ruled_out.emplace_back("needless-abort");
  const std::vector<Use> near =
      vigil.writes(vigil.keys, [&](const Use& use) { return vigil.may_fall_within(use); });
  if (near.empty()) return finding;
  finding.sentence +=
      fmt::format(" The other replies put {} before WATCH or after EXEC.", vigil.inquiry.name(near.front()));
  finding.show(near.front());
  finding.needs_observers = true;
  return finding;
}

}  // namespace redlin::explaining
