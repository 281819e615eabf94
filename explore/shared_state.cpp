#include "explore/shared_state.h"

#include "protocol/text.h"

namespace redlin::scenario {

Reply SharedState::answer(const TaskRequest& request, std::int64_t unix_ms) {
  using Kind = TaskRequest::Kind;
  if (request.kind == Kind::now) return Bulk{std::to_string(unix_ms)};
  if (request.kind == Kind::reach) return Bulk{};
  const std::string name(request.command[0]);
  std::string value = values_.contains(name) ? values_.at(name) : "";
  if (request.kind == Kind::set) value = request.command[1];
  if (request.kind == Kind::add) {
    const auto before = value.empty() ? 0 : parse_integer(value);
    std::int64_t sum = 0;
    if (!before || __builtin_add_overflow(*before, parse_integer(request.command[1]).value(), &sum))
      return Error{"redlin.add needs a whole number, and " + show_word(name) + " holds something else"};
    value = std::to_string(sum);
  }
  values_.erase(name);
  if (!value.empty()) values_.emplace(name, value);
  return Bulk{std::move(value)};
}

}  // namespace redlin::scenario
