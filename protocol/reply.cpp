#include "protocol/reply.h"

#include <algorithm>

namespace redlin {

bool equivalent(const Reply& left, const Reply& right) {
  if (left.index() != right.index()) return false;
  if (const auto* error = left.as<Error>()) return error->code() == right.as<Error>()->code();
  if (const auto* items = left.as<Array>()) return std::ranges::equal(*items, *right.as<Array>(), equivalent);
  if (const auto* null = left.as<Null>()) {
    const auto other = right.as<Null>()->shape;
    return null->shape == other || null->shape == Null::Shape::unrecorded || other == Null::Shape::unrecorded;
  }
  return left == right;
}

}  // namespace redlin
