#include "checker/redis/shown_json.h"

#include <algorithm>

#include "lua/json_order.h"

namespace redlin {

std::span<const std::string_view> ShownJson::orders_of(std::string_view encoded) {
  std::call_once(has_read_, [&] {
    for (const Operation& operation : history_.operations) {
      if (operation.reply) add(*operation.reply);
    }
  });
  const auto sorted = with_members_sorted(encoded);
  const auto found = sorted ? by_sorted_text_.find(*sorted) : by_sorted_text_.end();
  return found != by_sorted_text_.end() ? found->second : std::span<const std::string_view>();
}

void ShownJson::add(const Reply& reply) {
  if (const Array* items = reply.as<Array>()) {
    for (const Reply& item : *items) add(item);
  }
  const Bulk* text = reply.as<Bulk>();
  auto sorted = text != nullptr ? with_members_sorted(text->bytes) : std::nullopt;
  if (!sorted) return;
  auto& orders = by_sorted_text_[std::move(*sorted)];
  if (std::ranges::count(orders, text->bytes) == 0) orders.emplace_back(text->bytes);
}

}  // namespace redlin
