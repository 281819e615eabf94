#include "checker/redis/channels/channel_plan.h"

#include <algorithm>
#include <map>

namespace redlin {
namespace {

using model::TopicKind;

// A connection that closed while subscribed may be counted at any later time, so it joins the footprint of
// every later PUBLISH. Once this many have closed, a count is only held to its lower bound.
constexpr std::size_t closed_subscribers_max = 64;

std::int64_t counts_exact_until(const History& history, const Folded& folded) {
  if (!history.header.no_other_subscribers) return TimeRange::always;
  std::vector<std::int64_t> closed_ns;
  for (const RecordedSubscriber& subscriber : folded.subscribers) {
    if (subscriber.may_stay_subscribed) closed_ns.push_back(subscriber.last_heard_ns);
  }
  std::ranges::sort(closed_ns);
  return closed_ns.size() > closed_subscribers_max ? closed_ns[closed_subscribers_max] : checker::never;
}

// Finds the subscribers that may have a topic at some time.
class SubscriberIndex {
 public:
  SubscriberIndex(const Folded& folded, const SubscriberCells& cells) {
    for (checker::Cell cell = cells.first; const RecordedSubscriber& subscriber : folded.subscribers) {
      std::optional<TimeRange> whole;
      for (SubscriptionSpan span : subscriber.spans) {
        if (span.time.to_ns == checker::never)
          span.time.to_ns = std::max(subscriber.last_heard_ns, cells.counts_exact_until_ns);
        whole = whole.value_or(span.time).joined(span.time);
        if (span.kind == TopicKind::pattern) {
          pattern_spans_.add(patterns_.size(), span.time);
          patterns_.emplace_back(span.name, cell);
        } else {
          by_channel_[{span.kind, span.name}].add(cell, span.time);
        }
      }
      if (whole) all_.add(cell, *whole);
      ++cell;
    }
    for (auto& [channel, spans] : by_channel_) spans.finish();
    pattern_spans_.finish();
    all_.finish();
  }

  void find_all(TimeRange time, std::vector<checker::Cell>& cells) const { all_.find(time, cells); }

  void find_receivers(const model::ChannelMessage& published, TimeRange time,
                      std::vector<checker::Cell>& cells) const {
    if (const auto found = by_channel_.find({published.kind, published.channel}); found != by_channel_.end())
      found->second.find(time, cells);
    if (published.kind == TopicKind::shard) return;
    std::vector<std::uint32_t> open;
    pattern_spans_.find(time, open);
    for (const std::uint32_t index : open) {
      if (model::matches_channel(patterns_[index].first, published.channel))
        cells.push_back(patterns_[index].second);
    }
  }

 private:
  std::map<std::pair<TopicKind, std::string_view>, CellRanges> by_channel_;
  std::vector<std::pair<std::string_view, checker::Cell>> patterns_;
  CellRanges pattern_spans_;  // Of indexes into patterns_.
  CellRanges all_;
};

class ChannelPlanner {
 public:
  ChannelPlanner(const History& history, const Folded& folded, ScriptIndex& scripts, Plan& plan)
      : history_(history),
        folded_(folded),
        scripts_(scripts),
        plan_(plan),
        index_(folded, plan.subscribers) {}

  void run() {
    std::vector<checker::Access> accesses;
    for (checker::OperationId id = 0; id < plan_.steps.size(); ++id) {
      const auto own = plan_.footprint(id).accesses;
      plan_.steps[id].first_access = static_cast<std::uint32_t>(accesses.size());
      accesses.insert(accesses.end(), own.begin(), own.end());
      if (plan_.steps[id].kind >= PlannedStep::Kind::snapshot) continue;
      read_.clear();
      written_.clear();
      find_cells(folded_.steps[plan_.steps[id].folded], TimeRange::of(plan_.spans[id]));
      read_.insert(read_.end(), written_.begin(), written_.end());
      std::ranges::sort(read_);
      std::ranges::sort(written_);
      read_.erase(std::ranges::unique(read_).begin(), read_.end());
      for (const checker::Cell cell : read_) {
        accesses.push_back(std::ranges::binary_search(written_, cell) ? checker::Access::write(cell)
                                                                      : checker::Access::read(cell));
      }
    }
    plan_.accesses = std::move(accesses);
  }

 private:
  void find_cells(const FoldedStep& step, TimeRange time) {
    if (step.role == FoldedStep::Role::wrong || step.role == FoldedStep::Role::unjudgeable) return;
    const Operation& operation = history_.operations[step.operation];
    if (const RecordedSubscriber* subscriber = folded_.subscriber_of(operation.client)) {
      const checker::Cell cell = plan_.subscribers.first + (subscriber - folded_.subscribers.data());
      const SubscriberCommand* command = subscriber->command_at(step.operation);
      if (step.role == FoldedStep::Role::message) read_.push_back(cell);
      if (command != nullptr)
        (command->changes_subscriptions || command->is_last ? written_ : read_).push_back(cell);
    }
    if (!step.has_action()) return;
    const auto add = [&](const CommandSpec& spec, Args args, const Reply* reply) {
      if (spec.has(CommandSpec::publishes)) {
        index_.find_receivers(model::message_sent_by(args), time, written_);
      } else if (spec.name.starts_with("PUBSUB ")) {
        index_.find_all(time, read_);
      } else if (script_may_use_channels(spec, args, reply, scripts_)) {
        index_.find_all(time, written_);
      }
    };
    for_each_command_run(folded_.action(step, history_, buffer_), observed_reply(operation), add);
  }

  const History& history_;
  const Folded& folded_;
  ScriptIndex& scripts_;
  Plan& plan_;
  SubscriberIndex index_;
  model::Action buffer_;
  std::vector<checker::Cell> read_;
  std::vector<checker::Cell> written_;
};

}  // namespace

bool script_may_use_channels(const CommandSpec& spec, Args args, const Reply* reply, ScriptIndex& scripts) {
  if (!spec.has(CommandSpec::runs_script)) return false;
  const KnownScript* script = scripts.script_run_by(spec, args);
  return script != nullptr ? script->reach.uses_channels : !is_missing_script(reply);
}

void plan_channels(const History& history, const Folded& folded, ScriptIndex& scripts, Plan& plan) {
  plan.subscribers = {plan.cells.size(), static_cast<checker::Cell>(folded.subscribers.size()),
                      counts_exact_until(history, folded)};
  if (folded.subscribers.empty()) return;
  for (std::size_t i = 0; i < folded.subscribers.size(); ++i) plan.cells.fresh();
  ChannelPlanner(history, folded, scripts, plan).run();
}

}  // namespace redlin
