#include "checker/redis/clock/suspects.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace redlin {
namespace {

constexpr std::array units_us{1e6, 1e3, 1.0};

// Every whole number in the command's words, the source of its script among them.
std::vector<double> numbers_in(Args words) {
  constexpr std::size_t numbers_max = 64;
  std::vector<double> numbers;
  for (const std::string_view word : words) {
    const char* end = word.data() + word.size();
    for (const char* at = word.data(); at < end && numbers.size() < numbers_max;) {
      std::uint64_t number = 0;
      at = std::max(at + 1, std::from_chars(at, end, number).ptr);
      if (number != 0 && std::ranges::count(numbers, static_cast<double>(number)) == 0)
        numbers.push_back(static_cast<double>(number));
    }
  }
  return numbers;
}

// Collects steps that may have stored a reading, each once.
class SuspectList {
 public:
  // Walks outwards from one time.
  struct Cursor {
    std::size_t earlier = 0;
    std::size_t later = 0;
  };

  explicit SuspectList(std::span<const TrialStep> steps) : steps_(steps), is_listed_(steps.size()) {}

  bool add(std::size_t position) {
    const TrialStep& step = steps_[position];
    if (is_listed_[position] || !step.reads_clock || !step.writes || step.is_retimed) return false;
    is_listed_[position] = true;
    positions.push_back(position);
    return true;
  }

  [[nodiscard]] Cursor cursor_at(std::int64_t reading_us) const {
    std::size_t position = steps_.size();
    while (position > 0 && steps_[position - 1].reading_us > reading_us) --position;
    return {position, position};
  }

  // Adds the next one on each side. False if there was none.
  bool add_next(Cursor& cursor) {
    const std::size_t count = positions.size();
    while (cursor.earlier > 0 && !add(--cursor.earlier)) continue;
    while (cursor.later < steps_.size() && !add(cursor.later++)) continue;
    return positions.size() > count;
  }

  std::vector<std::size_t> positions;

 private:
  std::span<const TrialStep> steps_;
  std::vector<bool> is_listed_;
};

}  // namespace

// The time that the target's wrong number shows, if it is a Unix time in a usual unit. Else its own reading.
std::int64_t ReadingSuspects::time_in_gap_us(std::size_t target) const {
  constexpr double year_us = 3e13;
  const TrialStep& step = order_.steps()[target];
  for (const double unit_us : units_us) {
    const double shown_us = (step.gap.given * unit_us) - static_cast<double>(order_.offset_us());
    if (std::abs(shown_us - static_cast<double>(step.reading_us)) < year_us) return std::llround(shown_us);
  }
  return step.reading_us;
}

void ReadingSuspects::note_guilty(std::size_t suspect, std::size_t target) {
  last_guilty_ = order_.steps()[suspect].id;
  last_age_us_ = time_in_gap_us(target) - order_.steps()[suspect].reading_us;
}

// A wrong name in the reply points to the latest steps that sent that name.
std::vector<std::size_t> ReadingSuspects::senders_of_gap(std::size_t target) const {
  constexpr std::size_t senders_max = 8;
  constexpr std::size_t name_bytes_max = 64;
  const auto& texts = order_.steps()[target].gap.texts;
  const auto is_in_gap = [&](std::string_view word) {
    return word.size() <= name_bytes_max &&
           std::ranges::count(texts, std::hash<std::string_view>()(word)) > 0;
  };
  std::vector<std::size_t> senders;
  if (texts.front() == 0 && texts.back() == 0) return senders;
  for (std::size_t position = target; position-- > 0 && senders.size() < senders_max;) {
    if (std::ranges::any_of(order_.operation(position).command.args(), is_in_gap))
      senders.push_back(position);
  }
  return senders;
}

// A script is given the length of its window or lease, or has it in its source.
std::vector<std::int64_t> ReadingSuspects::ages_named_by(std::size_t target) const {
  constexpr double age_min_us = 5000;
  const std::int64_t age_max_us = order_.steps()[target].reading_us - order_.steps().front().reading_us;
  std::vector<std::int64_t> ages_us;
  for (const double number : numbers_in(order_.operation(target).command.args())) {
    for (const double unit_us : units_us) {
      const double age_us = number * unit_us;
      if (age_us >= age_min_us && age_us <= static_cast<double>(age_max_us) + age_min_us)
        ages_us.push_back(std::llround(age_us));
    }
  }
  return ages_us;
}

std::vector<std::size_t> ReadingSuspects::of(std::size_t target, std::size_t rounds) const {
  const auto steps = std::span(order_.steps()).first(target);
  SuspectList list(steps);
  for (const std::size_t sender : senders_of_gap(target)) list.add(sender);
  const std::int64_t time_us = time_in_gap_us(target);
  std::vector cursors{list.cursor_at(time_us - last_age_us_), SuspectList::Cursor{target, target}};
  for (std::size_t round = 0; round < rounds; ++round) {
    const auto added = std::ranges::count_if(cursors, [&](auto& cursor) { return list.add_next(cursor); });
    if (round == 0) {
      const auto guilty = std::ranges::find(steps, last_guilty_, &TrialStep::id);
      if (guilty != steps.end()) list.add(guilty - steps.begin());
      for (const std::int64_t age_us : ages_named_by(target))
        cursors.push_back(list.cursor_at(time_us - age_us));
    }
    if (added == 0) break;
  }
  return std::move(list.positions);
}

}  // namespace redlin
