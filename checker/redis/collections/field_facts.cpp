// The facts of the commands that list fields after the word FIELDS. They hold only for a hash in which no
// field expires during the history, where a deadline either removes a field at once or does nothing.
#include <algorithm>
#include <array>

#include "checker/redis/collections/fact_writer.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin::collections {
namespace {

// Calls `use` with each field and its part of the reply, which is null if the reply is not known.
template <class Use>
void for_each_listed(const FactWriter& writer, Args fields, Use use) {
  const auto* answers = writer.reply != nullptr ? writer.reply->as<Array>() : nullptr;
  for (std::size_t i = 0; i < fields.size(); ++i)
    use(fields[i], answers != nullptr && i < answers->size() ? &(*answers)[i] : nullptr);
}

void drops_field(FactWriter& writer, std::string_view field, bool surely) {
  writer.add(fact::Removes{.element = field, .certain = surely});
  writer.resizes(-1, surely ? -1 : 0);
}

// Whether the option of HGETEX or HSETEX may be a deadline that has passed. A date may.
bool may_be_past(Args args) {
  return std::ranges::any_of(expiry_arguments(*find_command(args), args), [](const ExpiryArgument& expiry) {
    return expiry.unit.is_date || parse_integer(expiry.amount) == 0;
  });
}

void reads_value(FactWriter& writer, std::string_view field, const Reply* answer) {
  if (answer == nullptr) return;
  const auto* text = answer->as<Bulk>();
  writer.holds(field,
               text == nullptr ? is_absent : ElementCondition{{1, 1}, {}, std::string_view(text->bytes)});
}

// HTTL and its like, and HPERSIST.
void tests_fields(FactWriter& writer) {
  for_each_listed(writer, writer.args.subspan(4), [&](std::string_view field, const Reply* answer) {
    if (answer != nullptr) writer.holds(field, *answer == Reply(Integer{-2}) ? is_absent : is_present);
  });
}

void expires_fields(FactWriter& writer) {
  for_each_listed(writer, listed_fields(writer.args.subspan(3)),
                  [&](std::string_view field, const Reply* answer) {
                    if (answer != nullptr)
                      writer.holds(field, *answer == Reply(Integer{-2}) ? is_absent : is_present);
                    if (answer == nullptr || *answer == Reply(Integer{2}))
                      drops_field(writer, field, answer != nullptr);
                  });
}

void takes_fields(FactWriter& writer) {
  for_each_listed(writer, writer.args.subspan(4), [&](std::string_view field, const Reply* answer) {
    reads_value(writer, field, answer);
    if (answer == nullptr || answer->is<Bulk>()) drops_field(writer, field, answer != nullptr);
  });
}

void reads_and_expires(FactWriter& writer) {
  const bool may_remove = may_be_past(writer.args);
  for_each_listed(writer, listed_fields(writer.args.subspan(2)),
                  [&](std::string_view field, const Reply* answer) {
                    reads_value(writer, field, answer);
                    if (may_remove) drops_field(writer, field, false);
                  });
}

void sets_and_expires(FactWriter& writer) {
  if (writer.count() == 0) return;
  const bool may_remove = may_be_past(writer.args);
  for (const auto& row : rows_of(listed_fields(writer.args.subspan(2), 2), Column::text)) {
    writer.puts({row.element, row.value});
    writer.resizes(0, 1);
    if (may_remove) drops_field(writer, row.element, false);
  }
}

}  // namespace

std::span<const FactRule> field_rules() {
  static constexpr auto rules = std::to_array<FactRule>({
      {"HEXPIRE", expires_fields},
      {"HPEXPIRE", expires_fields},
      {"HEXPIREAT", expires_fields},
      {"HPEXPIREAT", expires_fields},
      {"HTTL", tests_fields},
      {"HPTTL", tests_fields},
      {"HEXPIRETIME", tests_fields},
      {"HPEXPIRETIME", tests_fields},
      {"HPERSIST", tests_fields},
      {"HGETDEL", takes_fields},
      {"HGETEX", reads_and_expires},
      {"HSETEX", sets_and_expires},
  });
  return rules;
}

}  // namespace redlin::collections
