#include "checker/redis/collections/fact_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "protocol/text.h"

namespace redlin::collections {
namespace {

void collect_strings(const Reply& reply, std::vector<std::string_view>& strings) {
  if (const auto* string = reply.as<Bulk>()) strings.emplace_back(string->bytes);
  if (const auto* items = reply.as<Array>()) {
    for (const Reply& item : *items) collect_strings(item, strings);
  }
}

}  // namespace

std::optional<std::int64_t> FactWriter::number_at(std::size_t position) const {
  const auto number = position < args.size() ? parse_integer(args[position]) : std::nullopt;
  return number ? std::optional(std::clamp(*number, -unbounded, unbounded)) : std::nullopt;
}

std::optional<std::int64_t> FactWriter::count() const {
  if (reply == nullptr || !reply->is<Integer>()) return std::nullopt;
  return std::clamp(reply->as<Integer>()->value, -unbounded, unbounded);
}

std::vector<std::string_view> FactWriter::strings() const {
  std::vector<std::string_view> found;
  if (reply != nullptr) collect_strings(*reply, found);
  return found;
}

void FactWriter::holds(std::string_view element, const ElementCondition& condition) {
  add(fact::Holds{element, condition});
}

void FactWriter::puts(fact::Puts put) {
  put.certain = reply != nullptr;
  add(put);
}

void FactWriter::removes(std::string_view element, Side side, std::int64_t count) {
  add(fact::Removes{element, side, count, reply != nullptr});
}

void FactWriter::is_empty() {
  add(fact::Shows{.none_before = true, .none_after = true});
  has_size(0, 0);
}

void FactWriter::shows_indexes(std::vector<fact::Shows::Row> rows, std::int64_t start, std::int64_t stop,
                               bool reverse) {
  const auto shown = std::ssize(rows);
  // Fewer than it asked for, or all up to the end.
  const bool ran_out = start >= 0 && (stop == -1 || (stop >= start && shown <= stop - start));
  const bool whole_tail = start < 0 && stop == -1 && shown < -start;
  if (shown == 0 && (whole_tail || (ran_out && start == 0))) return is_empty();
  if (shown == 0) return has_size(0, ran_out ? start : unbounded);
  const auto least = std::max<std::int64_t>(start, 0) + shown;
  has_size(least, ran_out || whole_tail ? least : unbounded);
  shows(
      {.rows = std::move(rows), .none_before = start == 0 || whole_tail, .none_after = ran_out || stop == -1},
      reverse);
}

void FactWriter::shows(fact::Shows listing, bool reverse) {
  if (reverse) {
    std::ranges::reverse(listing.rows);
    std::swap(listing.none_before, listing.none_after);
  }
  add(std::move(listing));
}

void FactWriter::pops(std::vector<fact::Shows::Row> rows, Side side, std::int64_t count) {
  using enum fact::Disturbs::Kind;
  if (count <= 0) return;
  if (reply == nullptr) {
    add(fact::Disturbs{side == Side::left ? drops_left : side == Side::right ? drops_right : drops_any});
    return resizes(-count, 0);
  }
  const auto taken = std::ssize(rows);
  const bool ran_out = taken < count;
  has_size(taken, ran_out ? taken : unbounded);
  const bool ordered = side != Side::anywhere;
  shows({.rows = rows, .ordered = ordered, .none_before = ordered || ran_out, .none_after = ran_out},
        side == Side::right);
  for (const auto& row : rows) add(fact::Removes{.element = row.element, .side = side, .is_pop = true});
  if (taken > 0) resizes(-taken, -taken);
}

void FactWriter::pops_first_of(Args keys, Side side, std::int64_t count, bool with_scores) {
  const auto own = std::ranges::find(keys, key);
  if (own == keys.end()) return;
  const auto words = strings();
  if (words.empty()) return pops({}, side, count);
  if (words[0] == key) {
    if (phase == PopPhase::attempt) return;
    return pops(rows_of(std::span(words).subspan(1), with_scores ? Column::score : Column::none), side,
                count);
  }
  // A client that waits is served from whichever key gets data first.
  if (phase != PopPhase::end && own < std::ranges::find(keys, words[0])) is_empty();
}

void FactWriter::pops_many(std::size_t count_at, std::string_view left, bool with_scores) {
  const auto key_count = number_at(count_at).value_or(0);
  const std::size_t side_at = count_at + 1 + key_count;
  if (key_count <= 0 || side_at >= args.size()) return;
  pops_first_of(args.subspan(count_at + 1, key_count),
                is_word(args[side_at], left) ? Side::left : Side::right, number_at(side_at + 2).value_or(1),
                with_scores);
}

std::vector<fact::Shows::Row> rows_of(std::span<const std::string_view> strings, Column column) {
  const std::size_t width = column == Column::none ? 1 : 2;
  std::vector<fact::Shows::Row> rows;
  rows.reserve(strings.size() / width);
  for (std::size_t at = 0; at + width <= strings.size(); at += width) {
    auto& row = rows.emplace_back(fact::Shows::Row{strings[at]});
    if (column == Column::text) row.value = strings[at + 1];
    if (column == Column::score) row.value = parse_double(strings[at + 1]);
  }
  return rows;
}

void reads_size(FactWriter& writer) {
  const auto size = writer.count();
  if (size == 0) return writer.is_empty();
  if (size) writer.has_size(*size, *size);
}

void removes_named(FactWriter& writer) { removes_each(writer, writer.args.subspan(2)); }

void removes_each(FactWriter& writer, Args elements) {
  const auto removed = writer.count();
  for (const auto element : elements) {
    if (removed == std::ssize(elements)) writer.holds(element, is_present);
    if (removed == 0) {
      writer.holds(element, is_absent);
    } else {
      writer.removes(element);
    }
  }
  writer.resizes(-removed.value_or(std::ssize(elements)), -removed.value_or(0));
}

void picks_at_random(FactWriter& writer) {
  if (writer.reply == nullptr || writer.args.size() > 3) return;
  if (writer.reply->is<Null>() && writer.args.size() == 2) return writer.is_empty();
  for (const auto element : writer.strings()) writer.holds(element, is_present);
}

void increments(FactWriter& writer, std::string_view element, std::optional<double> by,
                std::optional<double> sum, std::optional<ElementValue> value) {
  CountRange growth{0, 1};
  if (by && sum && std::isfinite(*sum - *by)) {
    // Wider than the rounding of any server's sum, or of its text.
    const double rounding = ((std::abs(*sum) + std::abs(*by)) * 1e-14) + 1e-15;
    const NumberRange before{*sum - *by - rounding, *sum - *by + rounding};
    if (!before.contains(0)) growth.most = 0;
    writer.holds(element, {.count = {1 - growth.most, 1}, .range = before});
  }
  writer.puts({.element = element, .value = value});
  writer.resizes(growth.least, growth.most);
}

std::optional<ElementCondition> before_adding(std::optional<std::int64_t> added, std::size_t total) {
  if (added == 0) return is_present;
  return added == static_cast<std::int64_t>(total) ? std::optional(is_absent) : std::nullopt;
}

}  // namespace redlin::collections
