// The facts of the list commands.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "checker/redis/collections/fact_writer.h"

namespace redlin::collections {
namespace {

Side side_named(std::string_view word) { return is_word(word, "LEFT") ? Side::left : Side::right; }

// The reply is the new length.
void grows_by(FactWriter& writer, std::int64_t added) {
  const auto length = writer.count();
  writer.resizes(length ? added : 0, added);
  if (length) writer.has_size(*length, *length);
}

template <Side To, bool MustExist>
void pushes(FactWriter& writer) {
  const Args elements = writer.args.subspan(2);
  if (MustExist ? writer.count() == 0 : writer.count() == std::ssize(elements)) writer.is_empty();
  if (MustExist && writer.count() == 0) return;
  for (const auto element : elements) writer.puts({.element = element, .side = To});
  grows_by(writer, std::ssize(elements));
}

template <Side From>
void pops_items(FactWriter& writer) {
  writer.pops(rows_of(writer.strings(), Column::none), From, writer.number_at(2).value_or(1));
}

template <Side From>
void waits_for_item(FactWriter& writer) {
  writer.pops_first_of(writer.args.subspan(1, writer.args.size() - 2), From, 1, false);
}

template <std::size_t CountAt>
void pops_many_items(FactWriter& writer) {
  writer.pops_many(CountAt, "LEFT", false);
}

void moves_item(FactWriter& writer, Side from, Side to) {
  const auto moved = writer.strings();
  if (writer.args[1] == writer.key) writer.pops(rows_of(moved, Column::none), from, 1);
  if (writer.args[2] != writer.key) return;
  if (writer.reply == nullptr) writer.add(fact::Disturbs{fact::Disturbs::rewrites});
  if (!moved.empty()) writer.puts({.element = moved[0], .side = to});
  writer.resizes(std::ssize(moved), writer.reply == nullptr ? 1 : std::ssize(moved));
}

void moves_between_sides(FactWriter& writer) {
  moves_item(writer, side_named(writer.args[3]), side_named(writer.args[4]));
}

void moves_right_to_left(FactWriter& writer) { moves_item(writer, Side::right, Side::left); }

// LRANGE, and LINDEX with its one index.
void reads_items(FactWriter& writer) {
  const auto start = writer.number_at(2);
  const auto stop = writer.number_at(writer.args.size() - 1);
  if (writer.reply != nullptr && start && stop)
    writer.shows_indexes(rows_of(writer.strings(), Column::none), *start, *stop, false);
}

void finds_item(FactWriter& writer) {
  if (writer.count()) writer.holds(writer.args[2], is_present);
  if (writer.reply != nullptr && writer.reply->is<Null>() && writer.args.size() == 3)
    writer.holds(writer.args[2], is_absent);
}

void replaces_item(FactWriter& writer) {
  using enum fact::Disturbs::Kind;
  const auto index = writer.number_at(2);
  const Side side = index == 0 ? Side::left : index == -1 ? Side::right : Side::anywhere;
  writer.add(fact::Disturbs{side == Side::left ? drops_left : side == Side::right ? drops_right : drops_any});
  writer.puts({.element = writer.args[3], .side = side});
}

void inserts_item(FactWriter& writer) {
  const auto length = writer.count();
  if (length == 0) return writer.is_empty();
  if (length) writer.holds(writer.args[3], length == -1 ? is_absent : is_present);
  if (length == -1) return;
  writer.puts({.element = writer.args[4]});
  grows_by(writer, 1);
}

void removes_items(FactWriter& writer) {
  const auto wanted = writer.number_at(2).value_or(0);
  const auto most = wanted == 0 ? unbounded : std::abs(wanted);
  const auto removed = writer.count();
  if (removed) writer.holds(writer.args[3], {.count = {*removed, *removed < most ? *removed : unbounded}});
  if (removed != 0) writer.removes(writer.args[3], wanted < 0 ? Side::right : Side::left, most);
  writer.resizes(-removed.value_or(most), -removed.value_or(0));
}

void trims(FactWriter& writer) {
  const auto start = writer.number_at(2);
  const auto stop = writer.number_at(3);
  if (!start || !stop) return;
  if (start != 0) writer.add(fact::Disturbs{fact::Disturbs::drops_left});
  if (stop != -1) writer.add(fact::Disturbs{fact::Disturbs::drops_right});
  const bool same_sign = (*start < 0) == (*stop < 0);
  const auto kept_max = same_sign ? std::max<std::int64_t>(*stop - *start + 1, 0) : unbounded;
  const bool keeps_one_side = start == 0 || stop == -1;
  writer.add(fact::Resizes{.by = {0, 0}, .floor = same_sign && keeps_one_side ? kept_max : 0});
  if (writer.reply != nullptr) writer.has_size(0, kept_max);
}

}  // namespace

std::span<const FactRule> list_rules() {
  static constexpr auto rules = std::to_array<FactRule>({
      {"LPUSH", pushes<Side::left, false>},
      {"RPUSH", pushes<Side::right, false>},
      {"LPUSHX", pushes<Side::left, true>},
      {"RPUSHX", pushes<Side::right, true>},
      {"LPOP", pops_items<Side::left>},
      {"RPOP", pops_items<Side::right>},
      {"LLEN", reads_size},
      {"LINDEX", reads_items},
      {"LRANGE", reads_items},
      {"LPOS", finds_item},
      {"LSET", replaces_item},
      {"LINSERT", inserts_item},
      {"LREM", removes_items},
      {"LTRIM", trims},
      {"LMOVE", moves_between_sides, false},
      {"BLMOVE", moves_between_sides, false},
      {"RPOPLPUSH", moves_right_to_left, false},
      {"BRPOPLPUSH", moves_right_to_left, false},
      {"LMPOP", pops_many_items<1>, false},
      {"BLMPOP", pops_many_items<2>, false},
      {"BLPOP", waits_for_item<Side::left>, false},
      {"BRPOP", waits_for_item<Side::right>, false},
  });
  return rules;
}

}  // namespace redlin::collections
