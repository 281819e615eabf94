// A script often returns an unordered reply as it got it, which shows the order that the server chose.
#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "model/context.h"

namespace redlin::model {
namespace {

using RowTexts = std::vector<std::pair<std::string_view, std::string_view>>;

// Empty unless all are plain strings.
RowTexts sorted_row_texts(const Array& items, std::size_t width) {
  const auto is_text = [](const Reply& item) { return item.is<Bulk>() && item.type == ReplyType::plain; };
  if (width > 2 || !std::ranges::all_of(items, is_text)) return {};
  RowTexts texts;
  for (std::size_t at = 0; at + width <= items.size(); at += width)
    texts.emplace_back(std::get<Bulk>(items[at]).bytes, std::get<Bulk>(items[at + width - 1]).bytes);
  std::ranges::sort(texts);
  return texts;
}

// Finds the different arrays, anywhere in `part`, that hold just the wanted rows.
void collect_orders(const Reply& part, const RowTexts& wanted, std::size_t width,
                    std::vector<const Array*>& found) {
  const Array* items = part.as<Array>();
  if (items == nullptr) return;
  if (items->size() != wanted.size() * width || sorted_row_texts(*items, width) != wanted) {
    for (const Reply& item : *items) collect_orders(item, wanted, width, found);
  } else if (std::ranges::none_of(found, [&](const Array* known) { return *known == *items; })) {
    found.push_back(items);
  }
}

void order_maps_like(Reply& reply, const Reply& shown) {
  Array* items = std::get_if<Array>(&reply);
  const Array* others = shown.as<Array>();
  if (items == nullptr || others == nullptr || items->size() != others->size()) return;
  const std::size_t width = reply.type == ReplyType::map ? 2 : 1;
  for (std::size_t at = 0;
       (reply.type == ReplyType::map || reply.type == ReplyType::set) && at < items->size(); at += width) {
    for (std::size_t from = at; from < items->size(); from += width) {
      if (!equivalent((*items)[from], (*others)[at])) continue;
      for (std::size_t part = 0; part < width; ++part) std::swap((*items)[at + part], (*items)[from + part]);
      break;
    }
  }
  for (std::size_t at = 0; at < items->size(); ++at) order_maps_like((*items)[at], (*others)[at]);
}

}  // namespace

Reply Nondeterminism::table_order(Reply reply) const {
  if (observed_ != nullptr) order_maps_like(reply, *observed_);
  return reply;
}

Array Nondeterminism::listing(Array rows, std::size_t width) {
  const std::size_t size = rows.size() / width;
  // Then only the script's own reply can tell one order from another.
  const bool is_passed_on =
      context_.passes_reply_on && (script_reply_ != nullptr || !context_.environment.reply_is_used);
  if (size < 2 || (!is_passed_on && (script_reply_ == nullptr ||
                                     context_.could_afford(std::tgamma(static_cast<double>(size + 1))))))
    return any_order(std::move(rows), width);
  std::vector<const Array*> returned;
  const RowTexts wanted = sorted_row_texts(rows, width);
  if (wanted.empty()) return any_order(std::move(rows), width);
  if (script_reply_ != nullptr) collect_orders(*script_reply_, wanted, width, returned);
  if (returned.empty()) return is_passed_on ? rows : any_order(std::move(rows), width);
  if (!is_passed_on || !context_.could_afford(static_cast<double>(returned.size())))
    context_.choices.note_sampled("a script gets an unordered reply that can go too many ways");
  return *returned[context_.affords(static_cast<double>(returned.size()))
                       ? context_.choices.pick(returned.size())
                       : 0];
}

}  // namespace redlin::model
