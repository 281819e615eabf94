#include "checker/redis/plan.h"

#include <algorithm>
#include <future>
#include <limits>

#include "checker/redis/channels/channel_plan.h"
#include "checker/redis/prefetch.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// The aspects of a key's cell. Watches commute with reads and with each other, but not with writes.
namespace aspect {
constexpr std::uint8_t value = 1;
constexpr std::uint8_t watches = 2;
constexpr std::uint8_t touches = 4;
}  // namespace aspect

checker::Access access_to(checker::Cell cell, const KeyAccess& key) {
  if (key.access == KeyAccessKind::overwrite && !key.watched) return checker::Access::overwrite(cell);
  if (key.access >= KeyAccessKind::write) return checker::Access::write(cell);
  checker::Access access{cell, key.access == KeyAccessKind::read ? aspect::value : std::uint8_t{0}, 0};
  if (key.watched) {
    access.observes |= aspect::touches;
    access.changes |= aspect::watches;
  }
  return access;
}

checker::Access access_to(checker::Cell cell, CodeAccess::Kind kind) {
  if (kind == CodeAccess::Kind::load) return {cell, 0, aspect::value};
  return kind == CodeAccess::Kind::change ? checker::Access::write(cell) : checker::Access::read(cell);
}

bool waits_after_last_id(const Command& read) {
  return find_command(read.args())->keys.follows_streams &&
         std::ranges::find(read.args(), "$") != read.args().end();
}

// Before Redis 7.2, a woken read gives from none to this many entries.
bool is_like_fresh_read(const Reply& reply) {
  constexpr std::size_t woken_entries_max = 1000;
  const Array* part = reply.as<Array>();
  if (part != nullptr && part->size() == 1) part = part->front().as<Array>();
  const Array* entries = part != nullptr && part->size() == 2 ? part->back().as<Array>() : nullptr;
  return entries != nullptr && !entries->empty() && entries->size() != woken_entries_max;
}

bool may_show_consumers(const History& history) {
  return std::ranges::any_of(history.operations, [](const Operation& operation) {
    const CommandSpec* spec = find_command(operation.command.args());
    return spec != nullptr && (spec->has(CommandSpec::runs_script) || spec->name.starts_with("XINFO") ||
                               spec->name == "XGROUP CREATECONSUMER");
  });
}

// The group and the consumer of an XREADGROUP. Empty for any other command.
Args reader_of(const Command& command) {
  const std::size_t at = is_word(command[0], "XREADGROUP") ? find_stream_option(command.args(), "GROUP") : 0;
  return at != 0 && at + 2 < command.size() ? command.args().subspan(at + 1, 2) : Args();
}

class Planner {
 public:
  Planner(const History& history, const Folded& folded, ScriptIndex& scripts, Scripts assumption)
      : history_(history), folded_(folded), scripts_(scripts), assumption_(assumption) {}

  void add_steps(std::uint32_t first, std::uint32_t past_last) {
    const auto most = folded_.steps.size() - first;
    plan_.steps.reserve(most);
    plan_.spans.reserve(most);
    plan_.accesses.reserve(2 * most);
    for (auto index = first; index < past_last; ++index) add_step(index);
  }

  // Adds the steps of another planner, which follow its own.
  void append(const Planner& later) {
    std::vector<checker::Cell> cells;
    for (checker::Cell cell = 0; cell < later.cells_.size(); ++cell) {
      const auto key = later.cells_.key(cell);
      cells.push_back(key.database == KeyCells::no_database ? cells_.fresh() : cells_.of(key));
      if (cell < later.uses_.size()) use_of(cells.back()) |= later.uses_[cell];
    }
    for (const auto mover : later.movers_) movers_.push_back(mover + plan_.steps.size());
    for (auto step : later.plan_.surveying) {
      step.id += plan_.steps.size();
      plan_.surveying.push_back(std::move(step));
    }
    for (auto step : later.plan_.steps) {
      step.first_access += plan_.accesses.size();
      plan_.steps.push_back(step);
    }
    for (auto access : later.plan_.accesses) {
      access.cell = cells[access.cell];
      plan_.accesses.push_back(access);
    }
    plan_.spans.insert(plan_.spans.end(), later.plan_.spans.begin(), later.plan_.spans.end());
    plan_.traits |= later.plan_.traits;
    client_count_ = std::max(client_count_, later.client_count_);
  }

  Plan finish() && {
    add_restarts();
    add_waiters();
    plan_channels(history_, folded_, scripts_, plan_);
    uses_.resize(cells_.size());
    spread_deadlines();
    finish_accesses();
    return std::move(plan_);
  }

 private:
  // How the steps use a cell, as bits.
  using CellUse = std::uint8_t;
  enum : CellUse { may_expire = 1, loaded = 2, looked_up = 4, fields_expire = 8, has_unknowns = 16 };

  CellUse& use_of(checker::Cell cell) {
    if (cell >= uses_.size()) uses_.resize(cell + 1);
    return uses_[cell];
  }

  PlannedStep& open(std::uint32_t folded, PlannedStep::Kind kind, checker::Span span, bool eager = false) {
    plan_.spans.push_back(span);
    return plan_.steps.emplace_back(
        PlannedStep{folded, static_cast<std::uint32_t>(plan_.accesses.size()), kind, false, eager});
  }

  // All messages are one more client, and so is each connection's leaving. Their own clients' orders would
  // say too much: a message may come before the reply of the very command that publishes it.
  [[nodiscard]] checker::Span span_of(const FoldedStep& step, const Operation& operation) const {
    const auto clients = static_cast<std::uint32_t>(history_.clients.size());
    if (step.role == FoldedStep::Role::message) return {operation.return_ns, operation.return_ns, clients};
    if (step.role == FoldedStep::Role::leaving)
      return {operation.call_ns, checker::never, clients + 1 + step.detail, true};
    return {operation.call_ns, operation.return_ns, operation.client, operation.lost};
  }

  // A blocking command that was served from its only source does what it would have done if it had been sent
  // just then. But `$` means something else by then, and XREADGROUP has created its consumer earlier.
  bool needs_only_one_step(const Operation& pop) {
    if (!pop.reply || pop.reply->is<Null>() || pop.reply->is<Error>()) return false;
    const CommandSpec& spec = *find_command(pop.command.args());
    const bool has_one_key = key_uses(spec, pop.command.args()).size() == 1;
    if (spec.family != Family::stream) return !spec.has(CommandSpec::names_source) || has_one_key;
    if (!has_one_key || waits_after_last_id(pop.command) || !is_like_fresh_read(*pop.reply)) return false;
    if (!spec.has(CommandSpec::writes)) return true;
    if (!shows_consumers_) shows_consumers_ = may_show_consumers(history_);
    return !*shows_consumers_;
  }

  void add_step(std::uint32_t index) {
    prefetch_after(history_, folded_, index);
    const auto& step = folded_.steps[index];
    const auto& operation = history_.operations[step.operation];
    const checker::Span span = span_of(step, operation);
    client_count_ = std::max(client_count_, span.client + 1);
    if (step.is_of_subscriber()) return static_cast<void>(open(index, PlannedStep::Kind::whole, span, true));
    if (step.role == FoldedStep::Role::wrong || step.role == FoldedStep::Role::unjudgeable) {
      open(index, PlannedStep::Kind::whole, span).everything = step.role == FoldedStep::Role::unjudgeable;
      plan_.traits.writes_unnamed_keys |= step.role == FoldedStep::Role::unjudgeable;
      return;
    }
    const auto* action = step.detail != FoldedStep::none ? &folded_.actions[step.detail] : nullptr;
    const model::StepEnvironment rest{
        .call_ns = span.call, .return_ns = folded_.end_ns, .epoch_ns = history_.header.epoch_ns};
    const auto* observed = observed_reply(operation);
    const auto footprint = action != nullptr ? key_footprint(*action, observed, scripts_, &rest)
                                             : key_footprint(operation.command, observed, scripts_, &rest);
    if (!footprint.may_block || needs_only_one_step(operation)) {
      // The WATCH of an aborted EXEC is best placed early, where it sees the most writes. Any other may need
      // to be placed late.
      const bool eager = action == nullptr || action->kind != model::Action::Kind::watch ||
                         step.role == FoldedStep::Role::aborted_watch;
      return add_accesses(open(index, PlannedStep::Kind::whole, span, eager), footprint);
    }
    add_wait(index, span, footprint);
  }

  void add_wait(std::uint32_t index, checker::Span span, const KeyFootprint& footprint) {
    const auto& operation = history_.operations[folded_.steps[index].operation];
    const auto* observed = observed_reply(operation);
    const bool timed_out = observed != nullptr && observed->is<Null>();
    const bool has_cell = !timed_out || waits_after_last_id(operation.command);
    const auto cell = has_cell ? cells_.fresh() : 0;
    const auto add = [&](PlannedStep::Kind kind, checker::Span own) {
      auto& planned = open(index, kind, own, timed_out);
      planned.has_wait_cell = has_cell;
      if (has_cell) plan_.accesses.push_back(checker::Access::write(cell));
      add_accesses(planned, footprint);
    };
    checker::Span start = span;
    checker::Span end = span;
    if (timed_out) end.call = wait_of(operation).lasted_until_ns;
    // Or `$` could always be read so late that no entry comes after it.
    if (timed_out && has_cell) start.end = wait_of(operation).arrived_by_ns;
    add(PlannedStep::Kind::attempt, start);
    add(timed_out ? PlannedStep::Kind::time_out : PlannedStep::Kind::wake, end);
  }

  void add_accesses(PlannedStep& step, const KeyFootprint& footprint) {
    const bool unbounded = footprint.unproven_script && assumption_ == Scripts::reach_everything;
    auto& traits = plan_.traits;
    traits.has_unproven_script |= footprint.unproven_script;
    step.everything = unbounded || footprint.every_key != KeyAccessKind::none;
    traits.lists_keys |= step.everything || footprint.unproven_script;
    if (unbounded || footprint.every_key >= KeyAccessKind::write) step.eager = false;
    traits.has_deadlines |= footprint.gives_deadline || footprint.unproven_script;
    traits.moves_any_deadline |= footprint.may_move_deadline && step.everything;
    if (footprint.may_move_deadline)
      movers_.push_back(static_cast<checker::OperationId>(plan_.steps.size() - 1));
    traits.writes_unnamed_keys |= footprint.swaps_databases || (footprint.unproven_script && step.everything);
    step.is_surveying = footprint.every_key != KeyAccessKind::none;
    if (step.is_surveying) {
      plan_.surveying.push_back({static_cast<checker::OperationId>(plan_.steps.size() - 1), footprint.surveys,
                                 footprint.beyond_surveys || footprint.unproven_script});
    }

    for (const auto& key : footprint.keys) {
      const auto cell = cells_.of(key.key);
      plan_.accesses.push_back(access_to(cell, key));
      if ((footprint.may_set_deadline || footprint.may_leave_unknowns) && key.access >= KeyAccessKind::write)
        use_of(cell) |= may_expire;
      if (footprint.may_leave_unknowns && key.access >= KeyAccessKind::write) use_of(cell) |= has_unknowns;
      if (footprint.may_expire_fields && key.access >= KeyAccessKind::write) use_of(cell) |= fields_expire;
    }
    for (const auto& code : footprint.code) {
      traits.looks_up_scripts |= code.kind != CodeAccess::Kind::load;
      const auto cell = cells_.of(code.key);
      use_of(cell) |= code.kind == CodeAccess::Kind::load ? loaded : looked_up;
      const auto own = std::span(plan_.accesses).subspan(step.first_access);
      if (const auto same = std::ranges::find(own, cell, &checker::Access::cell); same != own.end()) {
        *same = checker::Access::write(cell);
      } else {
        plan_.accesses.push_back(access_to(cell, code.kind));
      }
    }
  }

  // The server is one more client.
  void add_restarts() {
    std::vector<const Event*> restarts;
    for (const auto& event : history_.events) {
      if (event.kind == Event::Kind::restart) restarts.push_back(&event);
    }
    std::ranges::sort(restarts, {}, &Event::time_ns);
    auto since = std::numeric_limits<std::int64_t>::min();
    for (const auto* restart : restarts) {
      const auto end = std::max(restart->time_ns, restart->end_ns);
      if (history_.header.durability == Durability::snapshot) {
        plan_.traits.writes_unnamed_keys = true;
        open(0, PlannedStep::Kind::snapshot, {since, end, client_count_, false}).everything = true;
      }
      open(0, PlannedStep::Kind::restart, {restart->time_ns, end, client_count_, false}).everything = true;
      plan_.traits.lists_keys = true;
      since = restart->time_ns;
    }
  }

  void add_waiters() {
    model::Action buffer;
    for (checker::OperationId id = 0; id < plan_.steps.size(); ++id) {
      const PlannedStep& step = plan_.steps[id];
      if (!step.ends_wait()) continue;
      const FoldedStep& folded = folded_.steps[step.folded];
      const Operation& pop = history_.operations[folded.operation];
      const CommandSpec& spec = *find_command(pop.command.args());
      const Args reader = reader_of(pop.command);
      // An XREAD takes nothing from others.
      if (spec.family == Family::stream && reader.empty()) continue;
      for (const KeyUse use : key_uses(spec, pop.command.args())) {
        const std::string_view key = pop.command[use.position];
        if (!reader.empty())
          plan_.group_waits.add(key, reader[0], {reader[1], pop.call_ns, plan_.spans[id].end});
        // BLMOVE waits only for the first of its two keys.
        const bool is_awaited = spec.has(CommandSpec::names_source) || !reader.empty() || use.position == 1;
        if (step.kind != PlannedStep::Kind::time_out || !is_awaited) continue;
        plan_.waiters.add(cells_.of({folded_.action(folded, history_, buffer).database, key}), spec.family,
                          reader.empty() ? "" : reader[0], wait_of(pop));
      }
    }
    plan_.waiters.finish();
    plan_.group_waits.finish();
  }

  void spread_deadlines() {
    const bool has_free_script = plan_.traits.has_unproven_script && assumption_ == Scripts::reach_everything;
    some_may_expire_ = spread_by_movers(may_expire) || has_free_script;
    all_may_expire_ = has_free_script || (plan_.traits.moves_any_deadline && some_may_expire_);
    const bool all_fields =
        (spread_by_movers(fields_expire) && plan_.traits.moves_any_deadline) || has_free_script;
    for (const CellUse use : uses_)
      plan_.fields_may_expire.push_back(all_fields || (use & fields_expire) != 0);
  }

  // Gives this use to each cell that a deadline can move to from one that has it. False if none has it.
  bool spread_by_movers(CellUse use) {
    std::vector<checker::Cell> reached;
    for (checker::Cell cell = 0; cell < uses_.size(); ++cell) {
      if ((uses_[cell] & use) != 0) reached.push_back(cell);
    }
    if (reached.empty() || movers_.empty()) return !reached.empty();

    std::vector<std::vector<checker::OperationId>> movers_of(uses_.size());
    for (const auto mover : movers_) {
      for (const auto& access : plan_.footprint(mover).accesses) movers_of[access.cell].push_back(mover);
    }
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const auto mover : movers_of[reached[i]]) {
        for (const auto& access : plan_.footprint(mover).accesses) {
          if (plan_.subscribers.has(access.cell)) continue;
          if ((uses_[access.cell] & use) == 0) reached.push_back(access.cell);
          uses_[access.cell] |= use;
        }
      }
    }
    return true;
  }

  // Drops the accesses to scripts that nobody looks up. Turns each read of a key that may expire into a
  // write, since finding the key dead removes it. A stream with unknowns counts as such a key.
  void finish_accesses() {
    for (const auto& use : uses_) plan_.unseen.push_back((use & (loaded | looked_up)) == loaded);
    std::uint32_t kept = 0;
    for (checker::OperationId id = 0; id < plan_.steps.size(); ++id) {
      auto& step = plan_.steps[id];
      const auto accesses = plan_.footprint(id).accesses;
      step.first_access = kept;
      if (step.everything && some_may_expire_) step.eager = false;
      for (auto access : accesses) {
        if (plan_.unseen[access.cell]) continue;
        const bool may_be_dead = (uses_[access.cell] & may_expire) != 0 ||
                                 (all_may_expire_ && cells_.key(access.cell).database >= 0);
        // A read of a stream that was trimmed approximately rules out the least if it goes first.
        if ((uses_[access.cell] & has_unknowns) != 0 && access.changes == 0 && step.eager)
          plan_.spans[id].is_best_early = !plan_.spans[id].lost;
        if (may_be_dead && !access.overwrites) access = checker::Access::write(access.cell);
        if ((access.changes & aspect::value) != 0) step.eager = false;
        plan_.accesses[kept++] = access;
      }
    }
    plan_.accesses.resize(kept);
  }

  const History& history_;
  const Folded& folded_;
  ScriptIndex& scripts_;
  Scripts assumption_;
  Plan plan_;
  KeyCells& cells_ = plan_.cells;
  std::uint32_t client_count_ = 0;
  std::vector<CellUse> uses_;
  std::vector<checker::OperationId> movers_;
  std::optional<bool> shows_consumers_;
  bool some_may_expire_ = false;
  bool all_may_expire_ = false;
};

}  // namespace

Plan make_plan(const History& history, const Folded& folded, ScriptIndex& scripts, Scripts assumption) {
  // Planning each half on a thread of its own saves a few percent of an easy check.
  constexpr std::uint32_t two_threads_from = 8000;
  const auto size = static_cast<std::uint32_t>(folded.steps.size());
  Planner planner(history, folded, scripts, assumption);
  if (size >= two_threads_from) {
    Planner later(history, folded, scripts, assumption);
    auto done = std::async(std::launch::async, [&] { later.add_steps(size / 2, size); });
    planner.add_steps(0, size / 2);
    done.get();
    planner.append(later);
  } else {
    planner.add_steps(0, size);
  }
  return std::move(planner).finish();
}

}  // namespace redlin
