// BITFIELD: integers of any width, packed into a string.
#include <algorithm>
#include <vector>

#include "impl/commands/bits.h"
#include "impl/commands/call.h"
#include "impl/store/bitmap.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

// A field is handled as the top bits of a word. Shifting a number up there wraps it, shifting it down again
// extends its sign, and it fits if it survives the trip.
class Encoding {
 public:
  // i1 to i64, or u1 to u63.
  static std::optional<Encoding> parse(std::string_view name) {
    if (!name.starts_with('i') && !name.starts_with('u')) return std::nullopt;
    const std::uint64_t sign_bit = name.front() == 'i' ? top_bit : 0;
    const std::int64_t bits = parse_integer(name.substr(1)).value_or(0);
    if (bits < 1 || bits > (sign_bit != 0 ? 64 : 63)) return std::nullopt;
    return Encoding(sign_bit, static_cast<unsigned>(64 - bits));
  }

  [[nodiscard]] std::size_t bits() const { return 64 - unused_bits_; }
  [[nodiscard]] bool has_sign() const { return sign_bit_ != 0; }
  [[nodiscard]] std::uint64_t encode(std::int64_t number) const {
    return static_cast<std::uint64_t>(number) << unused_bits_;
  }
  // The bits below the field do not matter.
  [[nodiscard]] std::int64_t decode(std::uint64_t word) const {
    return has_sign() ? static_cast<std::int64_t>(word) >> unused_bits_
                      : static_cast<std::int64_t>(word >> unused_bits_);
  }
  [[nodiscard]] std::int64_t extreme(bool lowest) const { return decode(lowest ? sign_bit_ : ~sign_bit_); }

 private:
  static constexpr std::uint64_t top_bit = std::uint64_t{1} << 63U;
  Encoding(std::uint64_t sign_bit, unsigned unused_bits) : sign_bit_(sign_bit), unused_bits_(unused_bits) {}

  std::uint64_t sign_bit_;
  unsigned unused_bits_;
};

// Each gives what a write that does not fit leaves in its field, if anything.
using OverflowRule = std::optional<std::int64_t> (*)(std::int64_t wrapped, std::int64_t nearest);

OverflowRule overflow_rule(std::string_view name) {
  using Result = std::optional<std::int64_t>;
  if (is_word(name, "WRAP")) return [](std::int64_t wrapped, std::int64_t) -> Result { return wrapped; };
  if (is_word(name, "SAT")) return [](std::int64_t, std::int64_t nearest) -> Result { return nearest; };
  if (is_word(name, "FAIL")) return [](std::int64_t, std::int64_t) -> Result { return std::nullopt; };
  return nullptr;
}

// SET adds its amount to zero, and INCRBY to the field. GET has none.
struct FieldAccess {
  Encoding encoding;
  std::size_t first_bit;
  std::optional<std::int64_t> amount;
  bool replaces;
  OverflowRule on_overflow;
};
using FieldAccesses = std::vector<FieldAccess>;

std::optional<std::int64_t> written_number(const FieldAccess& access, std::int64_t present) {
  const Encoding& encoding = access.encoding;
  std::int64_t sum = 0;
  const bool carried = __builtin_add_overflow(access.replaces ? 0 : present, *access.amount, &sum);
  const std::int64_t wrapped = encoding.decode(encoding.encode(sum));
  if (!carried && wrapped == sum) return sum;
  // Redis takes a negative number for a huge one when it sets an unsigned field.
  const bool too_low = *access.amount < 0 && (encoding.has_sign() || !access.replaces);
  return access.on_overflow(wrapped, encoding.extreme(too_low));
}

std::optional<FieldAccesses> field_accesses(const HandlerCall& call) {
  FieldAccesses accesses;
  OverflowRule rule = overflow_rule("WRAP");
  for (std::size_t at = 2, words = 0; at < call.args.size(); at += words) {
    const bool replaces = call.is(at, "SET");
    const bool writes = replaces || call.is(at, "INCRBY");
    const bool names_rule = call.is(at, "OVERFLOW");
    words = names_rule ? 2 : 3 + (writes ? 1 : 0);
    if (at + words > call.args.size() || !(writes || names_rule || call.is(at, "GET")))
      return call.fail(errors::syntax);
    if (names_rule) {
      rule = overflow_rule(call.args[at + 1]);
      if (rule == nullptr) return call.fail("ERR Invalid OVERFLOW type specified");
      continue;
    }
    const auto encoding = Encoding::parse(call.args[at + 1]);
    if (!encoding) return call.fail("ERR Invalid bitfield type: use i1 to i64, or u1 to u63");
    const auto first_bit = bit_offset(call, at + 2, encoding->bits());
    const auto amount = first_bit && writes ? call.integer(at + 3) : std::nullopt;
    if (!first_bit || (writes && !amount)) return std::nullopt;
    accesses.push_back({*encoding, *first_bit, amount, replaces, rule});
  }
  return accesses;
}

void bitfield(const HandlerCall& call) {
  const auto accesses = field_accesses(call);
  if (!accesses) return;
  std::size_t written_end = 0;
  for (const FieldAccess& access : *accesses) {
    if (access.amount) written_end = std::max(written_end, access.first_bit + access.encoding.bits());
  }
  if (written_end > 0 && !call.spec.has(CommandSpec::writes)) {
    return call.out.error("ERR BITFIELD_RO only supports the GET subcommand");
  }
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const bool extended = written_end > 0 && extend_to_bit(*key, written_end - 1);
  bool wrote = false;
  call.out.array(accesses->size());
  for (const FieldAccess& access : *accesses) {
    const std::int64_t before = access.encoding.decode(word_at(key->string(), access.first_bit));
    if (!access.amount) {
      call.out.integer(before);
    } else if (const auto after = written_number(access, before)) {
      flip_bits(key->entry().editable_string(), access.first_bit, access.encoding.encode(before ^ *after));
      wrote = wrote || extended || *after != before;
      call.out.integer(access.replaces ? before : *after);
    } else {
      call.out.null();
    }
  }
  // As in Redis, a string that grew only for fields that then failed alerts nobody.
  if (wrote) key->changed();
}

}  // namespace

Bindings bitfield_commands() { return {{"BITFIELD", bitfield}, {"BITFIELD_RO", bitfield}}; }

}  // namespace redlin::impl
