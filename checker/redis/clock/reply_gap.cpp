#include "checker/redis/clock/reply_gap.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace redlin {
namespace {

constexpr std::int64_t precision_us = 64;
constexpr double no_number = std::numeric_limits<double>::infinity();

std::optional<double> number_at(std::string_view text, std::size_t at) {
  double number = 0;
  const auto result = std::from_chars(text.data() + at, text.data() + text.size(), number);
  return result.ec == std::errc() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

ReplyGap gap_between_texts(std::string_view given, std::string_view recorded, std::uint32_t place) {
  std::size_t at = std::ranges::mismatch(given, recorded).in1 - given.begin();
  while (at > 0 && (given[at - 1] == '.' || (given[at - 1] >= '0' && given[at - 1] <= '9'))) --at;
  if (at == 1 && given.front() == '-') at = 0;
  const auto from = number_at(given, at);
  const auto to = number_at(recorded, at);
  if (from && to && *from != *to) return {place, *from, *to - *from};
  return {place, 0, given < recorded ? no_number : -no_number};
}

std::size_t hash_of_text(const Reply& reply) {
  return reply.is<Bulk>() ? std::hash<std::string_view>()(std::get<Bulk>(reply).bytes) : 0;
}

ReplyGap gap_between_elements(const Reply& given, const Reply& recorded, std::uint32_t place) {
  ReplyGap gap{place, 0, no_number};
  if (given.is<Bulk>() && recorded.is<Bulk>()) {
    gap = gap_between_texts(std::get<Bulk>(given).bytes, std::get<Bulk>(recorded).bytes, place);
  } else if (given.is<Integer>() && recorded.is<Integer>()) {
    gap.given = static_cast<double>(std::get<Integer>(given).value);
    gap.distance = static_cast<double>(std::get<Integer>(recorded).value) - gap.given;
  }
  // A Unix time is no name.
  if (gap.given < 1e9) gap.texts = {hash_of_text(given), hash_of_text(recorded)};
  return gap;
}

// Where both hold the same names, each followed by a value, a wrong order of names may follow from wrong
// scores. So the values are compared by name. Closed if that does not apply.
ReplyGap gap_between_pairs(const Array& given, const Array& recorded, std::uint32_t place) {
  if (given.size() % 2 != 0 || given.size() < 4) return {};
  std::map<std::string_view, const Reply*> values;
  for (std::size_t i = 0; i < given.size(); i += 2) {
    if (given[i].is<Bulk>()) values.emplace(std::get<Bulk>(given[i]).bytes, &given[i + 1]);
  }
  for (std::size_t i = 0; i < recorded.size(); i += 2, place += 2) {
    const auto value = recorded[i].is<Bulk>() ? values.find(std::get<Bulk>(recorded[i]).bytes) : values.end();
    if (value == values.end() || value->second->is<Array>()) return {};
    if (equivalent(*value->second, recorded[i + 1])) continue;
    ReplyGap gap = gap_between_elements(*value->second, recorded[i + 1], place + 1);
    gap.texts = {hash_of_text(recorded[i])};
    return gap;
  }
  return {};
}

// Advances `place` past the elements that agree.
ReplyGap first_gap(const Reply& given, const Reply& recorded, std::uint32_t& place) {
  if (!given.is<Array>() || !recorded.is<Array>()) {
    ++place;
    return equivalent(given, recorded) ? ReplyGap() : gap_between_elements(given, recorded, place - 1);
  }
  const auto& ours = std::get<Array>(given);
  const auto& theirs = std::get<Array>(recorded);
  if (ours.size() != theirs.size())
    return {place, 0, static_cast<double>(std::ssize(theirs) - std::ssize(ours))};
  ReplyGap gap = gap_between_pairs(ours, theirs, ++place);
  for (std::size_t i = 0; i < ours.size() && gap.is_closed(); ++i) gap = first_gap(ours[i], theirs[i], place);
  return gap;
}

class ReadingSearch {
 public:
  explicit ReadingSearch(const GapAtReading& gap_at) : gap_at_(gap_at) {}

  ReadingProbe probe(std::int64_t reading_us) {
    --probes_left_;
    return {reading_us, gap_at_(reading_us)};
  }

  std::optional<std::int64_t> between(const ReadingProbe& near, const ReadingProbe& far, bool interpolates) {
    if (far.gap.is_closed()) return nearest_fit(near.reading_us, far.reading_us, gap_at_);
    const bool same_place = near.gap.place == far.gap.place;
    const std::int64_t width = far.reading_us - near.reading_us;
    const bool is_measured = std::isfinite(near.gap.distance) && std::isfinite(far.gap.distance);
    if ((same_place && (near.gap.distance > 0) == (far.gap.distance > 0)) ||
        std::abs(width) < (is_measured ? 2 : precision_us / 4) || probes_left_ <= 0)
      return std::nullopt;
    // Interpolation finds a linear reply at once. Taking turns with bisection bounds the work for any other.
    const double share = near.gap.distance / (near.gap.distance - far.gap.distance);
    interpolates = interpolates && same_place && share > 0 && share < 1;
    const std::int64_t step = std::clamp<std::int64_t>(
        std::llround(static_cast<double>(std::abs(width)) * (interpolates ? share : 0.5)), 1,
        std::abs(width) - 1);
    const ReadingProbe middle = probe(near.reading_us + (width > 0 ? step : -step));
    if (middle.gap.is_closed() && interpolates) return middle.reading_us;
    const auto found = between(near, middle, !interpolates);
    return found ? found : between(middle, far, !interpolates);
  }

 private:
  const GapAtReading& gap_at_;
  int probes_left_ = 128;  // Enough to bisect a century down to a microsecond.
};

}  // namespace

ReplyGap gap_between(const Reply& given, const Reply& recorded) {
  std::uint32_t place = 0;
  return first_gap(given, recorded, place);
}

std::int64_t nearest_fit(std::int64_t misses_us, std::int64_t fits_us, const GapAtReading& gap_at) {
  while (std::abs(fits_us - misses_us) > precision_us) {
    const std::int64_t middle_us = misses_us + ((fits_us - misses_us) / 2);
    (gap_at(middle_us).is_closed() ? fits_us : misses_us) = middle_us;
  }
  return fits_us;
}

std::optional<std::int64_t> find_reading(const ReadingProbe& start, ClockRange range,
                                         const GapAtReading& gap_at) {
  ReadingSearch search(gap_at);
  for (const std::int64_t end_us : {range.latest_us, range.earliest_us}) {
    if (end_us == start.reading_us) continue;
    if (const auto found = search.between(start, search.probe(end_us), true)) return found;
  }
  return std::nullopt;
}

}  // namespace redlin
