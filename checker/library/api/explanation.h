// What the text and the picture of a violation both say.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "redlin/detail/erased_model.h"

namespace redlin::checker::detail {

// The operations around a violation in one part of a history.
struct ViolationScope {
  OperationId culprit = 0;
  std::span<const OperationId> prefix;
  std::vector<OperationId> pending_writes;  // They overlap the culprit, and are not in the prefix.
  std::string culprit_line;
  std::string consequence;  // Empty when no order is known of all that came before.
};

const Result::Part& failed_part(const Result& result, OperationId culprit);
// For a part that has a violation. The result borrows from it.
ViolationScope scene_of(const ErasedModel& erased, const Result::Part& part);
std::string sentence_of(const ViolationScope& scope);

// Cuts a long text down to the stretch around `focus`.
std::string clip(const std::string& text, std::size_t width, std::size_t focus = 0);
std::size_t first_difference(const std::string& left, const std::string& right);

}  // namespace redlin::checker::detail
