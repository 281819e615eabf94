// The facts of the commands on sets, hashes and bits.
#include <array>

#include "checker/redis/collections/fact_writer.h"
#include "protocol/text.h"

namespace redlin::collections {
namespace {

// Calls `use` with each element that the command names and its part of the reply.
template <class Use>
void for_each_answer(const FactWriter& writer, Use use) {
  if (writer.reply == nullptr) return;
  const Args elements = writer.args.subspan(2);
  const auto* items = writer.reply->as<Array>();
  const auto answers = items != nullptr ? std::span(*items) : std::span(writer.reply, 1);
  for (std::size_t i = 0; i < std::min(elements.size(), answers.size()); ++i) use(elements[i], answers[i]);
}

void tests_members(FactWriter& writer) {
  for_each_answer(writer, [&](std::string_view element, const Reply& answer) {
    writer.holds(element, answer == Reply(Integer{0}) ? is_absent : is_present);
  });
}

// SADD, HSET and HMSET.
template <Column Values>
void adds_members(FactWriter& writer) {
  const auto rows = rows_of(writer.args.subspan(2), Values);
  const auto added = writer.count();
  for (const auto& row : rows) {
    if (const auto before = before_adding(added, rows.size())) writer.holds(row.element, *before);
    if (Values != Column::none || added != 0) writer.puts({row.element, row.value.value_or(ElementValue())});
  }
  writer.resizes(added.value_or(0), added.value_or(std::ssize(rows)));
}

template <Column Values>
void lists_members(FactWriter& writer) {
  if (writer.reply == nullptr) return;
  auto rows = rows_of(writer.strings(), Values);
  writer.has_size(std::ssize(rows), std::ssize(rows));
  writer.shows({.rows = std::move(rows), .ordered = false, .none_before = true, .none_after = true}, false);
}

void lists_values(FactWriter& writer) {
  const auto size = std::ssize(writer.strings());
  if (writer.reply != nullptr) writer.has_size(size, size);
}

void pops_members(FactWriter& writer) {
  writer.pops(rows_of(writer.strings(), Column::none), Side::anywhere, writer.number_at(2).value_or(1));
}

void moves_member(FactWriter& writer) {
  const auto member = writer.args[3];
  const auto moved = writer.count();
  if (writer.args[1] == writer.key) {
    if (moved) writer.holds(member, moved == 0 ? is_absent : is_present);
    if (moved == 0 || writer.args[2] == writer.key) return;
    writer.removes(member);
    writer.resizes(-1, -moved.value_or(0));
  } else if (writer.args[2] == writer.key && moved != 0) {
    writer.puts({member});
    writer.resizes(0, 1);
  }
}

void adds_new_field(FactWriter& writer) {
  const auto added = writer.count();
  if (const auto before = before_adding(added, 1)) writer.holds(writer.args[2], *before);
  if (added != 0) writer.puts({.element = writer.args[2], .value = writer.args[3], .only_if = is_absent});
  writer.resizes(added.value_or(0), added.value_or(1));
}

void reads_fields(FactWriter& writer) {
  for_each_answer(writer, [&](std::string_view field, const Reply& answer) {
    const auto* text = answer.as<Bulk>();
    writer.holds(field,
                 text == nullptr ? is_absent : ElementCondition{{1, 1}, {}, std::string_view(text->bytes)});
  });
}

void adds_integer(FactWriter& writer) {
  std::optional<double> sum;
  if (writer.count()) sum = static_cast<double>(writer.reply->as<Integer>()->value);
  increments(writer, writer.args[2], parse_double(writer.args[3]), sum, sum);
}

void adds_float(FactWriter& writer) {
  const auto texts = writer.strings();
  if (texts.empty()) return increments(writer, writer.args[2], {}, {}, {});
  increments(writer, writer.args[2], parse_double(writer.args[3]), parse_double(texts[0]), texts[0]);
}

// An offset has only one spelling, so its text names the bit.
void sets_bit(FactWriter& writer) {
  const auto offset = writer.args[2];
  const auto before = writer.count();
  const std::int64_t after = writer.args[3] == "1" ? 1 : 0;
  tests_members(writer);
  if (before == after) return;
  if (after == 1) {
    writer.puts({offset});
  } else {
    writer.removes(offset);
  }
  writer.resizes(after - before.value_or(1), after - before.value_or(0));
}

void counts_bits(FactWriter& writer) {
  if (writer.args.size() == 2) return reads_size(writer);
  if (const auto count = writer.count()) writer.has_size(*count, unbounded);
}

}  // namespace

std::span<const FactRule> member_rules() {
  static constexpr auto rules = std::to_array<FactRule>({
      {"SADD", adds_members<Column::none>},
      {"SREM", removes_named},
      {"SCARD", reads_size},
      {"SISMEMBER", tests_members},
      {"SMISMEMBER", tests_members},
      {"SMEMBERS", lists_members<Column::none>},
      {"SMOVE", moves_member, false},
      {"SPOP", pops_members},
      {"SRANDMEMBER", picks_at_random},

      {"HSET", adds_members<Column::text>},
      {"HMSET", adds_members<Column::text>},
      {"HSETNX", adds_new_field},
      {"HGET", reads_fields},
      {"HMGET", reads_fields},
      {"HDEL", removes_named},
      {"HEXISTS", tests_members},
      {"HLEN", reads_size},
      {"HKEYS", lists_members<Column::none>},
      {"HVALS", lists_values},
      {"HGETALL", lists_members<Column::text>},
      {"HINCRBY", adds_integer},
      {"HINCRBYFLOAT", adds_float},
      {"HRANDFIELD", picks_at_random},

      {"GETBIT", tests_members},
      {"SETBIT", sets_bit},
      {"BITCOUNT", counts_bits},
  });
  return rules;
}

}  // namespace redlin::collections
