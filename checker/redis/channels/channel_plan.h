// Gives each subscriber a cell, and adds it to the footprint of each step that may reach that subscriber.
#pragma once

#include "checker/redis/plan.h"

namespace redlin {

// Whether it runs a script that may publish, or ask who has subscribed.
bool script_may_use_channels(const CommandSpec& spec, Args args, const Reply* reply, ScriptIndex& scripts);

void plan_channels(const History& history, const Folded& folded, ScriptIndex& scripts, Plan& plan);

}  // namespace redlin
