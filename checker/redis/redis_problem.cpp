#include "checker/redis/redis_problem.h"

#include <fmt/core.h>

#include <algorithm>

#include "checker/core/budget.h"
#include "checker/redis/channels/channel_plan.h"
#include "checker/redis/check_progress.h"
#include "checker/redis/collections/collections.h"
#include "checker/redis/prefetch.h"
#include "checker/redis/shown_texts.h"
#include "checker/redis/unknown/judged_part.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A step with more combinations of free choices than this, such as a read of many keys that may each have
// expired, is tried only in part.
constexpr std::size_t paths_max = 1U << 14U;
constexpr std::size_t allowed_replies_max = 4;

std::string wait_note_in(const model::KeyState& wait_cell) {
  return wait_cell.value ? std::get<model::String>(*wait_cell.value).bytes() : std::string();
}

class FixedState final : public checker::Cells {
 public:
  explicit FixedState(std::span<const checker::ValueId> values) : values_(values) {}
  checker::ValueId read(checker::Cell cell) override { return cell < values_.size() ? values_[cell] : 0; }
  void write(checker::Cell /*cell*/, checker::ValueId /*value*/) override {}
  void accept() override {}

 private:
  std::span<const checker::ValueId> values_;
};

class LoneCell final : public checker::Cells {
 public:
  LoneCell(checker::Cell cell, checker::ValueId value) : cell_(cell), before_(value), after_(value) {}
  checker::ValueId read(checker::Cell cell) override { return cell == cell_ ? before_ : 0; }
  void write(checker::Cell cell, checker::ValueId value) override {
    if (cell == cell_) after_ = value;
  }
  void accept() override {}
  [[nodiscard]] checker::ValueId after() const { return after_; }

 private:
  checker::Cell cell_;
  checker::ValueId before_;
  checker::ValueId after_;
};

}  // namespace

model::StepEnvironment environment_of(const CheckInput& input) {
  model::StepEnvironment environment;
  environment.dialect = &input.dialect;
  environment.settings = &input.profile.settings;
  environment.epoch_ns = input.history.header.epoch_ns;
  environment.script_cache_unknown = input.history.header.script_cache_unknown;
  environment.scripts_sent = input.scripts.size();
  environment.json_may_be_configured = input.scripts.some_configures_json();
  environment.server_may_refuse = input.profile.may_refuse;
  environment.zero_may_be_negative = input.profile.may_hold_negative_zero;
  environment.clock_reading_is_unseen = input.clock_readings_are_unseen;
  if (input.tries_wide_numbers) environment.script_numbers_max = INT64_MAX;
  const auto shown = std::make_shared<ShownTexts>(input.history);
  environment.shown_json = [shown](std::string_view json) { return shown->orders_of(json); };
  environment.last_shown_ns = [shown](std::string_view text) { return shown->last_shown_ns(text); };
  environment.keep_going = [until = input.give_up_at] { return std::chrono::steady_clock::now() <= until; };
  return environment;
}

std::string cannot_judge(const Operation& operation, const std::string& reason) {
  const auto place = operation.line == 0 ? std::string() : fmt::format("line {}: ", operation.line);
  return fmt::format("{}cannot judge {}: {}", place, show_command(operation.command.args()),
                     printable(reason));
}

RedisProblem::RedisProblem(const CheckInput& input, const Plan& plan)
    : input_(input), plan_(plan), environment_(environment_of(input)) {
  environment_.wait_note = &wait_note_;
  environment_.waiting_consumers = [this](std::string_view key, std::string_view group) {
    return plan_.group_waits.during(key, group, environment_.call_ns, environment_.return_ns);
  };
}

void RedisProblem::step(checker::OperationId id, checker::Cells& state) {
  const auto& planned = plan_.steps[id];
  if (planned.kind >= PlannedStep::Kind::snapshot) return step_of_server(id, state);
  const auto& folded = input_.folded.steps[planned.folded];
  // Searches take the steps roughly in order.
  constexpr std::uint32_t lead = 32;
  for (prefetched_ = std::max(prefetched_, planned.folded); prefetched_ < planned.folded + lead;
       ++prefetched_)
    prefetch_after(input_.history, input_.folded, prefetched_);
  if (folded.role == FoldedStep::Role::wrong || (planned.is_surveying && plan_.surveying_step(id)->fault))
    return;
  if (folded.role == FoldedStep::Role::unjudgeable)
    return note_incompleteness(id, input_.folded.reasons[folded.detail]);
  if (folded.is_of_subscriber()) {
    begin_step(id, state, nullptr, true);
    if (flush_if_fitting(true)) state.accept();
    return;
  }
  if (planned.kind == PlannedStep::Kind::wake) {
    const auto served = plan_.accesses[planned.first_access].cell;
    if (state.read(served) != 0 && wait_note_in(key_states_[state.read(served)]).empty()) {
      state.write(served, 0);
      return state.accept();
    }
  }
  step_of_client(id, state);
}

StepTrial RedisProblem::try_step(checker::OperationId id, checker::Cells& state,
                                 std::int64_t clock_reading_us) {
  environment_.clock_reading_us = clock_reading_us;
  trial_.emplace();
  step(id, state);
  return std::exchange(trial_, std::nullopt).value();
}

void RedisProblem::load_code(checker::OperationId id, checker::Cells& state) {
  model::Choices choices;
  try {
    run_model(id, state, choices, nullptr);
  } catch (const model::Unjudgeable&) {
    return;
  }
  store_.flush();
}

void RedisProblem::step_of_server(checker::OperationId id, checker::Cells& state) {
  store_.begin(state, id);
  if (plan_.steps[id].kind == PlannedStep::Kind::snapshot) {
    store_.save_snapshot();
  } else {
    if (input_.history.header.durability == Durability::snapshot) store_.restore_snapshot();
    for (const auto key : store_.keys()) {
      if (key.database == model::script_database) store_.write(key, {});
    }
  }
  store_.flush();
  state.accept();
}

void RedisProblem::step_of_client(checker::OperationId id, checker::Cells& state) {
  model::Choices choices;
  std::size_t paths = 0;
  for (bool more = true; more; more = choices.next()) {
    if (paths > 0 && std::chrono::steady_clock::now() > input_.give_up_at) checker::give_up_out_of_time();
    if (work_.steps() > input_.steps) checker::give_up_out_of_steps();
    if (++paths > paths_max) return note_incompleteness(id, "it can go too many ways to try them all");
    try {
      work_.measure(1, [&] { follow_path(id, state, choices); });
    } catch (const model::Unjudgeable& unjudgeable) {
      // The server may never have been in this state, so another order can still pass.
      note_incompleteness(id, unjudgeable.reason);
      if (std::chrono::steady_clock::now() > input_.give_up_at)
        throw checker::GiveUp{incompleteness_.value()};
    }
  }
  if (!choices.sampled().empty()) note_incompleteness(id, choices.sampled());
}

void RedisProblem::follow_path(checker::OperationId id, checker::Cells& state, model::Choices& choices) {
  const auto& planned = plan_.steps[id];
  const auto* observed = observed_reply(input_.history.operations[operation_of(id)]);
  auto reply = run_model(id, state, choices, observed);
  if (reply ? observed != nullptr && !equivalent(*reply, *observed)
            : planned.kind != PlannedStep::Kind::attempt) {
    if (trial_ && !trial_->wrong_reply) trial_->wrong_reply = std::move(reply);
    return;
  }
  if (!flush_if_fitting(reply.has_value())) return;
  if (!reply) waited_.insert(id);
  if (reply && planned.kind == PlannedStep::Kind::attempt) {
    waited_.erase(id);
    wait_note_.clear();
  }
  if (planned.has_wait_cell) {
    const bool is_kept = planned.kind == PlannedStep::Kind::attempt && (reply || !wait_note_.empty());
    state.write(plan_.accesses[planned.first_access].cell,
                is_kept ? key_states_.intern({.value = model::String(wait_note_)}) : 0);
  }
  state.accept();
}

bool RedisProblem::flush_if_fitting(bool has_replied) {
  const bool has_broker = environment_.broker != nullptr;
  if (!store_.keeps_to_waiters() || (has_broker && !broker_.finish(has_replied))) return false;
  store_.flush();
  if (has_broker) broker_.flush();
  return true;
}

std::optional<Reply> RedisProblem::run_model(checker::OperationId id, checker::Cells& state,
                                             model::Choices& choices, const Reply* observed) {
  const auto& planned = plan_.steps[id];
  const auto& folded = input_.folded.steps[planned.folded];
  begin_step(id, state, observed, true);
  wait_note_.clear();
  if (planned.ends_wait() && planned.has_wait_cell)
    wait_note_ = wait_note_in(key_states_[state.read(plan_.accesses[planned.first_access].cell)]);
  if (planned.ends_wait())
    return model::resume(input_.folded.action(folded, input_.history, buffer_), store_, choices,
                         environment_);
  if (folded.detail != FoldedStep::none)
    return model::apply(input_.folded.actions[folded.detail], store_, choices, environment_);
  return model::apply(input_.history.operations[folded.operation].command, store_, choices, environment_,
                      folded.protocol);
}

// Null if the step's effect on this cell cannot be told apart from the rest.
const KeyProjection* RedisProblem::projection_on(checker::OperationId id, checker::Cell cell) {
  const auto& planned = plan_.steps[id];
  if (planned.kind != PlannedStep::Kind::whole || planned.everything || planned.is_surveying) return nullptr;
  const auto& folded = input_.folded.steps[planned.folded];
  if (!folded.has_action()) return nullptr;
  const auto* observed = observed_reply(input_.history.operations[folded.operation]);
  const auto [projections, is_new] = projections_.try_emplace(id);
  if (is_new)
    projections->second =
        projections_of(input_.folded.action(folded, input_.history, buffer_), observed, input_.scripts);
  const auto projection = std::ranges::find(projections->second, cells_.key(cell), &KeyProjection::key);
  return projection == projections->second.end() || projection->makes_unknown ? nullptr : &*projection;
}

std::optional<checker::ValueId> RedisProblem::value_after(checker::OperationId id, checker::Cell cell) {
  const auto* projection = plan_.traits.has_deadlines ? nullptr : projection_on(id, cell);
  auto string = projection != nullptr ? string_left_by(*projection) : std::nullopt;
  if (!string) return std::nullopt;
  return key_states_.intern({.value = model::String(*string)});
}

checker::CellStep RedisProblem::step_on(checker::OperationId id, checker::Cell cell, checker::ValueId value) {
  const auto& planned = plan_.steps[id];
  if (planned.everything) return {};
  if (plan_.subscribers.has(cell)) return step_on_subscriber(id, cell, value);
  if (planned.is_surveying) return survey_on(*plan_.surveying_step(id), cell, value);
  const auto accesses = plan_.footprint(id).accesses;
  const bool alone = accesses.size() == 1 && accesses[0].cell == cell;
  const auto* projection = alone ? nullptr : projection_on(id, cell);
  // A blocking pop with malformed keys has only the cell that records whether it was served.
  if (alone ? cells_.key(cell).database == KeyCells::no_database : projection == nullptr) return {};
  const auto* observed = alone               ? observed_reply(input_.history.operations[operation_of(id)])
                         : projection->reply ? &*projection->reply
                                             : nullptr;

  LoneCell state(cell, value);
  model::Choices choices;
  if (work_.steps() > input_.steps) checker::give_up_out_of_steps();
  try {
    if (!alone) begin_step(id, state, observed);
    std::optional<Reply> reply;
    work_.measure(1, [&] {
      reply = alone ? run_model(id, state, choices, observed)
                    : model::apply(projection->action, store_, choices, environment_);
    });
    if (choices.next() || !choices.sampled().empty()) return {};
    const bool fits = reply ? observed == nullptr || equivalent(*reply, *observed)
                            : planned.kind == PlannedStep::Kind::attempt;
    if (!fits || !store_.keeps_to_waiters()) return {checker::CellStep::Kind::impossible};
  } catch (const model::Unjudgeable&) {
    return {};
  }
  store_.flush();
  // With no reply, it may have aborted for another key's sake.
  const bool overwrites = std::ranges::any_of(
      accesses, [&](const auto& access) { return access.cell == cell && access.overwrites; });
  using Kind = checker::CellStep::Kind;
  return {alone || observed != nullptr || overwrites ? Kind::leaves : Kind::may_leave, state.after()};
}

// What the step publishes and subscribes to shows in its commands, unless a script does so.
checker::CellStep RedisProblem::step_on_subscriber(checker::OperationId id, checker::Cell cell,
                                                   checker::ValueId value) {
  using Kind = checker::CellStep::Kind;
  const auto& folded = input_.folded.steps[plan_.steps[id].folded];
  const Operation& operation = input_.history.operations[folded.operation];
  if (plan_.steps[id].kind != PlannedStep::Kind::whole) {
    // A blocking command can change its own cell only by being its connection's last.
    const SubscriberCommand* command =
        input_.folded.subscriber_of(operation.client)->command_at(folded.operation);
    return command->is_last ? checker::CellStep() : checker::CellStep{Kind::leaves, value};
  }
  LoneCell state(cell, value);
  broker_.begin(state, id, cell);
  bool is_known = true;
  bool counts_too_few = false;
  if (folded.has_action()) {
    const model::Action& action = input_.folded.action(folded, input_.history, buffer_);
    model::Subscriptions subscriptions = action.subscriptions;
    const auto follow = [&](const CommandSpec& spec, Args args, const Reply* reply) {
      is_known &= !script_may_use_channels(spec, args, reply, input_.scripts) &&
                  (reply != nullptr || spec.name != "SSUBSCRIBE");
      if (reply != nullptr && reply->is<Error>()) return;
      if (const auto change = model::parse_subscription_change(args)) {
        subscriptions.follow(*change);
        broker_.set_subscriptions(subscriptions);
      } else if (spec.has(CommandSpec::publishes)) {
        const std::int64_t count = broker_.publish(model::message_sent_by(args));
        counts_too_few |= reply != nullptr && reply->is<Integer>() && reply->as<Integer>()->value < count;
      }
    };
    for_each_command_run(action, observed_reply(operation), follow);
    is_known &= operation.reply || (action.watched.empty() && !action.may_be_discarded);
  }
  if (!is_known) return {};
  if (counts_too_few || !broker_.finish(true)) return {Kind::impossible};
  broker_.flush();
  return {Kind::leaves, state.after()};
}

checker::CellStep RedisProblem::survey_on(const SurveyingStep& step, checker::Cell cell,
                                          checker::ValueId value) {
  using Kind = checker::CellStep::Kind;
  const auto& folded = input_.folded.steps[plan_.steps[step.id].folded];
  const auto& action = input_.folded.action(folded, input_.history, buffer_);
  const auto* observed = observed_reply(input_.history.operations[folded.operation]);
  const bool stands_alone = action.kind == model::Action::Kind::command && !step.has(Survey::Kind::in_script);
  if (stands_alone && observed != nullptr)
    return step.has(Survey::Kind::count) ? checker::CellStep{Kind::leaves, value}
                                         : lone_survey_on(step.id, action, *observed, cell, value);

  // All that it can do to a key which it does not name is to flush it, or to find it expired.
  const auto named = key_footprint(action, observed, input_.scripts).keys;
  if (step.has(Survey::Kind::flush) || cells_.key(cell).database < 0 ||
      std::ranges::count(named, cells_.key(cell), &KeyAccess::key) > 0)
    return {};
  // So each survey of a transaction sees that key as the transaction found it.
  const auto* replies = observed != nullptr && !step.reads_other_keys ? observed->as<Array>() : nullptr;
  for (std::size_t i = 0; replies != nullptr && i < std::min(replies->size(), action.queue.size()); ++i) {
    const Args args = action.queue[i].args();
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || is_word(args[0], "SELECT")) break;
    const auto survey = survey_of(*spec, args, &(*replies)[i], action.database);
    if (!survey || survey->kind == Survey::Kind::count || (*replies)[i].is<Error>()) continue;
    // A sample says nothing of the keys that it does not show.
    if (survey->kind == Survey::Kind::sample && std::ranges::count(survey->shown, cells_.key(cell).name) == 0)
      continue;
    const model::Action alone{
        .protocol = action.protocol, .database = action.database, .command = action.queue[i]};
    if (lone_survey_on(step.id, alone, (*replies)[i], cell, value).kind == Kind::impossible)
      return {Kind::impossible};
  }
  return key_states_[value].deadline ? checker::CellStep() : checker::CellStep{Kind::leaves, value};
}

// Any survey but a count treats each key by itself, so it can run as if there were no other.
checker::CellStep RedisProblem::lone_survey_on(checker::OperationId id, const model::Action& action,
                                               const Reply& observed, checker::Cell cell,
                                               checker::ValueId value) {
  using Kind = checker::CellStep::Kind;
  const Reply own = reply_for_one_key(observed, cells_.key(cell).name);
  const auto access = checker::Access::write(cell);
  LoneCell state(cell, value);
  model::Choices choices;
  begin_step(id, state, &own);
  store_.list_only({&access, 1});
  try {
    const auto reply = model::apply(action, store_, choices, environment_);
    if (choices.next()) return {};
    if (!reply || !equivalent(*reply, own)) return {Kind::impossible};
  } catch (const model::Unjudgeable&) {
    return {};
  }
  store_.flush();
  return {Kind::leaves, state.after()};
}

std::shared_ptr<checker::CellContents> RedisProblem::contents(const checker::Schedule& schedule,
                                                              checker::Budget& budget) {
  return std::make_shared<collections::Collections>(
      collections::PlannedHistory{input_.history, input_.folded, plan_, schedule}, key_states_,
      collections::ScriptProbe(input_.scripts, environment_of(input_)), budget);
}

void RedisProblem::begin_step(checker::OperationId id, checker::Cells& state, const Reply* observed,
                              bool is_whole) {
  // A wait starts with the attempt before it.
  environment_.call_ns = plan_.spans[plan_.steps[id].ends_wait() ? id - 1 : id].call;
  environment_.return_ns = std::min(plan_.spans[id].end, input_.folded.end_ns);
  environment_.observed = observed;
  if (!input_.clock_readings_us.empty()) environment_.clock_reading_us = input_.clock_readings_us[id];
  environment_.broker =
      is_whole && input_.follows_subscribers && input_.folded.judges_messages ? &broker_ : nullptr;
  if (environment_.broker != nullptr) broker_.begin(state, id);
  store_.begin(state, id);
  if (observed == nullptr && observed_reply(input_.history.operations[operation_of(id)]) != nullptr)
    store_.list_everything();
  if (input_.part != nullptr) guard_scripts(id);
}

void RedisProblem::guard_scripts(checker::OperationId id) {
  environment_.guard_call = nullptr;
  const auto found = input_.part->guarded.find(operation_of(id));
  if (found == input_.part->guarded.end()) return;
  environment_.guard_call = [this, period = &found->second](int database, Args call) {
    input_.part->guard(*period, database, call, input_.scripts);
  };
}

void RedisProblem::note_progress(checker::OperationId due) {
  if (input_.progress != nullptr && plan_.steps[due].kind < PlannedStep::Kind::snapshot)
    input_.progress->reach({plan_.spans[due].end, operation_of(due)});
}

void RedisProblem::note_incompleteness(checker::OperationId id, const std::string& reason) {
  // What folding could not judge is counted in one pass, by check_history(). Scripts whose readings of the
  // clock were found are not counted.
  if (input_.progress != nullptr && input_.clock_readings_us.empty() &&
      input_.folded.steps[plan_.steps[id].folded].role != FoldedStep::Role::unjudgeable)
    input_.progress->note_unjudged(input_.history, operation_of(id), reason);
  if (trial_) trial_->is_sample = true;
  if (incompleteness_) return;
  incompleteness_ = cannot_judge(input_.history.operations[operation_of(id)], reason);
}

OperationIndex RedisProblem::operation_of(checker::OperationId id) const {
  return input_.folded.steps[plan_.steps[id].folded].operation;
}

std::vector<OperationIndex> RedisProblem::operations_of(std::span<const checker::OperationId> order) const {
  std::vector<OperationIndex> operations;
  operations.reserve(order.size());
  for (const auto id : order) {
    const auto kind = plan_.steps[id].kind;
    const bool took_effect = kind == PlannedStep::Kind::attempt ? !waited_.contains(id)
                             : plan_.steps[id].ends_wait()      ? waited_.contains(id - 1)
                                                                : kind == PlannedStep::Kind::whole;
    if (took_effect && !input_.folded.steps[plan_.steps[id].folded].is_of_subscriber())
      operations.push_back(operation_of(id));
  }
  return operations;
}

std::vector<Reply> RedisProblem::allowed_replies(const checker::Violation& violation) {
  const auto& folded = input_.folded.steps[plan_.steps[violation.culprit].folded];
  if (folded.role == FoldedStep::Role::wrong) return {input_.folded.right_replies[folded.detail]};
  if (folded.is_of_subscriber() || (violation.on_one_cell && violation.state.empty())) return {};
  FixedState state(violation.state);
  model::Choices choices;
  std::vector<Reply> replies;
  try {
    std::size_t paths = 0;
    for (bool more = true; more && replies.size() < allowed_replies_max && ++paths < paths_max;
         more = choices.next()) {
      // A blocking pop that finds nothing can only time out.
      auto reply = run_model(violation.culprit, state, choices, nullptr)
                       .value_or(in_protocol(null_array,
                                             input_.folded.action(folded, input_.history, buffer_).protocol));
      if (std::ranges::find(replies, reply) == replies.end()) replies.push_back(std::move(reply));
    }
  } catch (const model::Unjudgeable&) {
    // Without the recorded reply to go by, the model may not know. The violation stands all the same.
    return replies;
  }
  return replies;
}

std::optional<MessageFault> RedisProblem::message_fault(const checker::Violation& violation) {
  const checker::OperationId id = violation.culprit;
  const auto& folded = input_.folded.steps[plan_.steps[id].folded];
  if (plan_.subscribers.count == 0 || folded.role == FoldedStep::Role::wrong) return std::nullopt;
  if (violation.on_one_cell) return message_fault_on_one_cell(violation);
  FixedState state(violation.state);
  model::Choices choices;
  bool has_replied = true;
  try {
    if (folded.has_action()) {
      has_replied = run_model(id, state, choices, observed_reply(input_.history.operations[folded.operation]))
                        .has_value();
    } else {
      begin_step(id, state, nullptr, true);
    }
  } catch (const model::Unjudgeable&) {
    return std::nullopt;
  }
  broker_.finish(has_replied);
  return broker_.fault();
}

// The order is that of one cell, which may be any subscriber's that the culprit reaches.
std::optional<MessageFault> RedisProblem::message_fault_on_one_cell(const checker::Violation& violation) {
  using Kind = checker::CellStep::Kind;
  for (const checker::Access& access : plan_.footprint(violation.culprit).accesses) {
    if (!plan_.subscribers.has(access.cell)) continue;
    checker::CellStep last{Kind::leaves, 0};
    for (const checker::OperationId id : violation.prefix) {
      const bool uses_cell =
          std::ranges::count(plan_.footprint(id).accesses, access.cell, &checker::Access::cell) > 0;
      if (last.kind == Kind::leaves)
        last = uses_cell ? step_on(id, access.cell, last.value) : checker::CellStep();
    }
    if (last.kind == Kind::leaves &&
        step_on(violation.culprit, access.cell, last.value).kind == Kind::impossible)
      return broker_.fault();
  }
  return std::nullopt;
}

}  // namespace redlin
