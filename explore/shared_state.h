// What the functions of a scenario share on purpose, outside Redis: the values of redlin.set and redlin.add.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

#include "explore/driver.h"

namespace redlin::scenario {

class SharedState {
 public:
  // Answers a request that is_local(). A value is a text: a whole number in decimal, or any other encoding,
  // and empty for none.
  Reply answer(const TaskRequest& request, std::int64_t unix_ms);

  auto operator<=>(const SharedState&) const = default;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace redlin::scenario
