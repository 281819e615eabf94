#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "checker/redis/collections/element_state.h"
#include "checker/redis/collections/step_order.h"

namespace redlin::collections {
namespace {

using checker::OperationId;

class ReadOrder {
 public:
  ReadOrder(const KeyFacts& key, std::vector<checker::Precedence>& order) : key_(key), order_(order) {}

  void add_write(OperationId step, const Fact& fact) {
    const auto* puts = std::get_if<fact::Puts>(&fact);
    const auto* removes = std::get_if<fact::Removes>(&fact);
    const bool is_plain = puts != nullptr ? puts->certain && puts->value && !puts->only_if
                                          : removes != nullptr && removes->certain;
    is_exact_ &=
        is_plain || (puts == nullptr && removes == nullptr && !std::holds_alternative<fact::Disturbs>(fact) &&
                     !std::holds_alternative<fact::SetsDeadline>(fact));
    if (!is_plain) return;
    const auto element = puts != nullptr ? puts->element : removes->element;
    auto& known = elements_[element];
    const auto index = static_cast<std::uint32_t>(writes_.size());
    if (known.last != none) writes_[known.last].next = index;
    known.put_count += puts != nullptr ? 1 : 0;
    writes_.push_back(
        {step, element, puts != nullptr ? puts->value : std::nullopt, std::exchange(known.last, index)});
  }

  // The steps come by call.
  void add_read(OperationId step, const Fact& fact) {
    const auto* holds = std::get_if<fact::Holds>(&fact);
    const auto* shows = std::get_if<fact::Shows>(&fact);
    if (holds == nullptr && shows == nullptr) return;
    const auto& read = key_.span(step);
    for (; called_ < writes_.size() && span_of(called_).call <= read.call; ++called_) {
      open_.push_back(called_);
      elements_[writes_[called_].element].last_called = called_;
    }
    std::erase_if(open_, [&](auto write) { return span_of(write).end < read.call; });
    for (const auto write : open_ | std::views::reverse | std::views::take(overlapping_max))
      compare(step, fact, write);
    // So many overlap a slow read that it would cost too much, unless few clients are at work.
    const auto later_max =
        open_.size() < overlapping_max ? writes_.size() : std::min(writes_.size(), called_ + overlapping_max);
    for (auto write = called_; write < later_max && span_of(write).call <= read.end; ++write)
      compare(step, fact, write);

    if (holds != nullptr && holds->condition.value)
      add_last_write(step, holds->element, *holds->condition.value);
    if (shows == nullptr) return;
    for (const auto& row : shows->rows) {
      if (row.value) add_last_write(step, row.element, *row.value);
    }
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  struct ElementWrite {
    OperationId step = 0;
    std::string_view element;
    std::optional<ElementValue> value;  // None for a removal.
    std::uint32_t previous = none;      // Of the same element, by call.
    std::uint32_t next = none;
    std::int64_t seen_at = std::numeric_limits<std::int64_t>::min();  // The call of its last reader so far.
  };
  struct WrittenElement {
    std::uint32_t last = none;
    std::uint32_t last_called = none;  // Before the read at hand.
    std::uint32_t put_count = 0;
  };

  [[nodiscard]] const checker::Span& span_of(std::uint32_t write) const {
    return key_.span(writes_[write].step);
  }

  // A read that overlaps a write sees what was there before it, or what it left.
  void compare(OperationId step, const Fact& fact, std::uint32_t index) {
    const ElementWrite& write = writes_[index];
    const ElementRules rules({write.element}, key_.family());
    if (!rules.concerns(fact) || !overlap(key_.span(step), span_of(index))) return;
    const auto fits = [&](const std::optional<ElementValue>& value) {
      ElementState state;
      if (value) state.occurrences.push_back({0, *value});
      states_.clear();
      rules.apply(fact, state, states_);
      return !states_.empty();
    };
    const auto advise = [&](bool write_is_first, bool is_guess) {
      order_.push_back({write_is_first ? write.step : step, write_is_first ? step : write.step, is_guess});
    };
    const bool is_put_once = elements_[write.element].put_count == 1;
    if (is_put_once && !fits(std::nullopt)) return advise(write.value.has_value(), !is_exact_);
    const auto is_near = [&](std::uint32_t other) {
      return other != none && span_of(other).end >= std::min(key_.span(step).call, span_of(index).call) &&
             span_of(other).call <= key_.span(step).end;
    };
    if (is_near(write.previous) || is_near(write.next) || (key_.family() == Family::list && !is_put_once))
      return;
    const bool fits_after = fits(write.value);
    if (fits_after != fits(write.previous != none ? writes_[write.previous].value : std::nullopt))
      advise(fits_after, !is_exact_ || !is_put_once);
  }

  // The write whose value a read shows came after those that overlap it.
  void add_last_write(OperationId step, std::string_view element, const ElementValue& value) {
    const auto known = elements_.find(element);
    if (known == elements_.end() || known->second.put_count < 2) return;
    const auto& read = key_.span(step);
    recent_.clear();
    auto since = checker::never;
    auto at = known->second.last_called;
    for (std::size_t count = 0; at != none && count < overlapping_max; ++count, at = writes_[at].previous) {
      // It was surely overwritten.
      if (since != checker::never && span_of(at).end < since) continue;
      recent_.push_back(at);
      if (since == checker::never && span_of(at).end < read.call) since = span_of(at).call;
    }
    const auto is_seen = [&](std::uint32_t write) {
      return writes_[write].value && are_equal(*writes_[write].value, value);
    };
    if (recent_.size() < 2 || std::ranges::count_if(recent_, is_seen) != 1) return;
    const auto seen = *std::ranges::find_if(recent_, is_seen);
    const auto advised_by = std::exchange(writes_[seen].seen_at, read.call);
    for (const auto other : recent_) {
      if (span_of(other).end >= advised_by && span_of(other).end < read.call &&
          overlap(span_of(other), span_of(seen)))
        order_.push_back({writes_[other].step, writes_[seen].step, !is_exact_});
    }
  }

  const KeyFacts& key_;
  std::vector<checker::Precedence>& order_;
  bool is_exact_ = true;              // Nothing else changes the key's elements.
  std::vector<ElementWrite> writes_;  // By call.
  boost::unordered_flat_map<std::string_view, WrittenElement, model::ItemHash> elements_;
  std::uint32_t called_ = 0;         // How many writes were called before the read at hand,
  std::vector<std::uint32_t> open_;  // and those of them that had not ended.
  std::vector<std::uint32_t> recent_;
  ElementRules::States states_;
};

}  // namespace

void add_read_order(const KeyFacts& key, checker::Budget& budget, std::vector<checker::Precedence>& order) {
  ReadOrder reads(key, order);
  key.for_each_fact(budget, [&](auto index, const Fact& fact) { reads.add_write(key.steps()[index], fact); });
  key.for_each_fact(budget, [&](auto index, const Fact& fact) { reads.add_read(key.steps()[index], fact); });
}

}  // namespace redlin::collections
