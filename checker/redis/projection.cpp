#include "checker/redis/projection.h"

#include <algorithm>
#include <map>

#include "checker/redis/key_cells.h"
#include "model/refusal.h"

namespace redlin {
namespace {

using Role = FoldedStep::Role;

bool stands_alone(const model::Footprint& footprint) {
  const auto only_loads = [](const model::CodeAccess& code) {
    return code.kind == model::CodeAccess::Kind::load;
  };
  return footprint.keys.size() == 1 && footprint.every_key == model::Access::none && !footprint.may_block &&
         std::ranges::all_of(footprint.code, only_loads);
}

bool reaches_unnamed_keys(const model::Footprint& footprint) {
  return footprint.unproven_script || footprint.every_key >= model::Access::write;
}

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
  // What one operation does to one key.
  struct Share {
    std::vector<Command> commands;
    Array replies;
    bool scrambles = false;
    bool interrupted =
        false;  // A script on other keys came after these commands, and may have moved the clock.
  };
  using Shares = std::map<checker::Cell, Share>;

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
    } else if (!split(action, operation)) {
      for (const auto& key : footprint.keys) {
        if (key.access >= model::Access::write) scramble(keys_.of(key.key));
      }
    }
  }

  // Gives each key its share of the commands, as a transaction of its own.
  bool split(const model::Action& action, const Operation& operation) {
    const bool queued = action.kind == model::Action::Kind::transaction;
    const auto commands = queued ? std::span(action.queue) : std::span(&action.command, 1);
    const auto* replies = observed_reply(operation);
    if (queued && replies != nullptr) {
      const auto* items = replies->as<Array>();
      if (items == nullptr || items->size() != commands.size()) return false;
      replies = items->data();
    }
    Shares shares;
    for (const auto& key : action.watched) shares[keys_.of({key.database, key.name})];
    for (std::size_t i = 0; i < commands.size(); ++i) {
      if (!share_out(commands[i], action.database, replies != nullptr ? replies + i : nullptr, shares))
        return false;
    }
    for (auto& [cell, share] : shares) {
      model::Action own{
          .kind = model::Action::Kind::transaction, .database = action.database, .watch = action.watch};
      own.queue = std::move(share.commands);
      const model::WatchedKey key{keys_.key(cell).database, std::string(keys_.key(cell).name)};
      if (replies != nullptr && std::ranges::find(action.watched, key) != action.watched.end())
        own.watched = {key};
      if (share.scrambles) {
        scramble(cell);
      } else {
        add(cell, Role::action, std::move(own),
            operation.reply ? std::optional<Reply>(std::move(share.replies)) : std::nullopt);
      }
    }
    return true;
  }

  bool share_out(const Command& command, int database, const Reply* reply, Shares& shares) {
    if (is_word(command[0], "SELECT")) return false;
    const auto give = [&](model::Key key, Command own, const Reply& own_reply) {
      auto& share = shares[keys_.of(key)];
      share.scrambles |= key.database != database || share.interrupted;
      share.commands.push_back(std::move(own));
      share.replies.push_back(own_reply);
    };
    const auto* values = reply != nullptr ? reply->as<Array>() : nullptr;
    const model::Action action{.database = database, .command = command};
    const auto footprint = model::footprint(action, reply, scripts_);
    if (reaches_unnamed_keys(footprint)) return false;
    // Outside a transaction a refusal is any command's reply; inside one it is not.
    if (reply != nullptr && model::is_refusal(*reply)) return false;
    if (!footprint.code.empty()) {
      for (auto& [cell, share] : shares) share.interrupted = !share.commands.empty();
    }
    if (is_word(command[0], "MGET") && values != nullptr && values->size() + 1 == command.size()) {
      for (std::size_t i = 1; i < command.size(); ++i)
        give({database, command[i]}, {"MGET", command[i]}, Array{(*values)[i - 1]});
    } else if (is_word(command[0], "MSET") && reply != nullptr && reply->is<Status>() &&
               command.size() % 2 == 1) {
      for (std::size_t i = 1; i < command.size(); i += 2)
        give({database, command[i]}, {"SET", command[i], command[i + 1]}, *reply);
    } else if (stands_alone(footprint)) {
      give(footprint.keys[0].key, command, reply != nullptr ? *reply : Reply());
    } else {
      for (const auto& key : footprint.keys) {
        if (key.access >= model::Access::write) shares[keys_.of(key.key)].scrambles = true;
      }
    }
    return true;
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
