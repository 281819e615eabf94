#include "checker/redis/key_projections.h"

#include <algorithm>
#include <map>
#include <utility>

#include "model/refusal.h"
#include "protocol/command_arguments.h"

namespace redlin {
namespace {

// Whether one key decides all that the command does.
bool stands_alone(const KeyFootprint& footprint) {
  const auto only_loads = [](const CodeAccess& code) { return code.kind == CodeAccess::Kind::load; };
  return footprint.keys.size() == 1 && footprint.every_key == KeyAccessKind::none && !footprint.may_block &&
         std::ranges::all_of(footprint.code, only_loads);
}

class KeyProjector {
 public:
  KeyProjector(const model::Action& action, bool answered, ScriptIndex& scripts)
      : action_(action), answered_(answered), scripts_(scripts) {
    projections_.reserve(few_keys);
    if (!answered) return;
    for (const auto& key : action.watched)
      projections_[index_of({key.database, key.name})].action.watched = {key};
  }

  bool add(const Command& command, const Reply* observed) {
    const auto footprint = key_footprint(command, observed, scripts_);
    static const Reply none;
    const Reply& reply = observed != nullptr ? *observed : none;
    // A projection runs as a transaction, inside which most refusals are not allowed.
    if (is_word(command[0], "SELECT") || protocol_chosen_by(command.args()) || footprint.unproven_script ||
        footprint.every_key >= KeyAccessKind::write || model::is_refusal(reply)) {
      return false;
    }
    // The footprint speaks of database 0. Some commands name another.
    const CommandSpec* spec = find_command(command.args());
    if (spec != nullptr && !database_arguments(*spec, command.args()).empty()) return false;
    // A script may read a fresh clock, and so let another key expire between two commands.
    if (!footprint.code.empty()) ++script_count_;

    const auto* values = reply.as<Array>();
    if (is_word(command[0], "MGET") && values != nullptr && values->size() + 1 == command.size()) {
      for (std::size_t i = 1; i < command.size(); ++i)
        give(command[i], {"MGET", command[i]}, Array{(*values)[i - 1]});
    } else if (is_word(command[0], "MSET") && (observed == nullptr || reply.is<Status>()) &&
               command.size() % 2 == 1) {
      for (std::size_t i = 1; i < command.size(); i += 2)
        give(command[i], {"SET", command[i], command[i + 1]}, reply);
    } else if (stands_alone(footprint)) {
      give(footprint.keys[0].key.name, command, reply);
    } else {
      for (const auto& key : footprint.keys) {
        if (key.access >= KeyAccessKind::write)
          projections_[index_of({action_.database, key.key.name})].makes_unknown = true;
      }
    }
    return true;
  }

  std::vector<KeyProjection> take() { return std::move(projections_); }

 private:
  static constexpr std::size_t few_keys = 3;

  std::size_t index_of(model::Key key) {
    const auto [place, is_new] = indexes_.try_emplace(key, projections_.size());
    if (is_new) {
      projections_.push_back({key,
                              {.kind = model::Action::Kind::transaction,
                               .protocol = action_.protocol,
                               .database = action_.database,
                               .watch = action_.watch}});
      if (answered_) projections_.back().reply = Array();
      scripts_before_.push_back(0);
    }
    return place->second;
  }

  void give(std::string_view name, Command command, Reply reply) {
    const auto index = index_of({action_.database, name});
    auto& projection = projections_[index];
    const bool interrupted = std::exchange(scripts_before_[index], script_count_) != script_count_;
    projection.makes_unknown |= interrupted && !projection.action.queue.empty();
    projection.action.queue.push_back(std::move(command));
    if (projection.reply) std::get<Array>(*projection.reply).push_back(std::move(reply));
  }

  const model::Action& action_;
  bool answered_;
  ScriptIndex& scripts_;
  std::vector<KeyProjection> projections_;
  std::map<model::Key, std::size_t> indexes_;
  std::vector<std::size_t> scripts_before_;  // For each projection, script_count_ at its last command.
  std::size_t script_count_ = 0;
};

// All that a WATCH or an aborted EXEC does to a key is to add or remove its watch.
std::vector<KeyProjection> projections_of_watch(const model::Action& action, model::Action::Kind kind) {
  std::vector<KeyProjection> projections;
  for (const auto& key : action.watched) {
    projections.push_back(
        {{key.database, key.name}, {.kind = kind, .watch = action.watch, .watched = {key}}, Status{"OK"}});
  }
  return projections;
}

}  // namespace

std::vector<KeyProjection> projections_of(const model::Action& action, const Reply* observed,
                                          ScriptIndex& scripts) {
  using Kind = model::Action::Kind;
  if (action.kind == Kind::watch) return projections_of_watch(action, Kind::watch);
  const bool queued = action.kind == Kind::transaction;
  if (queued && observed != nullptr && observed->is<Null>())
    return projections_of_watch(action, Kind::unwatch);
  const auto commands = queued ? std::span(action.queue) : std::span(&action.command, 1);
  const auto* replies = observed;
  if (queued && observed != nullptr) {
    const auto* items = observed->as<Array>();
    if (items == nullptr || items->size() != commands.size()) return {};
    replies = items->data();
  }
  KeyProjector projector(action, observed != nullptr, scripts);
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (!projector.add(commands[i], replies != nullptr ? replies + i : nullptr)) return {};
  }
  return projector.take();
}

std::optional<std::string> string_left_by(const KeyProjection& projection) {
  if (projection.action.queue.empty() || !projection.reply) return std::nullopt;
  const auto& command = projection.action.queue.back();
  const auto& reply = std::get<Array>(*projection.reply).back();
  if (is_word(command[0], "SET") && command.size() == 3 && reply.is<Status>()) return std::string(command[2]);
  for (const std::string_view counter : {"INCR", "DECR", "INCRBY", "DECRBY"}) {
    if (is_word(command[0], counter) && reply.is<Integer>())
      return std::to_string(reply.as<Integer>()->value);
  }
  return std::nullopt;
}

}  // namespace redlin
