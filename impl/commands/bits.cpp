// Strings as arrays of bits. Bit 0 is the highest bit of the first byte.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::size_t word_bits = 64;

unsigned bit_mask(std::size_t bit) { return 0x80U >> (bit % 8); }

bool bit_at(std::string_view bytes, std::size_t bit) {
  return bit / 8 < bytes.size() && (static_cast<unsigned char>(bytes[bit / 8]) & bit_mask(bit)) != 0;
}

void put_bit(std::string& bytes, std::size_t bit, bool value) {
  if (bit_at(bytes, bit) == value) return;
  bytes[bit / 8] = static_cast<char>(static_cast<unsigned char>(bytes[bit / 8]) ^ bit_mask(bit));
}

std::uint64_t word_at(std::string_view bytes, std::size_t byte) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + byte, sizeof word);
  return word;
}

// True if the string had to be created or lengthened.
bool extend_to_bit(Key& key, std::size_t bit) {
  if (bit / 8 < key.string().size()) return false;
  key.ensure().editable_string().resize((bit / 8) + 1);
  return true;
}

// With a field width, "#2" means the third field.
std::optional<std::size_t> bit_offset(const Call& call, std::size_t index, std::size_t field_width = 0) {
  const bool in_fields = field_width > 0 && call.args[index].starts_with('#');
  const auto number =
      static_cast<std::size_t>(parse_integer(call.args[index].substr(in_fields ? 1 : 0)).value_or(-1));
  const std::size_t scale = in_fields ? field_width : 1;
  if (number > (resp_bulk_bytes_max * 8 - 1) / scale)
    return call.fail("ERR bit offset is not an integer or out of range");
  return number * scale;
}

void getbit(const Call& call) {
  const auto bit = bit_offset(call, 2);
  const auto key = bit ? call.open(1, Kind::string) : std::nullopt;
  if (key) call.out.boolean(bit_at(key->string(), *bit));
}

void setbit(const Call& call) {
  const auto bit = bit_offset(call, 2);
  if (!bit) return;
  const bool value = call.args[3] == "1";
  if (!value && call.args[3] != "0") return call.out.error("ERR bit is not an integer or out of range");
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const bool extended = extend_to_bit(*key, *bit);
  const bool before = bit_at(key->string(), *bit);
  put_bit(key->entry().editable_string(), *bit, value);
  key->changed_if(extended || before != value);
  call.out.boolean(before);
}

// The optional "start end BYTE|BIT" of BITCOUNT and BITPOS.
struct BitRange {
  IndexRange indexes;
  bool in_bits = false;

  [[nodiscard]] Ranks bits_of(std::string_view bytes) const {
    if (in_bits) return indexes.in_string(bytes.size() * 8);
    const Ranks ranks = indexes.in_string(bytes.size());
    return {ranks.begin * 8, ranks.end * 8};
  }
};

std::optional<BitRange> bit_range(const Call& call, std::size_t index) {
  const Args given = call.args.subspan(index);
  BitRange range{.in_bits = given.size() == 3 && is_word(given[2], "BIT")};
  if (given.size() > 2 && !range.in_bits && (given.size() > 3 || !is_word(given[2], "BYTE"))) {
    return call.fail(errors::syntax);
  }
  const auto first = given.empty() ? 0 : parse_integer(given[0]);
  const auto last = given.size() < 2 ? -1 : parse_integer(given[1]);
  if (!first || !last) return call.fail(errors::not_integer);
  range.indexes = {*first, *last};
  return range;
}

// The baseline x86-64 has no popcount instruction, and the library's routine is a call for each word.
std::size_t ones_in(std::uint64_t word) {
  word -= (word >> 1U) & 0x5555555555555555U;
  word = (word & 0x3333333333333333U) + ((word >> 2U) & 0x3333333333333333U);
  return (((word + (word >> 4U)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U) >> 56U;
}

void bitcount(const Call& call) {
  if (call.args.size() == 3) return call.out.error(errors::syntax);
  const auto range = bit_range(call, 2);
  const auto key = range ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  const std::string_view bytes = key->string();
  auto [bit, end] = range->indexes.backwards_from_end() ? Ranks{} : range->bits_of(bytes);
  std::size_t ones = 0;
  for (; bit < end && bit % 8 != 0; ++bit) ones += bit_at(bytes, bit) ? 1 : 0;
  for (; bit + word_bits <= end; bit += word_bits) ones += ones_in(word_at(bytes, bit / 8));
  for (; bit < end; ++bit) ones += bit_at(bytes, bit) ? 1 : 0;
  call.out.count(ones);
}

void bitpos(const Call& call) {
  const bool wanted = call.args[2] == "1";
  if (!wanted && call.args[2] != "0") return call.out.error("ERR The bit argument must be 1 or 0.");
  const auto range = bit_range(call, 3);
  const auto key = range ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  if (!key->exists()) return call.out.integer(wanted ? -1 : 0);
  const std::string_view bytes = key->string();
  const Ranks bits = range->bits_of(bytes);
  const std::uint64_t barren_word = wanted ? 0 : ~std::uint64_t{0};
  for (std::size_t bit = bits.begin; bit < bits.end; ++bit) {
    while (bit % 8 == 0 && bit + word_bits < bits.end && word_at(bytes, bit / 8) == barren_word)
      bit += word_bits;
    if (bit_at(bytes, bit) == wanted) return call.out.count(bit);
  }
  // With no end given, the string counts as padded with zeros.
  const bool padded = !wanted && call.args.size() < 5 && bits.size() > 0;
  padded ? call.out.count(bits.end) : call.out.integer(-1);
}

template <class Operation>
void combine_bits(std::string& result, std::string_view operand, Operation operation) {
  std::size_t byte = 0;
  for (; byte + 8 <= operand.size(); byte += 8) {
    const std::uint64_t word = operation(word_at(result, byte), word_at(operand, byte));
    std::memcpy(&result[byte], &word, sizeof word);
  }
  for (; byte < result.size(); ++byte) {
    result[byte] = static_cast<char>(operation(result[byte], byte < operand.size() ? operand[byte] : '\0'));
  }
}

void bitop(const Call& call) {
  const bool negate = call.is(1, "NOT");
  if (!negate && !call.is(1, "AND") && !call.is(1, "OR") && !call.is(1, "XOR"))
    return call.out.error(errors::syntax);
  if (negate && call.args.size() != 4)
    return call.out.error("ERR BITOP NOT must be called with a single source key.");
  std::vector<std::string_view> operands;
  std::size_t size = 0;
  for (std::size_t i = 3; i < call.args.size(); ++i) {
    const auto key = call.open(i, Kind::string);
    if (!key) return;
    size = std::max(size, operands.emplace_back(key->string()).size());
  }
  std::string result(size, negate || call.is(1, "AND") ? '\xff' : '\0');
  for (const std::string_view operand : operands) {
    if (call.is(1, "AND")) {
      combine_bits(result, operand, std::bit_and());
    } else if (call.is(1, "OR")) {
      combine_bits(result, operand, std::bit_or());
    } else {
      combine_bits(result, operand, std::bit_xor());
    }
  }
  Key destination = call.keys.open(call.args[2]);
  const bool existed = destination.exists();
  destination.erase();
  if (size > 0) destination.ensure().editable_string() = std::move(result);
  destination.changed_if(existed || size > 0);
  call.out.count(size);
}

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
  if (field.width == 0 || field.width > (field.is_signed ? word_bits : word_bits - 1)) {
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

Bindings bit_commands() {
  static constexpr auto bindings = std::to_array<Binding>({
      {"GETBIT", getbit},
      {"SETBIT", setbit},
      {"BITCOUNT", bitcount},
      {"BITPOS", bitpos},
      {"BITOP", bitop},
      {"BITFIELD", bitfield},
      {"BITFIELD_RO", bitfield},
  });
  return bindings;
}

}  // namespace redlin::impl
