#include "explore/stall_lengths.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <vector>

namespace redlin::scenario {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr double date_min = 1e9;  // In seconds.

struct WrittenNumber {
  std::string_view text;
  double value = 0;
};

// Takes off the front of `text` what stands before its next number.
std::string_view take_words(std::string_view& text) {
  const std::string_view words = text.substr(0, text.find_first_of(decimal_digits));
  text.remove_prefix(words.size());
  return words;
}

WrittenNumber take_number(std::string_view& text) {
  WrittenNumber number;
  number.text = {text.begin(), std::from_chars(text.begin(), text.end(), number.value).ptr};
  text.remove_prefix(number.text.size());
  return number;
}

class StallFinder {
 public:
  explicit StallFinder(const StallSearch& search) : search_(search) {}

  StallLengths run() && {
    find_changes(search_.wants_all ? stall_ranges_max : few_changes);
    StallLengths found{.is_complete = !has_overflowed_};
    if (has_overflowed_) {
      // A failure is then likeliest where the code takes another way.
      changes_.resize(few_changes);
      ignores_amounts_ = true;
      find_changes(stall_ranges_max / 2);
    }
    // Whole seconds lose the most just before the next one.
    if (counts_seconds_) changes_.push_back(1000 - (search_.unix_ms % 1000));
    for (const std::int64_t change : changes_) found.lengths_ms.insert({change - 1, change});
    std::erase_if(found.lengths_ms,
                  [&](auto length) { return length == 0 || length > search_.stall_ms_max; });
    return found;
  }

 private:
  static constexpr std::size_t few_changes = 2;

  enum class Likeness : std::uint8_t {
    same,    // But for dates.
    moving,  // Some other number has moved as the clock did. That may be by chance.
    different,
  };

  void find_changes(std::size_t changes_max) {
    changes_max_ = changes_max;
    has_overflowed_ = false;
    // The series avoids round numbers, at which a rounded time would seem to move with the clock.
    std::set<std::int64_t> stalls{0, search_.stall_ms_max};
    for (std::int64_t stall = 1; stall < search_.stall_ms_max; stall = (stall * 7) + 6) stalls.insert(stall);
    for (const std::int64_t hint : search_.hints_ms) {
      if (hint > 0 && hint < search_.stall_ms_max) stalls.insert({hint - 1, hint, hint + 1});
    }
    for (auto low = stalls.begin(), high = std::next(low); high != stalls.end(); low = high++)
      bisect(*low, *high);
  }

  void bisect(std::int64_t low, std::int64_t high) {
    if (has_overflowed_ || are_alike(low, high)) return;
    if (high > low + 1) {
      bisect(low, (low + high) / 2);
      return bisect((low + high) / 2, high);
    }
    has_overflowed_ = changes_.size() >= changes_max_;
    if (!has_overflowed_) changes_.push_back(high);
  }

  // A reply that goes from 0 to 1 within one millisecond does not move with the clock. A third stall tells.
  bool are_alike(std::int64_t low, std::int64_t high) {
    const Likeness likeness = compare(low, high);
    if (likeness != Likeness::moving) return likeness == Likeness::same;
    if (high == low + 1)
      return compare(low, high + 1) == likeness || (low > 0 && compare(low - 1, high) == likeness);
    const std::int64_t middle = (low + high) / 2;
    return compare(low, middle) == likeness && compare(middle, high) == likeness;
  }

  const std::string& trace(std::int64_t stall_ms) {
    const auto known = traces_.find(stall_ms);
    return (known != traces_.end() ? known : traces_.emplace(stall_ms, search_.trace_after(stall_ms)).first)
        ->second;
  }

  Likeness compare(std::int64_t low, std::int64_t high) {
    std::string_view earlier = trace(low);
    std::string_view later = trace(high);
    Likeness likeness = Likeness::same;
    while (likeness != Likeness::different) {
      if (take_words(earlier) != take_words(later) || earlier.empty() != later.empty())
        return Likeness::different;
      if (earlier.empty()) break;
      likeness = std::max(likeness, compare(take_number(earlier), take_number(later), low, high));
    }
    return likeness;
  }

  Likeness compare(WrittenNumber earlier, WrittenNumber later, std::int64_t low, std::int64_t high) {
    constexpr std::size_t amount_size_min = 3;
    if (earlier.text == later.text) return Likeness::same;
    const bool are_dates = std::min(earlier.value, later.value) >= date_min;
    const auto has_moved_by = [&](double seconds) {
      return std::ranges::any_of(std::initializer_list<double>{1, 1e3, 1e6, 1e9}, [&](double per_second) {
        return std::abs((std::abs(later.value - earlier.value) / per_second) - seconds) < 2e-4;
      });
    };
    if (has_moved_by(static_cast<double>(high - low) / 1000))
      return are_dates ? Likeness::same : Likeness::moving;
    const std::int64_t seconds = ((search_.unix_ms + high) / 1000) - ((search_.unix_ms + low) / 1000);
    if (are_dates && seconds > 0 && has_moved_by(static_cast<double>(seconds))) {
      counts_seconds_ = true;
      return Likeness::same;
    }
    const bool are_amounts = std::max(earlier.text.size(), later.text.size()) >= amount_size_min;
    return ignores_amounts_ && are_amounts ? Likeness::same : Likeness::different;
  }

  const StallSearch& search_;
  std::map<std::int64_t, std::string> traces_;
  std::vector<std::int64_t> changes_;  // The first stall of each range but the first.
  std::size_t changes_max_ = 0;
  bool has_overflowed_ = false;
  bool ignores_amounts_ = false;
  bool counts_seconds_ = false;
};

}  // namespace

StallLengths find_stall_lengths(const StallSearch& search) { return StallFinder(search).run(); }

void add_lengths_in(std::string_view text, std::set<std::int64_t>& lengths_ms) {
  for (take_words(text); !text.empty(); take_words(text)) {
    const double value = take_number(text).value;
    if (value < date_min) lengths_ms.insert({std::llround(value), std::llround(value * 1000)});
  }
}

}  // namespace redlin::scenario
