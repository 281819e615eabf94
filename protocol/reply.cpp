#include "protocol/reply.h"

#include <algorithm>

#include "protocol/text.h"

namespace redlin {
namespace {

void group_in_twos(Array& items) {
  Array groups(items.size() / 2, Array(2));
  for (std::size_t i = 0; i < 2 * groups.size(); ++i)
    std::get<Array>(groups[i / 2])[i % 2] = std::move(items[i]);
  items = std::move(groups);
}

void convert_to_resp2(Reply& reply) {
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) convert_to_resp2(item);
    if (reply.type == ReplyType::keyed) group_in_twos(*items);
  } else if (reply.type == ReplyType::verbatim) {
    std::get<Bulk>(reply).bytes.erase(0, std::string_view("txt:").size());
  } else if (auto* null = std::get_if<Null>(&reply); null != nullptr && *null == null_resp3) {
    *null = null_string;
  }
  if (reply.type != ReplyType::several) reply.type = ReplyType::plain;
}

void convert_to_resp3(Reply& reply) {
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) convert_to_resp3(item);
    if (reply.type == ReplyType::keyed) reply.type = ReplyType::map;
    if (reply.type != ReplyType::pairs) return;
    group_in_twos(*items);
    reply.type = ReplyType::plain;
  } else if (auto* null = std::get_if<Null>(&reply)) {
    *null = null_resp3;
  }
}

bool same_double(const Bulk& left, const Bulk& right) {
  const auto first = parse_double(left.bytes);
  const auto second = parse_double(right.bytes);
  return first && first == second && left.bytes.starts_with('-') == right.bytes.starts_with('-');
}

}  // namespace

bool operator==(const Reply& left, const Reply& right) {
  using Contents = std::variant<Null, Integer, Bulk, Status, Error, Array>;
  return left.type == right.type && static_cast<const Contents&>(left) == static_cast<const Contents&>(right);
}

Reply in_protocol(Reply reply, Protocol protocol) {
  protocol == Protocol::resp2 ? convert_to_resp2(reply) : convert_to_resp3(reply);
  return reply;
}

bool equivalent(const Reply& left, const Reply& right) {
  if (left.index() != right.index() || left.type != right.type) return false;
  if (const auto* integer = left.as<Integer>()) return *integer == *right.as<Integer>();
  if (const auto* bulk = left.as<Bulk>())
    return *bulk == *right.as<Bulk>() ||
           (left.type == ReplyType::real && same_double(*bulk, *right.as<Bulk>()));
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
