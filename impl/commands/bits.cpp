// Commands on strings as arrays of bits.
#include "impl/commands/bits.h"

#include <algorithm>
#include <string>
#include <vector>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/store/bitmap.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

void getbit(const HandlerCall& call) {
  const auto bit = bit_offset(call, 2);
  const auto key = bit ? call.open(1, Kind::string) : std::nullopt;
  if (key) call.out.boolean(bit_at(key->string(), *bit));
}

void setbit(const HandlerCall& call) {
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
struct BitSelection {
  IndexRange indexes;
  bool in_bits = false;

  [[nodiscard]] Ranks bits_of(std::string_view bytes) const {
    if (in_bits) return indexes.in_string(bytes.size() * 8);
    const Ranks ranks = indexes.in_string(bytes.size());
    return {ranks.begin * 8, ranks.end * 8};
  }
};

std::optional<BitSelection> bit_range(const HandlerCall& call, std::size_t index) {
  const Args given = call.args.subspan(index);
  BitSelection range{.in_bits = given.size() == 3 && is_word(given[2], "BIT")};
  if (given.size() > 2 && !range.in_bits && (given.size() > 3 || !is_word(given[2], "BYTE"))) {
    return call.fail(errors::syntax);
  }
  const auto first = given.empty() ? 0 : parse_integer(given[0]);
  const auto last = given.size() < 2 ? -1 : parse_integer(given[1]);
  if (!first || !last) return call.fail(errors::not_integer);
  range.indexes = {*first, *last};
  return range;
}

void bitcount(const HandlerCall& call) {
  if (call.args.size() == 3) return call.out.error(errors::syntax);
  const auto range = bit_range(call, 2);
  const auto key = range ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  const std::string_view bytes = key->string();
  call.out.count(range->indexes.backwards_from_end() ? 0 : count_ones(bytes, range->bits_of(bytes)));
}

void bitpos(const HandlerCall& call) {
  const bool wanted = call.args[2] == "1";
  if (!wanted && call.args[2] != "0") return call.out.error("ERR The bit argument must be 1 or 0.");
  const auto range = bit_range(call, 3);
  const auto key = range ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  if (!key->exists()) return call.out.integer(wanted ? -1 : 0);
  const std::string_view bytes = key->string();
  const Ranks bits = range->bits_of(bytes);
  if (const std::size_t bit = find_bit(bytes, bits, wanted); bit < bits.end) return call.out.count(bit);
  // With no end given, the string counts as padded with zeros.
  const bool padded = !wanted && call.args.size() < 5 && bits.size() > 0;
  padded ? call.out.count(bits.end) : call.out.integer(-1);
}

std::string combined_bits(std::span<const std::string_view> operands, std::size_t size,
                          BitOperation operation) {
  std::string result(operands.front());
  result.resize(size);
  for (const std::string_view operand : operands.subspan(1)) combine_bits(result, operand, operation);
  return result;
}

std::string bitop_result(const HandlerCall& call, std::span<const std::string_view> operands,
                         std::size_t size) {
  using enum BitOperation;
  if (call.is(1, "AND")) return combined_bits(operands, size, both);
  if (call.is(1, "OR")) return combined_bits(operands, size, either);
  if (call.is(1, "XOR")) return combined_bits(operands, size, one);
  if (call.is(1, "DIFF")) return combined_bits(operands, size, only_result);
  if (call.is(1, "ONE")) return bits_set_once(operands, size);
  // The rest take the first operand out of a mask, or keep it within one.
  std::string mask =
      call.is(1, "NOT") ? std::string(size, '\xff') : combined_bits(operands.subspan(1), size, either);
  combine_bits(mask, operands.front(), call.is(1, "ANDOR") ? both : only_result);
  return mask;
}

void bitop(const HandlerCall& call) {
  if (call.is(1, "NOT")) {
    if (call.args.size() != 4)
      return call.out.error("ERR BITOP NOT must be called with a single source key.");
  } else if (call.is_any(1, {"DIFF", "DIFF1", "ANDOR"})) {
    if (call.args.size() == 4)
      return call.out.error("ERR this BITOP must be called with at least two source keys.");
  } else if (!call.is_any(1, {"AND", "OR", "XOR", "ONE"})) {
    return call.out.error(errors::syntax);
  }
  std::vector<std::string_view> operands;
  std::size_t size = 0;
  for (std::size_t i = 3; i < call.args.size(); ++i) {
    const auto key = call.open(i, Kind::string);
    if (!key) return;
    size = std::max(size, operands.emplace_back(key->string()).size());
  }
  std::string result = bitop_result(call, operands, size);
  KeyHandle destination = call.keys.open(call.args[2]);
  const bool existed = destination.exists();
  destination.erase();
  if (size > 0) destination.ensure().editable_string() = std::move(result);
  destination.changed_if(existed || size > 0);
  call.out.count(size);
}

}  // namespace

bool extend_to_bit(KeyHandle& key, std::size_t bit) {
  if (bit / 8 < key.string().size()) return false;
  key.ensure().editable_string().resize((bit / 8) + 1);
  return true;
}

std::optional<std::size_t> bit_offset(const HandlerCall& call, std::size_t index, std::size_t field_width) {
  const bool in_fields = field_width > 0 && call.args[index].starts_with('#');
  const auto number =
      static_cast<std::size_t>(parse_integer(call.args[index].substr(in_fields ? 1 : 0)).value_or(-1));
  const std::size_t scale = in_fields ? field_width : 1;
  if (number > (resp_bulk_bytes_max * 8 - 1) / scale)
    return call.fail("ERR bit offset is not an integer or out of range");
  return number * scale;
}

Bindings bit_commands() {
  return {
      {"GETBIT", getbit}, {"SETBIT", setbit}, {"BITCOUNT", bitcount}, {"BITPOS", bitpos}, {"BITOP", bitop},
  };
}

}  // namespace redlin::impl
