// An EXEC that committed against its watch, or that aborted without cause.
#include <fmt/format.h>

#include "checker/explain/inquiry.h"
#include "protocol/text.h"

namespace redlin::explaining {
namespace {

using Part = Outline::Part;

// A guarded transaction, and what went on while it watched.
class Vigil {
 public:
  Vigil(const Inquiry& inquiry, const Request& exec, std::span<const Step> steps)
      : outline_(inquiry.outline),
        words_(inquiry.words),
        exec_(exec),
        steps_(steps),
        keys_(outline_.watched_keys(exec)),
        subject_(words_.operation(exec.index)) {}

  // Gives nothing unless real time alone shows that it had to abort.
  [[nodiscard]] Theory sure_missed_abort() const {
    std::optional<Use> first;
    bool restored = true;
    for (const KeyName& key : keys_) {
      const auto write = find_use(key, [&](const Use& use) {
        return use.effect->touched && watch_of(key).precedes(use.request()) && use.request().precedes(exec_);
      });
      if (!write) continue;
      restored = restored && is_as_watched(key, write->effect->before);
      if (!first || write->step < first->step) first = write;
    }
    return first ? missed_write(*first, restored) : missed_expiry();
  }

  // `steps` are the ones that have to run before it.
  [[nodiscard]] Finding racing_missed_abort() const {
    std::optional<Use> write;
    for (const KeyName& key : keys_) {
      const auto use =
          find_use(key, [&](const Use& each) { return each.effect->touched && may_fall_within(each); }, true);
      if (use && (!write || use->step > write->step)) write = use;
    }
    if (!write) {
      return {"watch-misses-expiry",
              {},
              subject_ + " committed, though the replies show that a watched key was gone by then.",
              {exec_.index},
              true,
              true};
    }
    const bool races = write->request().overlaps(exec_);
    return {
        races ? "watch-check-races-exec" : "watch-misses-write",
        {races ? exec_.index : write->origin()},
        fmt::format(
            "{} committed, yet the replies show that {} wrote the watched key {} after WATCH and before the "
            "transaction ran{}.",
            subject_, name(*write), words_.key(write->effect->key),
            races ? "; the two were in flight together" : ""),
        {exec_.index, write->request().index, write->origin()},
        false,
        true};
  }

  [[nodiscard]] Finding needless_abort() const {
    const auto refused_write = [](const Use& use) {
      return use.call().has(CommandSpec::writes) && !use.call().has(CommandSpec::runs_script) &&
             (use.call().has(CommandSpec::whole_database) || use.call().names(use.effect->key, true));
    };
    const auto read_by_writer = [](const Use& use) {
      return use.call().may_write() || use.call().has(CommandSpec::runs_script);
    };
    if (auto finding = abandoned_queue()) return *finding;
    if (auto finding = stale_key()) return *finding;
    if (auto finding = harmless("watch-aborts-on-noop", "left it as it was", refused_write)) return *finding;
    if (auto finding = harmless("watch-aborts-on-read", "did not write it", read_by_writer)) return *finding;
    if (auto finding = ended_watch()) return *finding;
    if (auto finding = other_database()) return *finding;
    if (auto finding = harmless("watch-aborts-on-read", "only read it", [](const Use&) { return true; }))
      return *finding;
    return {
        "needless-abort",
        {},
        subject_ + (keys_.empty() ? " aborted, though its client was watching no key."
                                  : " aborted, though no watched key was written, or expired, since WATCH."),
        {exec_.index}};
  }

 private:
  struct Use {
    const Step* step = nullptr;
    const Effect* effect = nullptr;
    [[nodiscard]] const Request& request() const { return step->request; }
    [[nodiscard]] const Call& call() const { return request().calls[effect->call]; }
    [[nodiscard]] OperationIndex origin() const { return call().origin; }
  };

  // The first use of the key by another request that `is_wanted`, or the last.
  [[nodiscard]] std::optional<Use> find_use(const KeyName& key,
                                            const std::function<bool(const Use&)>& is_wanted,
                                            bool last = false) const {
    std::optional<Use> found;
    for (const Step& step : steps_) {
      for (const Effect& effect : step.effects) {
        if (effect.key != key || step.request.index == exec_.index || !is_wanted({&step, &effect})) continue;
        found = {&step, &effect};
        if (!last) return found;
      }
    }
    return found;
  }

  [[nodiscard]] Request watch_of(const KeyName& key) const {
    const auto watch = std::ranges::find_if(exec_.watches, [&](OperationIndex index) {
      return std::ranges::count(outline_[index].command.args().subspan(1), key.name) > 0;
    });
    return outline_.request(*watch);
  }

  [[nodiscard]] bool may_fall_within(const Use& use) const {
    return !use.request().precedes(watch_of(use.effect->key)) && !exec_.precedes(use.request());
  }

  [[nodiscard]] std::string name(const Use& use) const {
    return words_.call(use.request(), use.effect->call);
  }

  [[nodiscard]] bool is_as_watched(const KeyName& key, const model::Slot& watched) const {
    const auto last = find_use(key, [&](const Use& use) { return use.request().precedes(exec_); }, true);
    return last->effect->after.value == watched.value && last->effect->after.deadline == watched.deadline;
  }

  // The last operation, from a key's WATCH to a write's return, that is `is_wanted`.
  template <class Predicate>
  [[nodiscard]] std::optional<OperationIndex> find_between(const Use& write, std::int64_t until_ns,
                                                           Predicate is_wanted) const {
    const Request watch = watch_of(write.effect->key);
    for (auto index = static_cast<OperationIndex>(outline_.history().operations.size()); index-- > 0;) {
      const Operation& operation = outline_[index];
      const bool between = operation.client == exec_.client
                               ? watch.index < index && index < exec_.index
                               : operation.return_ns >= watch.call_ns && operation.call_ns <= until_ns;
      if (between && is_wanted(index)) return index;
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding missed_write(const Use& write, bool restored) const {
    const KeyName& key = write.effect->key;
    const bool flush = write.call().has(CommandSpec::whole_database);
    const bool undeclared = write.call().has(CommandSpec::runs_script) && !write.call().names(key);
    const bool removed = !write.effect->after.value;
    Finding finding{flush ? "watch-misses-flush" : "watch-misses-write",
                    {write.origin()},
                    fmt::format("{} committed, but {} {} the watched key {}{} after WATCH and before EXEC",
                                subject_, name(write), removed ? "removed" : "wrote", words_.key(key),
                                undeclared ? ", which it did not declare," : ""),
                    {exec_.index, write.request().index, write.origin()}};
    const auto stray = find_between(write, exec_.call_ns, [&](OperationIndex index) {
      return outline_[index].client == exec_.client && outline_.part(index) == Part::stray;
    });
    const auto foreign_end = find_between(write, exec_.call_ns, [&](OperationIndex index) {
      const bool ends = outline_.part(index) == Part::ending || outline_.part(index) == Part::unwatch;
      return ends && outline_[index].client != exec_.client &&
             (index != write.request().index || !write.request().watches.empty());
    });
    if (stray) {
      finding.kind = "watch-dropped-early";
      finding.commands = {*stray};
      finding.sentence += fmt::format("; {} was refused, so the watch still stood", words_.brief(*stray));
      finding.evidence.push_back(*stray);
    } else if (foreign_end && !flush && !undeclared) {
      finding.kind = "shared-connection";
      finding.commands = {*foreign_end};
      finding.sentence +=
          fmt::format("; {} ends only that client's own watches", words_.operation(*foreign_end));
      finding.evidence.push_back(*foreign_end);
    } else if (restored && !flush && !undeclared) {
      const auto last = find_use(
          key, [&](const Use& use) { return use.effect->touched && use.request().precedes(exec_); }, true);
      finding.kind = "watch-compares-values";
      finding.commands.clear();
      finding.sentence += last->effect == write.effect
                              ? ", though with the value that it already had"
                              : fmt::format(", and {} then restored its value", name(*last));
      finding.evidence.insert(finding.evidence.end(), {last->request().index, last->origin()});
    }
    finding.sentence += ".";
    add_earlier_write(finding, key, write.step);
    return finding;
  }

  void add_earlier_write(Finding& finding, const KeyName& key, const Step* before) const {
    const auto earlier =
        find_use(key, [&](const Use& use) { return use.effect->touched && use.step < before; }, true);
    if (earlier)
      finding.evidence.insert(finding.evidence.end(), {earlier->request().index, earlier->origin()});
  }

  // The write that left the key with a deadline, if it is the last before `limit`.
  [[nodiscard]] std::optional<Use> deadline_setter(const KeyName& key, const Request& limit) const {
    const auto write = find_use(
        key, [&](const Use& use) { return use.effect->touched && !limit.precedes(use.request()); }, true);
    return write && write->effect->after.deadline ? write : std::nullopt;
  }

  [[nodiscard]] Theory missed_expiry() const {
    for (const KeyName& key : keys_) {
      const auto write = deadline_setter(key, exec_);
      if (!write) continue;
      const auto [earliest_ms, latest_ms] = write->effect->after.deadline->window;
      const double late_ms = static_cast<double>(exec_.call_ns) / 1e6 - static_cast<double>(latest_ms + 1);
      if (late_ms <= 0 || earliest_ms < watch_of(key).return_ns / 1'000'000) continue;
      return Finding{
          "watch-misses-expiry",
          {},
          fmt::format("{} committed, but the time to live that the watched key {} had after {} ran out after "
                      "WATCH, at least {} before EXEC was sent.",
                      subject_, words_.key(key), name(*write), show_duration(late_ms)),
          {exec_.index, write->request().index, write->origin()}};
    }
    return std::nullopt;
  }

  [[nodiscard]] Theory abandoned_queue() const {
    for (const Step& step : steps_) {
      if (step.request.fate != Request::Fate::unfinished || exec_.precedes(step.request)) continue;
      for (const Call& call : step.request.calls) {
        if (std::ranges::none_of(keys_, [&](const KeyName& key) { return call.names(key, true); })) continue;
        return Finding{"half-applied-exec",
                       {*step.request.multi},
                       fmt::format("{} aborted, as if {} had written a watched key; but that was only "
                                   "queued, and its client never sent EXEC.",
                                   subject_, words_.operation(call.origin)),
                       {exec_.index, step.request.index, call.origin}};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Theory stale_key() const {
    for (const KeyName& key : keys_) {
      const auto write = deadline_setter(key, watch_of(key));
      if (!write || write->effect->after.deadline->window.earliest_ms > watch_of(key).return_ns / 1'000'000)
        continue;
      return Finding{
          "watch-aborts-on-stale-key",
          {},
          fmt::format(
              "{} aborted, but the watched key {} had already expired before WATCH, by the time to live "
              "that it had after {}.",
              subject_, words_.key(key), name(*write)),
          {exec_.index, write->request().index, write->origin()}};
    }
    return std::nullopt;
  }

  // Blames a command that used a watched key without writing it.
  [[nodiscard]] Theory harmless(std::string_view kind, std::string_view deed,
                                const std::function<bool(const Use&)>& is_suspect) const {
    for (const Step& step : steps_) {
      if (step.request.index == exec_.index || exec_.precedes(step.request)) continue;
      for (std::size_t call = 0; call < step.request.calls.size(); ++call) {
        for (const KeyName& key : keys_) {
          // A refusal or a flush may never have looked at the key, and so has no effect on record.
          const Effect effect{.key = key, .call = call};
          const Use use{&step, &effect};
          const bool concerns = use.call().names(key) ||
                                (use.call().has(CommandSpec::whole_database) && use.call().may_write()) ||
                                std::ranges::any_of(step.effects, [&](const Effect& each) {
                                  return each.call == call && each.key == key;
                                });
          if (!concerns || !may_fall_within(use) || !is_suspect(use) || step.touch_of(keys_) != nullptr)
            continue;
          Finding finding{
              kind,
              {use.origin()},
              fmt::format("{} aborted, but nothing wrote the watched key {} since WATCH: {} {}.", subject_,
                          words_.key(key), name(use), step.request.ran() ? deed : "never ran"),
              {exec_.index, step.request.index, use.origin()}};
          add_earlier_write(finding, key, &step);
          return finding;
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Theory ended_watch() const {
    std::optional<OperationIndex> ending;
    for (auto at = outline_.previous(exec_.index); at; at = outline_.previous(*at)) {
      const Part part = outline_.part(*at);
      if (part == Part::ending || part == Part::unwatch || (part == Part::stray && !ending)) ending = at;
      if (part != Part::watch || !ending || std::ranges::count(exec_.watches, *at) > 0) continue;
      const Request watch = outline_.request(*at);
      for (const std::string_view key_name : outline_[*at].command.args().subspan(1)) {
        const KeyName key{outline_.database(*at), std::string(key_name)};
        const auto write = find_use(
            key,
            [&](const Use& use) {
              return use.effect->touched && !use.request().precedes(watch) && !exec_.precedes(use.request());
            },
            true);
        if (!write) continue;
        return Finding{
            "watch-outlives-transaction",
            {*ending},
            fmt::format(
                "{} aborted, as if for the write to {} by {}; but {} had ended the watch of that key.",
                subject_, words_.key(key), name(*write), words_.brief(*ending)),
            {exec_.index, *at, *ending, write->request().index, write->origin()}};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Theory other_database() const {
    for (const KeyName& key : keys_) {
      for (int database = 0; database < model::database_count; ++database) {
        const auto write = find_use({database, key.name}, [&](const Use& use) {
          return use.effect->touched && !use.request().precedes(watch_of(key)) &&
                 !exec_.precedes(use.request());
        });
        if (!write || database == key.database) continue;
        return Finding{
            "wrong-database",
            {exec_.watches.front()},
            fmt::format(
                "{} aborted, but it watched {} in database {}, and {} wrote that name in database {}.",
                subject_, words_.key({0, key.name}), key.database, name(*write), database),
            {exec_.index, write->request().index, write->origin()}};
      }
    }
    return std::nullopt;
  }

  const Outline& outline_;
  const Words& words_;
  const Request& exec_;
  std::span<const Step> steps_;
  KeyNames keys_;
  std::string subject_;
};

}  // namespace

Theory blame_own_watch(Inquiry& inquiry) {
  const Request& exec = inquiry.culprit;
  if (exec.fate == Request::Fate::aborted) return Vigil(inquiry, exec, inquiry.steps).needless_abort();
  const bool may_commit = std::ranges::any_of(inquiry.failed.allowed, &Reply::is<Array>);
  if (!exec.ran() || exec.watches.empty() || may_commit) return std::nullopt;
  return Vigil(inquiry, exec, inquiry.past()).sure_missed_abort();
}

Theory blame_any_watch(Inquiry& inquiry) {
  Stage& stage = inquiry.stage();
  Steps steps;
  const auto found = inquiry.find_suspect(
      [](const Request& request) {
        return request.fate == Request::Fate::aborted || (request.ran() && !request.watches.empty());
      },
      [&](Cast& cast, std::size_t position) {
        cast[position].watches.clear();
        if (!cast[position].ran()) forget_replies(cast[position]);
        const Rehearsal rehearsal = stage.rehearse(cast);
        if (stage.excuses(rehearsal)) steps = stage.trace(cast, rehearsal);
        return stage.excuses(rehearsal);
      });
  if (!found) return std::nullopt;
  const Request& exec = stage.cast()[*found];
  const auto own = std::ranges::find(steps, exec.index, [](const Step& step) { return step.request.index; });
  const Vigil vigil(inquiry, exec, {steps.begin(), own});
  Finding finding =
      exec.ran() ? vigil.sure_missed_abort().value_or(vigil.racing_missed_abort()) : vigil.needless_abort();
  finding.needs_observers = true;
  return finding;
}

}  // namespace redlin::explaining
