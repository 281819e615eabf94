#include "checker/redis/shown_texts.h"

#include <algorithm>

#include "lua/json_order.h"

namespace redlin {

std::span<const std::string_view> ShownTexts::orders_of(std::string_view encoded) {
  std::call_once(has_read_, [&] {
    for_each_text([&](const Operation& /*operation*/, std::string_view text) {
      auto sorted = with_members_sorted(text);
      if (!sorted) return;
      auto& orders = by_sorted_text_[std::move(*sorted)];
      if (std::ranges::count(orders, text) == 0) orders.emplace_back(text);
    });
  });
  const auto sorted = with_members_sorted(encoded);
  const auto found = sorted ? by_sorted_text_.find(*sorted) : by_sorted_text_.end();
  return found != by_sorted_text_.end() ? found->second : std::span<const std::string_view>();
}

std::int64_t ShownTexts::last_shown_ns(std::string_view text) {
  std::call_once(has_read_times_, [&] {
    for_each_text([&](const Operation& operation, std::string_view shown) {
      std::int64_t& call_ns = last_calls_ns_.try_emplace(shown, INT64_MIN).first->second;
      call_ns = std::max(call_ns, operation.call_ns);
    });
  });
  const auto found = last_calls_ns_.find(text);
  return found != last_calls_ns_.end() ? found->second : INT64_MIN;
}

void ShownTexts::for_each_text(const std::function<void(const Operation&, std::string_view)>& visit) const {
  for (const Operation& operation : history_.operations) {
    std::vector<const Reply*> open;
    if (operation.reply) open.push_back(&*operation.reply);
    while (!open.empty()) {
      const Reply& reply = *open.back();
      open.pop_back();
      if (const Bulk* text = reply.as<Bulk>()) visit(operation, text->bytes);
      if (const Array* items = reply.as<Array>()) {
        for (const Reply& item : *items) open.push_back(&item);
      }
    }
  }
}

}  // namespace redlin
