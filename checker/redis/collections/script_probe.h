// Guesses what a script does to a list, by running it once on a list of two marked items. What it does to
// another list may differ, so these facts serve only as advice.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <string>
#include <utility>

#include "checker/redis/collections/facts.h"
#include "checker/redis/script_index.h"
#include "model/step.h"

namespace redlin::collections {

class ScriptProbe {
 public:
  ScriptProbe(const ScriptIndex& scripts, model::StepEnvironment environment)
      : scripts_(scripts), environment_(std::move(environment)) {}

  // Appends the likely pushes and pops, if the command runs a script. They borrow from this object.
  void add_likely_facts(const KeyCommand& command, Facts& facts);

 private:
  Facts probe(const KeyCommand& command);

  const ScriptIndex& scripts_;
  model::StepEnvironment environment_;
  // By the addresses of the command's words and of the key's name.
  boost::unordered_flat_map<std::pair<const void*, const void*>, Facts> known_;
  std::deque<std::string> items_;
};

}  // namespace redlin::collections
