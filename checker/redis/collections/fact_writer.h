// What the files that turn commands into facts share.
#pragma once

#include <span>
#include <string_view>

#include "checker/redis/collections/facts.h"

namespace redlin::collections {

inline constexpr ElementCondition is_absent{.count = {0, 0}};
inline constexpr ElementCondition is_present{.count = {1, unbounded}};

// Its command has a valid arity, and did not answer with an error. Any other reply may be malformed.
class FactWriter {
 public:
  FactWriter(const KeyCommand& command, Facts& facts)
      : args(command.args), reply(command.reply), key(command.key), phase(command.phase), facts_(facts) {}

  const Args args;
  const Reply* const reply;
  const std::string_view key;
  const PopPhase phase;

  // An argument or the reply as a number, cut down to `unbounded` either way.
  [[nodiscard]] std::optional<std::int64_t> number_at(std::size_t position) const;
  [[nodiscard]] std::optional<std::int64_t> count() const;
  // The reply's strings: none for a null, one for a string, and those of nested arrays in turn.
  [[nodiscard]] std::vector<std::string_view> strings() const;

  void add(Fact fact) { facts_.push_back(std::move(fact)); }
  void holds(std::string_view element, const ElementCondition& condition);
  void puts(fact::Puts put);
  void removes(std::string_view element, Side side = Side::anywhere, std::int64_t count = 1);
  void resizes(std::int64_t least, std::int64_t most) { add(fact::Resizes{{least, most}}); }
  void has_size(std::int64_t least, std::int64_t most) { add(fact::HasSize{{least, most}}); }
  void is_empty();

  // The reply lists the elements from index `start` to `stop`, counted from the right if `reverse`.
  void shows_indexes(std::vector<fact::Shows::Row> rows, std::int64_t start, std::int64_t stop, bool reverse);
  // Adds rows that were listed from the right if `reverse`.
  void shows(fact::Shows listing, bool reverse);
  // The command took up to `count` elements, and these are the ones if it has a reply.
  void pops(std::vector<fact::Shows::Row> rows, Side side, std::int64_t count);
  // The same for a pop from the first of several keys that is not empty, whose reply starts with that key.
  void pops_first_of(Args keys, Side side, std::int64_t count, bool with_scores);
  // LMPOP, ZMPOP and their blocking forms.
  void pops_many(std::size_t count_at, std::string_view left, bool with_scores);

 private:
  Facts& facts_;
};

enum class Column : std::uint8_t { none, text, score };
// Each element is followed by its value, if there is such a column.
std::vector<fact::Shows::Row> rows_of(std::span<const std::string_view> strings, Column column);

struct FactRule {
  std::string_view command;
  void (*write)(FactWriter&);
  bool has_one_key = true;  // Then it is called only if that is the key.
};
std::span<const FactRule> list_rules();
std::span<const FactRule> member_rules();
std::span<const FactRule> field_rules();
std::span<const FactRule> sorted_set_rules();
void add_stream_facts(const KeyCommand& command, const CommandSpec& spec, const CollectionView& view,
                      Facts& facts);

// LLEN, SCARD, HLEN and ZCARD.
void reads_size(FactWriter& writer);
// SREM, HDEL and ZREM.
void removes_named(FactWriter& writer);
// The reply counts those of the elements that were there.
void removes_each(FactWriter& writer, Args elements);
// SRANDMEMBER, HRANDFIELD and ZRANDMEMBER.
void picks_at_random(FactWriter& writer);
// The element went from some number, or from nothing, to `sum`.
void increments(FactWriter& writer, std::string_view element, std::optional<double> by,
                std::optional<double> sum, std::optional<ElementValue> value);
// The reply counts those of `total` elements that were new. What that tells of each of them.
std::optional<ElementCondition> before_adding(std::optional<std::int64_t> added, std::size_t total);

}  // namespace redlin::collections
