#include "protocol/reply.h"

#include <algorithm>

namespace redlin {

bool equivalent(const Reply& left, const Reply& right) {
  if (left.index() != right.index()) return false;
  if (const auto* integer = left.as<Integer>()) return *integer == *right.as<Integer>();
  if (const auto* bulk = left.as<Bulk>()) return *bulk == *right.as<Bulk>();
  if (const auto* status = left.as<Status>()) return *status == *right.as<Status>();
  if (const auto* error = left.as<Error>()) return error->code() == right.as<Error>()->code();
  if (const auto* items = left.as<Array>()) return std::ranges::equal(*items, *right.as<Array>(), equivalent);
  const auto shape = left.as<Null>()->shape;
  const auto other = right.as<Null>()->shape;
  return shape == other || shape == Null::Shape::unrecorded || other == Null::Shape::unrecorded;
}

std::size_t memory_bytes(const Reply& reply) {
  std::size_t bytes = sizeof(Reply);
  if (const auto* bulk = reply.as<Bulk>()) return bytes + bulk->bytes.size();
  if (const auto* status = reply.as<Status>()) return bytes + status->text.size();
  if (const auto* error = reply.as<Error>()) return bytes + error->text.size();
  if (const auto* items = reply.as<Array>()) {
    for (const Reply& item : *items) bytes += memory_bytes(item);
  }
  return bytes;
}

}  // namespace redlin
