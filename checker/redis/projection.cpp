#include "checker/redis/projection.h"

#include <algorithm>
#include <map>

#include "checker/redis/key_cells.h"
#include "checker/redis/shares.h"

namespace redlin {
namespace {

using Role = FoldedStep::Role;

class Projector {
 public:
  Projector(const History& history, const Folded& folded, model::ScriptIndex& scripts)
      : history_(history), folded_(folded), scripts_(scripts) {}

  std::deque<Projection> run() && {
    const bool may_roll_back = history_.header.durability == Durability::snapshot && !history_.events.empty();
    if (may_roll_back || !name_keys()) return {};
    for (const auto& step : folded_.steps) {
      origin_ = step.operation;
      if (step.role != Role::wrong) project(step);
    }
    return std::move(projections_);
  }

 private:
  // False when scrambling every key as often as needed would take more than linear space.
  bool name_keys() {
    std::size_t unbounded = 0;
    for (const auto& step : folded_.steps) {
      if (step.role == Role::wrong) continue;
      // The rest of its client is unknown too.
      if (step.role == Role::unjudgeable) return false;
      const auto footprint = model::footprint(folded_.action(step, history_, buffer_),
                                              observed_reply(history_.operations[step.operation]), scripts_);
      unbounded += reaches_unnamed_keys(footprint) ? 1 : 0;
      for (const auto& key : footprint.keys) keys_.of(key.key);
    }
    projections_.resize(keys_.size());
    clients_.resize(keys_.size());
    for (auto& projection : projections_) projection.history.header = history_.header;
    constexpr std::size_t copies_each_max = 8;
    return unbounded * keys_.size() <= copies_each_max * folded_.steps.size();
  }

  void project(const FoldedStep& step) {
    const auto& operation = history_.operations[origin_];
    const auto& action = folded_.action(step, history_, buffer_);
    const auto footprint = model::footprint(action, observed_reply(operation), scripts_);
    if (reaches_unnamed_keys(footprint)) {
      for (checker::Cell cell = 0; cell < keys_.size(); ++cell) scramble(cell);
    } else if (action.kind == model::Action::Kind::watch) {
      for (const auto& key : action.watched) {
        add(keys_.of({key.database, key.name}), step.role,
            {.kind = action.kind, .watch = action.watch, .watched = {key}}, operation.reply);
      }
    } else if (stands_alone(footprint) && operation.reply) {
      add(keys_.of(footprint.keys[0].key), Role::action, action, operation.reply);
    } else if (auto shares = shares_of(action, observed_reply(operation), scripts_)) {
      for (auto& share : *shares) {
        if (share.scrambles) {
          scramble(keys_.of(share.key));
        } else {
          add(keys_.of(share.key), Role::action, std::move(share.action), std::move(share.reply));
        }
      }
    } else {
      for (const auto& key : footprint.keys) {
        if (key.access >= model::Access::write) scramble(keys_.of(key.key));
      }
    }
  }

  void scramble(checker::Cell cell) {
    const auto key = keys_.key(cell);
    add(cell, Role::scramble,
        {.kind = model::Action::Kind::watch, .watched = {{key.database, std::string(key.name)}}},
        Status{"OK"});
  }

  void add(checker::Cell cell, Role role, model::Action action, std::optional<Reply> reply) {
    if (cell >= projections_.size()) return;
    auto& [history, folded, origins] = projections_[cell];
    auto operation = history_.operations[origin_];
    operation.reply = std::move(reply);
    const bool watches = action.kind == model::Action::Kind::watch && role != Role::scramble;
    if (watches && operation.lost) return;
    // With no reply it may have aborted for another key's sake. As a client of its own, it holds up no other.
    operation.lost = !watches && !history_.operations[origin_].reply;
    auto& clients = clients_[cell];
    const auto name = operation.lost ? ~std::uint64_t{origin_} : operation.client;
    operation.client = clients.try_emplace(name, static_cast<std::uint32_t>(clients.size())).first->second;
    folded.steps.push_back({static_cast<OperationIndex>(origins.size()),
                            static_cast<std::uint32_t>(folded.actions.size()), role});
    folded.actions.push_back(std::move(action));
    history.operations.push_back(std::move(operation));
    origins.push_back(origin_);
  }

  const History& history_;
  const Folded& folded_;
  model::ScriptIndex& scripts_;
  KeyCells keys_;
  std::deque<Projection> projections_;
  std::vector<std::map<std::uint64_t, std::uint32_t>> clients_;
  model::Action buffer_;
  OperationIndex origin_ = 0;
};

}  // namespace

std::deque<Projection> project_by_key(const History& history, const Folded& folded,
                                      model::ScriptIndex& scripts) {
  return Projector(history, folded, scripts).run();
}

}  // namespace redlin
