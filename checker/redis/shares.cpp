#include "checker/redis/shares.h"

#include <algorithm>
#include <map>
#include <utility>

#include "model/refusal.h"

namespace redlin {
namespace {

class Sharer {
 public:
  Sharer(const model::Action& action, bool answered, model::ScriptIndex& scripts)
      : action_(action), answered_(answered), scripts_(scripts) {
    for (const auto& key : action.watched) {
      if (answered) share_of({key.database, key.name}).action.watched = {key};
    }
  }

  bool add(const Command& command, const Reply* reply) {
    const model::Action alone{.database = action_.database, .command = command};
    const auto footprint = model::footprint(alone, reply, scripts_);
    // A refusal is a reply to any command outside a transaction, but not inside one.
    if (is_word(command[0], "SELECT") || reaches_unnamed_keys(footprint) ||
        (reply != nullptr && model::is_refusal(*reply))) {
      return false;
    }
    // A script may read a fresh clock, and so let another key expire between two commands.
    if (!footprint.code.empty()) ++script_count_;

    const auto* values = reply != nullptr ? reply->as<Array>() : nullptr;
    if (is_word(command[0], "MGET") && values != nullptr && values->size() + 1 == command.size()) {
      for (std::size_t i = 1; i < command.size(); ++i) {
        give({action_.database, command[i]}, {"MGET", command[i]}, Array{(*values)[i - 1]});
      }
    } else if (is_word(command[0], "MSET") && reply != nullptr && reply->is<Status>() &&
               command.size() % 2 == 1) {
      for (std::size_t i = 1; i < command.size(); i += 2) {
        give({action_.database, command[i]}, {"SET", command[i], command[i + 1]}, *reply);
      }
    } else if (stands_alone(footprint)) {
      give(footprint.keys[0].key, command, reply != nullptr ? *reply : Reply());
    } else {
      for (const auto& key : footprint.keys) {
        if (key.access >= model::Access::write) share_of(key.key).scrambles = true;
      }
    }
    return true;
  }

  std::vector<Share> take() { return std::move(shares_); }

 private:
  struct Place {
    std::size_t index = 0;
    std::size_t script_count = 0;  // At its last command.
  };

  Share& share_of(model::Key key) {
    const auto [place, is_new] = places_.try_emplace(key, Place{shares_.size()});
    if (is_new) {
      shares_.push_back(
          {key,
           {.kind = model::Action::Kind::transaction, .database = action_.database, .watch = action_.watch}});
      if (answered_) shares_.back().reply = Array();
    }
    return shares_[place->second.index];
  }

  void give(model::Key key, Command command, Reply reply) {
    auto& share = share_of(key);
    const bool interrupted = std::exchange(places_[key].script_count, script_count_) != script_count_;
    share.scrambles |= key.database != action_.database || (interrupted && !share.action.queue.empty());
    share.action.queue.push_back(std::move(command));
    if (share.reply) std::get<Array>(*share.reply).push_back(std::move(reply));
  }

  const model::Action& action_;
  bool answered_;
  model::ScriptIndex& scripts_;
  std::vector<Share> shares_;
  std::map<model::Key, Place> places_;
  std::size_t script_count_ = 0;
};

}  // namespace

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

std::optional<std::vector<Share>> shares_of(const model::Action& action, const Reply* observed,
                                            model::ScriptIndex& scripts) {
  if (action.kind == model::Action::Kind::watch) return std::nullopt;
  const bool queued = action.kind == model::Action::Kind::transaction;
  const auto commands = queued ? std::span(action.queue) : std::span(&action.command, 1);
  const auto* replies = observed;
  if (queued && observed != nullptr) {
    const auto* items = observed->as<Array>();
    if (items == nullptr || items->size() != commands.size()) return std::nullopt;
    replies = items->data();
  }
  Sharer sharer(action, observed != nullptr, scripts);
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (!sharer.add(commands[i], replies != nullptr ? replies + i : nullptr)) return std::nullopt;
  }
  return sharer.take();
}

}  // namespace redlin
