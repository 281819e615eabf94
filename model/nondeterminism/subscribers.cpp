// Free choices about subscriptions: what subscribers outside the history add, and the order of confirmations.
#include <algorithm>

#include "model/context.h"

namespace redlin::model {

std::int64_t Nondeterminism::subscriber_count(std::int64_t least, std::optional<std::size_t> index) {
  if (context_.caller != Caller::script) {
    const Reply* seen = observed_;
    if (const Array* items = seen != nullptr && index ? seen->as<Array>() : nullptr)
      seen = *index < items->size() ? &(*items)[*index] : nullptr;
    return seen != nullptr && seen->is<Integer>() ? std::max(least, seen->as<Integer>()->value) : least;
  }
  if (context_.reply_use == ReplyUse::ignored ||
      (context_.environment.reply_is_used && script_reply_ == nullptr))
    return least;
  context_.has_guessed_subscribers = true;
  auto counts = integers_in_script_reply();
  std::erase_if(counts, [&](std::int64_t count) { return count < least + 2; });
  counts.insert(counts.begin(), {least, least + 1});
  if (context_.affords(static_cast<double>(counts.size())))
    return counts[context_.choices.pick(counts.size())];
  context_.choices.note_sampled("a script publishes many messages, each to any number of subscribers");
  return least;
}

std::vector<std::string_view> Nondeterminism::listed_channels() {
  context_.has_guessed_subscribers |= context_.caller == Caller::script;
  std::vector<std::string_view> names;
  for_each_leaf(nearest_reply(), [&](const Reply& leaf) {
    if (const Bulk* name = leaf.as<Bulk>()) names.push_back(name->bytes);
  });
  return names;
}

std::vector<std::string_view> Nondeterminism::confirmation_order(std::vector<std::string_view> sorted) const {
  if (observed_ == nullptr || observed_->type != ReplyType::several) return sorted;
  std::vector<std::string_view> seen;
  for (const Reply& confirmation : std::get<Array>(*observed_)) {
    const Array* parts = confirmation.as<Array>();
    if (parts != nullptr && parts->size() > 1 && (*parts)[1].is<Bulk>())
      seen.push_back((*parts)[1].as<Bulk>()->bytes);
  }
  std::vector<std::string_view> in_order = seen;
  std::ranges::sort(in_order);
  return in_order == sorted ? seen : sorted;
}

}  // namespace redlin::model
