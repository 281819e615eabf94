#include "model/commands/bits.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

constexpr ErrorText bad_bit_offset{"ERR the bit offset is not an integer, or out of range"};
constexpr ErrorText bad_bit{"ERR a bit must be 0 or 1"};

bool bit_at(const String& string, std::size_t offset) { return bits_at(string, offset, 1) != 0; }

std::size_t ones_in(const String& string, IndexSpan bits) {
  return string.ones_before(bits.end) - string.ones_before(bits.begin);
}

// The bit's place within its byte.
unsigned mask_of_bit(std::size_t offset) { return 0x80U >> (offset % 8); }

Reply getbit(Context& context, Args args) {
  const auto offset = parse_bit_offset(context, args[2]);
  if (!offset) return bad_bit_offset;
  const auto string = context.keys.find<String>(args[1]);
  return string.wrong_type ? errors::wrong_type : flag_reply(bit_at(*string, *offset));
}

Reply setbit(Context& context, Args args) {
  const auto offset = parse_bit_offset(context, args[2]);
  if (!offset) return bad_bit_offset;
  if (args[3] != "0" && args[3] != "1") return bad_bit;
  const auto string = context.keys.find<String>(args[1]);
  if (string.wrong_type) return errors::wrong_type;
  const bool old = bit_at(*string, *offset);
  String changed = *string;
  grow_to_bit(context, changed, *offset);
  put_bits(changed, *offset, 1, args[3] == "1" ? 1 : 0);
  if (changed != *string) context.keys.update(args[1], std::move(changed));
  return flag_reply(old);
}

// The optional start, end and unit of BITCOUNT and BITPOS.
struct BitRange {
  std::int64_t start = 0;
  std::int64_t stop = -1;
  bool in_bits = false;

  [[nodiscard]] IndexSpan bits_of(const String& string) const {
    if (in_bits) return byte_span(start, stop, string.size() * 8);
    const IndexSpan bytes = byte_span(start, stop, string.size());
    return {bytes.begin * 8, bytes.end * 8};
  }
};

std::optional<BitRange> parse_bit_range(Context& context, Args range) {
  const auto start = range.empty() ? 0 : parse_integer(range[0]);
  const auto stop = range.size() < 2 ? -1 : parse_integer(range[1]);
  if (!start || !stop || range.size() > 3) return std::nullopt;
  if (range.size() < 3) return BitRange{*start, *stop};
  if (!is_word(range[2], "BIT") && !is_word(range[2], "BYTE")) return std::nullopt;
  if (!context.holds(context.dialect.has_redis_7_options)) return std::nullopt;
  return BitRange{*start, *stop, is_word(range[2], "BIT")};
}

Reply bitcount(Context& context, Args args) {
  auto range = parse_bit_range(context, args.subspan(2));
  if (args.size() == 3 && !context.holds(quirk::bitcount_takes_lone_start)) range.reset();
  if (!range && args.size() == 5 && context.holds(quirk::bitcount_unit_checked_last)) {
    range = parse_bit_range(context, args.subspan(2, 2));
    if (range && (range->start >= 0 || range->start <= range->stop)) range.reset();
  }
  const auto string = context.keys.find<String>(args[1]);
  if (!range && (string.exists || context.holds(quirk::bit_range_checked_first))) return errors::syntax;
  if (string.wrong_type) return errors::wrong_type;
  if (!range || (range->start < 0 && range->start > range->stop)) return Integer{0};
  return count_reply(ones_in(*string, range->bits_of(*string)));
}

Reply bitpos(Context& context, Args args) {
  if (args[2] != "0" && args[2] != "1") return bad_bit;
  const bool wanted = args[2] == "1";
  const auto range = parse_bit_range(context, args.subspan(3));
  const auto string = context.keys.find<String>(args[1]);
  if (!range && (string.exists || context.holds(quirk::bit_range_checked_first))) return errors::syntax;
  if (string.wrong_type) return errors::wrong_type;
  if (!range || !string.exists) return Integer{wanted ? -1 : 0};
  const IndexSpan bits = range->bits_of(*string);
  const auto none_wanted_through = [&](std::size_t last) {
    const IndexSpan passed{bits.begin, last + 1};
    return ones_in(*string, passed) == (wanted ? 0 : passed.size());
  };
  const auto offsets = std::views::iota(bits.begin, bits.end);
  const auto found = std::ranges::partition_point(offsets, none_wanted_through);
  if (found != offsets.end()) return count_reply(*found);
  // Unless an end was given, the zeros after the string count.
  return !wanted && args.size() < 5 && bits.size() > 0 ? count_reply(bits.end) : Integer{-1};
}

// For eight bits at a time: whether the first source has them, and how many of the other sources do.
struct BitTally {
  unsigned first = 0;
  unsigned any = 0;
  unsigned all = 0xff;
  unsigned odd = 0;
  unsigned several = 0;

  void add(unsigned other) {
    several |= any & other;
    any |= other;
    all &= other;
    odd ^= other;
  }
};

struct BitFormula {
  std::string_view name;
  unsigned (*result)(const BitTally&);
  std::size_t sources_min = 1;
  std::size_t sources_max = SIZE_MAX;
  bool is_in_every_release = false;
};

constexpr auto bit_formulas = std::to_array<BitFormula>({
    {.name = "AND",
     .result = [](const BitTally& bits) { return bits.first & bits.all; },
     .is_in_every_release = true},
    {.name = "OR",
     .result = [](const BitTally& bits) { return bits.first | bits.any; },
     .is_in_every_release = true},
    {.name = "XOR",
     .result = [](const BitTally& bits) { return bits.first ^ bits.odd; },
     .is_in_every_release = true},
    {"NOT", [](const BitTally& bits) { return ~bits.first; }, 1, 1, true},
    {"DIFF", [](const BitTally& bits) { return bits.first & ~bits.any; }, 2},
    {"DIFF1", [](const BitTally& bits) { return ~bits.first & bits.any; }, 2},
    {"ANDOR", [](const BitTally& bits) { return bits.first & bits.any; }, 2},
    {"ONE", [](const BitTally& bits) { return (bits.first ^ bits.any) & ~bits.several; }},
});

Reply bitop(Context& context, Args args) {
  const auto* operation = std::ranges::find(bit_formulas, to_upper(args[1]), &BitFormula::name);
  if (operation == bit_formulas.end() || args.size() - 3 < operation->sources_min ||
      args.size() - 3 > operation->sources_max ||
      (!operation->is_in_every_release && !context.holds(quirk::bitop_takes_differences)))
    return errors::syntax;
  std::vector<std::string> sources;
  std::size_t size = 0;
  for (const std::string_view name : args.subspan(3)) {
    const auto string = context.keys.find<String>(name);
    if (string.wrong_type) return errors::wrong_type;
    context.memory.hold(string->size());
    size = std::max(size, sources.emplace_back(string->bytes()).size());
  }
  context.memory.keep(size);
  for (std::string& source : sources) {
    context.memory.hold(size - source.size());
    source.resize(size);
  }
  std::string result(size, '\0');
  for (std::size_t i = 0; i < size; ++i) {
    BitTally bits{.first = static_cast<unsigned char>(sources[0][i])};
    for (const std::string& source : std::span(sources).subspan(1))
      bits.add(static_cast<unsigned char>(source[i]));
    result[i] = static_cast<char>(operation->result(bits));
  }
  if (size == 0) {
    context.keys.erase(args[2]);
  } else {
    context.keys.replace(args[2], String(result));
  }
  return count_reply(size);
}

}  // namespace

std::uint64_t bits_at(const String& string, std::size_t offset, std::size_t width) {
  const std::string bytes = string.slice(offset / 8, (offset + width + 7) / 8);
  std::uint64_t value = 0;
  for (std::size_t bit = offset % 8; bit < (offset % 8) + width; ++bit)
    value = (value * 2) + ((static_cast<unsigned char>(bytes[bit / 8]) & mask_of_bit(bit)) != 0 ? 1 : 0);
  return value;
}

void put_bits(String& string, std::size_t offset, std::size_t width, std::uint64_t value) {
  std::string bytes = string.slice(offset / 8, (offset + width + 7) / 8);
  for (std::size_t bit = (offset % 8) + width; bit-- > offset % 8; value /= 2) {
    const unsigned others = static_cast<unsigned char>(bytes[bit / 8]) & ~mask_of_bit(bit);
    bytes[bit / 8] = static_cast<char>(value % 2 == 1 ? others | mask_of_bit(bit) : others);
  }
  string.write(offset / 8, bytes);
}

void grow_to_bit(Context& context, String& string, std::size_t offset) {
  if (offset / 8 >= string.size()) grow_to(context, string, (offset / 8) + 1);
}

std::optional<std::size_t> parse_bit_offset(Context& context, std::string_view text, std::size_t scale) {
  const auto count = parse_count(text);
  std::int64_t offset = 0;
  if (!count || __builtin_mul_overflow(*count, scale, &offset)) return std::nullopt;
  if (exceeds_string_limit(context, (offset / 8) + 1, errors::bit_offset_phrase)) return std::nullopt;
  return offset;
}

Definitions bit_commands() {
  return {
      {"GETBIT", getbit}, {"SETBIT", setbit}, {"BITCOUNT", bitcount}, {"BITPOS", bitpos}, {"BITOP", bitop},
  };
}

}  // namespace redlin::model
