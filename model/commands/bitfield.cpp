#include <algorithm>

#include "model/commands/bits.h"
#include "model/commands/common.h"

namespace redlin::model {
namespace {

__extension__ using Wide = __int128;

struct BitField {
  enum class Verb : std::uint8_t { get, set, add };
  enum class Overflow : std::uint8_t { wrap, saturate, fail };
  Verb verb = Verb::get;
  Overflow overflow = Overflow::wrap;
  bool is_signed = false;
  std::size_t width = 0;
  std::size_t offset = 0;
  std::int64_t operand = 0;

  [[nodiscard]] Wide least() const { return is_signed ? -(Wide{1} << (width - 1)) : 0; }
  [[nodiscard]] Wide most() const { return least() + (Wide{1} << width) - 1; }
  [[nodiscard]] Wide wrapped(Wide value) const { return ((value - least()) & (most() - least())) + least(); }
};

// Reads the type, the offset and the operand.
bool parse_bit_field(Context& context, OptionReader& options, BitField& field) {
  const std::string_view type = options.next();
  const std::string_view offset_text = options.next();
  field.is_signed = type.starts_with('i');
  field.width = field.is_signed || type.starts_with('u') ? parse_count(type.substr(1)).value_or(0) : 0;
  if (field.width < 1 || field.width > (field.is_signed ? 64U : 63U)) return false;
  const auto offset = offset_text.starts_with('#')
                          ? parse_bit_offset(context, offset_text.substr(1), field.width)
                          : parse_bit_offset(context, offset_text);
  const auto operand = field.verb == BitField::Verb::get ? 0 : parse_integer(options.next());
  field.offset = offset.value_or(0);
  field.operand = operand.value_or(0);
  return offset && operand;
}

std::optional<std::vector<BitField>> parse_bit_fields(Context& context, Args args) {
  std::vector<BitField> fields;
  BitField field;
  for (OptionReader options(args, 2); !options.done();) {
    if (options.take("OVERFLOW", 1)) {
      if (options.take("WRAP")) {
        field.overflow = BitField::Overflow::wrap;
      } else if (options.take("SAT")) {
        field.overflow = BitField::Overflow::saturate;
      } else if (options.take("FAIL")) {
        field.overflow = BitField::Overflow::fail;
      } else {
        return std::nullopt;
      }
      continue;
    }
    if (options.take("GET", 2)) {
      field.verb = BitField::Verb::get;
    } else if (options.take("SET", 3)) {
      field.verb = BitField::Verb::set;
    } else if (options.take("INCRBY", 3)) {
      field.verb = BitField::Verb::add;
    } else {
      return std::nullopt;
    }
    if (!parse_bit_field(context, options, field)) return std::nullopt;
    fields.push_back(field);
  }
  return fields;
}

// Redis takes a signed field's room to be its maximum less the new value. Near the smallest int64 that
// overflows, and SAT then gives the maximum. Every recorded release does so, but another compiler need not.
bool saturates_wrongly(Context& context, const BitField& field) {
  static constexpr Tristate overflows = Tristate::either;
  return field.verb == BitField::Verb::set && field.overflow == BitField::Overflow::saturate &&
         field.is_signed && field.width < 64 && field.most() - field.operand > INT64_MAX &&
         context.holds(overflows);
}

// Sets `changed` if the field gets another value.
Reply apply_bit_field(Context& context, String& string, const BitField& field, bool& changed) {
  const Wide before = field.wrapped(bits_at(string, field.offset, field.width));
  if (field.verb == BitField::Verb::get) return Integer{static_cast<std::int64_t>(before)};

  // An unsigned field takes a negative value for a huge one.
  Wide after = field.is_signed ? Wide{field.operand} : Wide{static_cast<std::uint64_t>(field.operand)};
  if (field.verb == BitField::Verb::add) after = before + field.operand;
  if (after != field.wrapped(after) && field.overflow == BitField::Overflow::fail) return null_string;
  after = field.overflow == BitField::Overflow::wrap ? field.wrapped(after)
                                                     : std::clamp(after, field.least(), field.most());
  if (saturates_wrongly(context, field)) after = field.most();
  put_bits(string, field.offset, field.width, static_cast<std::uint64_t>(after));
  changed |= after != before;
  return Integer{static_cast<std::int64_t>(field.verb == BitField::Verb::add ? after : before)};
}

template <bool ReadOnly>
Reply bitfield(Context& context, Args args) {
  const auto fields = parse_bit_fields(context, args);
  if (!fields) return errors::syntax;
  const auto writes = [](const BitField& field) { return field.verb != BitField::Verb::get; };
  if (ReadOnly && std::ranges::any_of(*fields, writes)) return errors::syntax;
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  String after = *string;
  for (const BitField& field : *fields) {
    if (writes(field)) grow_to_bit(context, after, field.offset + field.width - 1);
  }
  const bool grew = after.size() != string->size();
  bool changed = false;
  Array replies;
  for (const BitField& field : *fields) replies.push_back(apply_bit_field(context, after, field, changed));
  // Redis grows the string even if every write then fails, but forgets to tell the watchers. A server may.
  bool all_failed = true;
  for (std::size_t i = 0; i < replies.size(); ++i)
    all_failed &= !writes((*fields)[i]) || replies[i].is<Null>();
  if (grew && all_failed && context.choices.pick(2) == 0) {
    context.keys.update_unnoticed(args[1], std::move(after));
  } else if (grew || changed) {
    context.keys.update(args[1], std::move(after));
  }
  return replies;
}

}  // namespace

Definitions bitfield_commands() { return {{"BITFIELD", bitfield<false>}, {"BITFIELD_RO", bitfield<true>}}; }

}  // namespace redlin::model
