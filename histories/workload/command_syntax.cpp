#include "histories/workload/command_syntax.h"

#include <algorithm>
#include <cassert>

namespace redlin::workload {
namespace {

const Placeholder* find_placeholder(std::string_view name) {
  using namespace std::string_view_literals;
  using enum Placeholder::Kind;
  static const std::vector<Placeholder> placeholders = {
      {.name = "key", .kind = key, .types = all_types},
      {.name = "str", .kind = key, .types = bit_of(Type::string)},
      {.name = "list", .kind = key, .types = bit_of(Type::list)},
      {.name = "hash", .kind = key, .types = bit_of(Type::hash)},
      {.name = "set", .kind = key, .types = bit_of(Type::set)},
      {.name = "zset", .kind = key, .types = bit_of(Type::sorted_set)},
      {.name = "stream", .kind = key, .types = bit_of(Type::stream)},
      {"value", value},
      {"member", member},
      {"source", source},
      {"channel", prefixed, {"c0", "c1"}},
      {"channelglob", prefixed, {"*", "?0"}},
      {"keyglob", prefixed, {"*", "s*", "[lh]?", "?0"}},
      {"score", score, {"1", "2", "1", "3", "1.5", "0", "-1"}, {"pear", "inf", "-inf", "nan", "0.1"}},
      {"int", listed, {"1", "2", "-1", "0", "5"}, {"pear", "9223372036854775807", "1.5", "", "01"}},
      {"amount", listed, {"1", "2", "3", "7"}, {"pear", "0"}},
      {"float", listed, {"0.5", "1.5", "-0.5", "0", "2"}, {"pear", "inf", "nan", "1e3", "0.1"}},
      {"index", place, {"0", "1", "-1", "2", "-2"}, {"pear", "-100", "100"}},
      {"start", place, {"0", "0", "0", "1", "-2", "3"}, {"pear", "-100"}},
      {"stop", place, {"-1", "-1", "0", "1", "-2", "5"}, {"pear", "-100"}},
      {"count", place, {"1", "2", "2", "5", "0"}, {"pear", "-1"}},
      {"signed", place, {"1", "2", "-2", "0", "-1", "5"}, {"pear"}},
      {"skip", place, {"0", "1"}, {"pear", "5"}},
      {"patch", listed, {"1", "", "22"}},
      {"offset", listed, {"0", "1", "3"}, {"pear", "-1"}},
      {"position", listed, {"7", "6", "2", "0", "9"}, {"pear", "-1"}},
      {"bit", listed, {"1", "0"}, {"pear", "2"}},
      {"width", listed, {"u8", "i8", "u4", "i5"}, {"u64", "pear"}},
      {"min", place, {"-inf", "-inf", "1", "(1", "2"}, {"pear", "+inf"}},
      {"max", place, {"+inf", "+inf", "2", "(2", "1"}, {"pear", "-inf"}},
      {"lexmin", listed, {"-", "-", "[a", "(a", "[2"}, {"a", "+"}},
      {"lexmax", listed, {"+", "+", "[b", "(c", "[2"}, {"b", "-"}},
      {"weight", listed, {"1", "2", "0", "-1"}, {"pear"}},
      {"glob", listed, {"*", "[a1]", "?"}},
      {"one", listed, {"1"}, {"0", "2", "pear"}},
      {"low", listed, {"0", "-1", "2"}, {"pear", "9"}},
      {"high", listed, {"5", "2", "3"}, {"pear", "-9"}},
      // Those of "1", "2" and "a".
      {"digest", listed, {"65cd25028f98f158", "fb95a7322f5da314", "e6c632b61e964e1f"}},
      {"number",
       listed,
       {"3.99", "-3.99", "-0.5", "0.1", "0.30000000000000004", "4294967296", "-2147483649", "1e15",
        "9007199254740993"}},
      {"bigint", listed, {"2147483647", "-4294967298", "9007199254740992", "99999999999999", "-2"}},
      {"bytes", listed, {"a\0b"sv, "\0"sv, "\xff\r\n", "", "$-1\r\n"}},
      // CommandGenerator::populate() gives a stream the first four of these IDs, and the first group.
      {"id", place, {"1-0", "2-0", "2-1", "3", "900-0", "900-1"}, {"pear", "0-0", "-", "1-"}},
      {"newid",
       new_id,
       {"4-0", "900-0", "900-1", "2-1"},
       {"pear", "0-0", "18446744073709551615-18446744073709551615"}},
      {"lastid", listed, {"900-5", "3-0", "2-0"}, {"pear", "0-0"}},
      {"from", place, {"-", "-", "2", "(2-0", "900"}, {"pear", "+", "(-"}},
      {"to", place, {"+", "+", "2", "(3-0", "900"}, {"pear", "-"}},
      {"after", place, {"0", "0", "2-0", "$", "900"}, {"pear", "+", ">"}},
      {"unread", listed, {">", ">", ">", "0", "1-0"}, {"pear", "$"}},
      {"group", listed, {"g1", "g1", "g1", "g1", "g1", "g2"}},
      {"newgroup", listed, {"g2", "g1"}},
      {"consumer", listed, {"ann", "bob"}},
      {"total", listed, {"9", "4", "1", "0"}, {"pear", "-1", "-2"}},
      {"idle", listed, {"0", "0", "1000000"}, {"pear", "-1"}},
      {"blockms", listed, {"10"}, {"pear", "-1"}},
      {"name", listed, {"redlin", "other"}, {"two words", ""}},
      // These deadlines are far off or long past, so that the time of day does not matter.
      {"seconds", listed, {"1000", "2000", "3000"}, {"pear", "0", "-1"}},
      {"millis", listed, {"1000000", "2000000", "3000000"}, {"pear", "0", "-1"}},
      {"unix", listed, {"4102444800", "4102444800", "4102448400", "1"}, {"pear", "0"}},
      {"unixms", listed, {"4102444800000", "4102444800000", "4102448400000", "1"}, {"pear", "0"}},
      {"timeout", listed, {"0.01"}, {"pear", "-1"}},
      {"db", listed, {"1", "1", "0"}, {"pear", "-1"}},
  };
  const auto found = std::ranges::find(placeholders, name, &Placeholder::name);
  return found == placeholders.end() ? nullptr : &*found;
}

using Variants = std::vector<Variant>;

Variants followed_by(const Variants& heads, const Variants& tails) {
  Variants joined;
  for (const auto& head : heads) {
    for (const auto& tail : tails) {
      auto& variant = joined.emplace_back(head);
      variant.insert(variant.end(), tail.begin(), tail.end());
    }
  }
  return joined;
}

// Consumes alternatives up to and including their closing bracket.
Variants expand_group(std::string_view& rest) {
  Variants finished;
  Variants current(1);
  while (!rest.empty()) {
    const auto length = std::min(rest.find_first_of(" []()|"), rest.size());
    if (length > 0) {
      const auto word = rest.substr(0, length);
      for (auto& variant : current) variant.push_back({word, find_placeholder(word)});
      assert(word[0] < 'a' || word[0] > 'z' || current[0].back().placeholder != nullptr);
      rest.remove_prefix(length);
      continue;
    }
    const char mark = rest.front();
    rest.remove_prefix(1);
    if (mark == ']' || mark == ')') break;
    if (mark == '|') {
      finished.insert(finished.end(), current.begin(), current.end());
      current.assign(1, {});
    } else if (mark != ' ') {
      auto inner = expand_group(rest);
      if (mark == '[') inner.emplace(inner.begin());
      current = followed_by(current, inner);
    }
  }
  finished.insert(finished.end(), current.begin(), current.end());
  return finished;
}

}  // namespace

std::vector<Variant> expand(std::string_view pattern) {
  auto variants = expand_group(pattern);
  std::ranges::stable_sort(variants, {}, &Variant::size);
  return variants;
}

}  // namespace redlin::workload
