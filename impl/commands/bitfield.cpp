// BITFIELD: integers of any width, packed into a string.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "impl/commands/bits.h"
#include "impl/commands/call.h"
#include "impl/store/bitmap.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::size_t field_bits_max = 64;

__extension__ using Wide = __int128;

struct FieldOperation {
  enum class Verb : std::uint8_t { get, set, add };
  enum class Overflow : std::uint8_t { wrap, saturate, fail };
  Verb verb = Verb::get;
  Overflow overflow = Overflow::wrap;
  bool is_signed = false;
  std::size_t width = 0;
  std::size_t offset = 0;
  std::int64_t operand = 0;

  [[nodiscard]] Wide span() const { return Wide{1} << width; }
  [[nodiscard]] Wide min() const { return is_signed ? -span() / 2 : 0; }
  [[nodiscard]] std::int64_t wrapped(Wide value) const {
    return static_cast<std::int64_t>(((value - min()) & (span() - 1)) + min());
  }

  [[nodiscard]] std::int64_t read(std::string_view bytes) const {
    Wide value = 0;
    for (std::size_t i = 0; i < width; ++i) value = value * 2 + (bit_at(bytes, offset + i) ? 1 : 0);
    return wrapped(value);
  }

  void write(std::string& bytes, std::int64_t value) const {
    const auto bits = static_cast<std::uint64_t>(value);
    for (std::size_t i = 0; i < width; ++i) put_bit(bytes, offset + i, ((bits >> (width - 1 - i)) & 1U) != 0);
  }

  // Empty when it overflows and must fail.
  [[nodiscard]] std::optional<std::int64_t> result(std::int64_t before) const {
    Wide value = verb == Verb::add ? Wide{before} + operand : operand;
    // An unsigned SET takes a negative operand for a huge one.
    if (verb == Verb::set && !is_signed) value = static_cast<std::uint64_t>(operand);
    const Wide clamped = std::clamp(value, min(), min() + span() - 1);
    if (clamped != value && overflow == Overflow::fail) return std::nullopt;
    return wrapped(overflow == Overflow::saturate ? clamped : value);
  }
};

// Reads the type, the offset and any operand, from `index` on.
std::optional<FieldOperation> field_arguments(const Call& call, std::size_t index, FieldOperation field) {
  const std::string_view type = call.args[index];
  field.is_signed = type.starts_with('i');
  if (field.is_signed || type.starts_with('u')) field.width = parse_integer(type.substr(1)).value_or(0);
  if (field.width == 0 || field.width > (field.is_signed ? field_bits_max : field_bits_max - 1)) {
    return call.fail("ERR Invalid bitfield type: use i1 to i64, or u1 to u63");
  }
  const auto offset = bit_offset(call, index + 1, field.width);
  if (!offset) return std::nullopt;
  const auto operand = field.verb == FieldOperation::Verb::get ? 0 : call.integer(index + 2);
  if (!operand) return std::nullopt;
  field.offset = *offset;
  field.operand = *operand;
  return field;
}

std::optional<std::vector<FieldOperation>> field_operations(const Call& call) {
  using enum FieldOperation::Overflow;
  using Verb = FieldOperation::Verb;
  std::vector<FieldOperation> fields;
  FieldOperation::Overflow overflow = wrap;
  for (std::size_t i = 2; i < call.args.size();) {
    const std::size_t left = call.args.size() - i;
    if (left >= 2 && call.is(i, "OVERFLOW")) {
      overflow = call.is(i + 1, "SAT") ? saturate : wrap;
      if (call.is(i + 1, "FAIL")) overflow = fail;
      if (overflow == wrap && !call.is(i + 1, "WRAP"))
        return call.fail("ERR Invalid OVERFLOW type specified");
      i += 2;
      continue;
    }
    Verb verb = call.is(i, "SET") ? Verb::set : Verb::get;
    if (call.is(i, "INCRBY")) verb = Verb::add;
    const std::size_t length = verb == Verb::get ? 3 : 4;
    if (left < length || (verb == Verb::get && !call.is(i, "GET"))) return call.fail(errors::syntax);
    const auto field = field_arguments(call, i + 1, {verb, overflow});
    if (!field) return std::nullopt;
    fields.push_back(*field);
    i += length;
  }
  return fields;
}

void bitfield(const Call& call) {
  using Verb = FieldOperation::Verb;
  const auto fields = field_operations(call);
  if (!fields) return;
  std::size_t written_end = 0;
  for (const FieldOperation& field : *fields) {
    if (field.verb != Verb::get) written_end = std::max(written_end, field.offset + field.width);
  }
  if (written_end > 0 && !call.spec.has(CommandSpec::writes)) {
    return call.out.error("ERR BITFIELD_RO only supports the GET subcommand");
  }
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const bool extended = written_end > 0 && extend_to_bit(*key, written_end - 1);
  bool wrote = false;
  call.out.array(fields->size());
  for (const FieldOperation& field : *fields) {
    const std::int64_t before = field.read(key->string());
    if (field.verb == Verb::get) {
      call.out.integer(before);
    } else if (const auto after = field.result(before)) {
      field.write(key->entry().editable_string(), *after);
      wrote = wrote || extended || *after != before;
      call.out.integer(field.verb == Verb::set ? before : *after);
    } else {
      call.out.null();
    }
  }
  // As in Redis, a string that grew only for fields that then failed alerts nobody.
  if (wrote) key->changed();
}

}  // namespace

Bindings bitfield_commands() {
  static constexpr auto bindings =
      std::to_array<Binding>({{"BITFIELD", bitfield}, {"BITFIELD_RO", bitfield}});
  return bindings;
}

}  // namespace redlin::impl
