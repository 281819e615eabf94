#include "histories/workload/steering.h"

#include <algorithm>

namespace redlin::workload {
namespace {

constexpr std::size_t shunned_percent_max = 85;

// Goes one part in `parts` of the way to the most.
void raise_chance(std::uint8_t& percent, std::size_t parts) {
  percent = static_cast<std::uint8_t>(percent + ((shunned_percent_max - percent) / parts));
}

}  // namespace

void Steering::note(Trigger trigger, std::span<const std::string> commands) {
  const std::scoped_lock lock(mutex_);
  for (auto& shunned : shunned_) shunned.resize(command_table().size());
  if (trigger == Trigger::bad_input) raise_chance(clean_input_percent_, 10);
  for (const std::string_view name : commands) {
    const auto* spec = find_command({&name, 1});
    // To shun EVAL for one script's fault would lose all the others.
    if (spec == nullptr || spec->family == Family::transaction || spec->has(CommandSpec::runs_script))
      continue;
    // Of several commands, some are mere witnesses.
    const auto parts = 2 * commands.size() * commands.size();
    raise_chance(shunned_.at(static_cast<std::size_t>(trigger))[command_index(*spec)], parts);
  }
  ++meetings_;
}

Shunned Steering::apply(Trigger trigger, Swarm& swarm, Dice& dice) {
  const std::scoped_lock lock(mutex_);
  if (trigger != Trigger::bad_input && dice.percent(clean_input_percent_)) {
    swarm.odd_argument_percent = 0;
    swarm.wrong_type_percent = 0;
  }
  auto shunned = shunned_.at(static_cast<std::size_t>(trigger));
  const auto& anywhere = shunned_.at(static_cast<std::size_t>(Trigger::nothing));
  // A race that meets a known fault of one command wastes little, but one that never runs finds nothing.
  const int share = trigger == Trigger::race ? 2 : 1;
  for (std::size_t i = 0; i < shunned.size(); ++i) {
    shunned[i] = std::max(shunned[i], static_cast<std::uint8_t>(anywhere[i] / share));
  }
  return shunned;
}

}  // namespace redlin::workload
