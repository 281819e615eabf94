// The engine's data structures against plain ones, at sizes that generated rounds do not reach.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "impl/store/bitmap.h"
#include "impl/store/entry_log.h"
#include "impl/store/list.h"
#include "impl/store/sorted_set.h"

namespace redlin::test {
namespace {

using impl::ListEnd;
using impl::Random;
using impl::Ranks;

template <class Container>
auto place(Container& container, std::size_t index) {
  return container.begin() + static_cast<std::ptrdiff_t>(index);
}

Ranks random_ranks(Random& random, std::size_t size, std::size_t length_max) {
  const std::size_t begin = random.below(size + 1);
  return {begin, std::min(size, begin + random.below(length_max + 1))};
}

std::deque<std::string> elements_of(const impl::Collection& collection) {
  std::deque<std::string> elements;
  collection.for_each(
      [&](std::string_view element, std::string_view /*value*/) { elements.emplace_back(element); });
  return elements;
}

// `plain` is in the order that `end` gives.
void change_both(impl::RingList& list, ListEnd end, std::deque<std::string>& plain, Random& random,
                 bool growing) {
  const std::string element(random.below(20), random.below(2) == 0 ? '\0' : 'x');
  const std::size_t index = random.below(plain.size() + 1);
  const std::size_t choice = random.below(growing ? 20 : 5);
  if (choice < 2) {
    const std::size_t count = std::min<std::size_t>(plain.size(), random.below(8));
    list.drop(end, count);
    plain.erase(plain.begin(), place(plain, count));
  } else if (choice == 2) {
    std::size_t left = 2;
    const std::size_t removed = std::erase_if(
        plain, [&](const std::string& each) { return left > 0 && each == element && left-- > 0; });
    EXPECT_EQ(list.remove(element, end, 2), removed);
  } else if (choice == 3 && index < plain.size()) {
    list.replace(end == ListEnd::left ? index : plain.size() - 1 - index, element);
    plain[index] = element;
  } else if (choice < 8) {
    list.insert(end == ListEnd::left ? index : plain.size() - index, element);
    plain.insert(place(plain, index), element);
  } else {
    list.push(end, element);
    plain.push_front(element);
  }
}

TEST(StripedStore, AListMatchesADequeAsItGrowsAndShrinks) {
  Random random(1);
  impl::RingList list;
  std::deque<std::string> plain;
  for (int step = 0; step < 4000; ++step) {
    const ListEnd end = random.below(2) == 0 ? ListEnd::left : ListEnd::right;
    if (end == ListEnd::right) std::ranges::reverse(plain);
    change_both(list, end, plain, random, step % 500 < 300);
    if (end == ListEnd::right) std::ranges::reverse(plain);
    ASSERT_TRUE(elements_of(*list.clone()) == plain) << "step " << step;
  }
}

// A member is its score times `name_count`, plus the number that names it.
using Members = std::vector<std::size_t>;
constexpr std::size_t name_count = 50'000;

// All of one length, so that names sort as their numbers do.
std::string name_of(std::size_t member) { return std::to_string(name_count + (member % name_count)); }

double score_of(std::size_t member) {
  const std::size_t whole = member / name_count;
  return static_cast<double>(whole);
}

std::size_t member_of(const impl::Entry& entry) {
  return (static_cast<std::size_t>(impl::RankedSet::score(entry)) * name_count) +
         std::stoul(std::string(entry.key())) - name_count;
}

void expect_same_range(const impl::RankedSet& set, const Members& plain, Ranks ranks, bool reverse) {
  Members walked;
  set.walk(ranks, reverse, [&](const impl::Entry& entry) { walked.push_back(member_of(entry)); });
  if (reverse) std::ranges::reverse(walked);
  EXPECT_EQ(walked, Members(place(plain, ranks.begin), place(plain, ranks.end)));
}

// Over 4,096 members need three levels of the tree.
TEST(StripedStore, ASortedSetMatchesASortedVectorAsItGrowsAndShrinks) {
  Random random(1);
  impl::RankedSet set;
  Members plain;
  std::size_t size_max = 0;
  for (int step = 0; step < 15'000 && !HasFailure(); ++step) {
    const std::size_t member = random.below(500 * name_count);
    if (const impl::Entry* old = set.find(name_of(member)))
      plain.erase(std::ranges::lower_bound(plain, member_of(*old)));
    set.set(name_of(member), score_of(member));
    const auto inserted = plain.insert(std::ranges::lower_bound(plain, member), member);
    EXPECT_EQ(set.rank(*set.find(name_of(member))), inserted - plain.begin());
    EXPECT_EQ(set.count_below(score_of(member), /*inclusive=*/false),
              std::ranges::lower_bound(plain, member - (member % name_count)) - plain.begin());
    size_max = std::max(size_max, plain.size());
    if (step % 8000 > 7000 || step % 10 == 0) {
      const Ranks ranks = random_ranks(random, plain.size(), step % 8000 > 7900 && step % 10 == 0 ? 2500 : 5);
      set.erase(ranks);
      plain.erase(place(plain, ranks.begin), place(plain, ranks.end));
    }
    expect_same_range(set, plain, random_ranks(random, plain.size(), step % 500 == 0 ? 5000 : 3),
                      step % 3 == 0);
  }
  EXPECT_GT(size_max, 4096U);
  expect_same_range(static_cast<const impl::RankedSet&>(*set.clone()), plain, {0, plain.size()}, false);
  for (const std::size_t member : plain) EXPECT_TRUE(set.erase(name_of(member)));
  EXPECT_EQ(set.count_below(1e9, /*inclusive=*/true), 0U);
}

TEST(StripedStore, BitsAreCountedFoundAndCombinedAsOneByOne) {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const bool wanted = trial % 2 == 0;
    std::string bytes(1 + random.below(2000), wanted ? '\0' : '\xff');
    for (int i = 0; i < (trial < 40 ? 1 : 9000); ++i)
      impl::put_bit(bytes, random.below(8 * bytes.size()), wanted);
    const Ranks bits = random_ranks(random, 8 * bytes.size(), 30'000);
    std::size_t ones = 0;
    std::size_t first = bits.end;
    for (std::size_t bit = bits.end; bit-- > bits.begin;) {
      ones += impl::bit_at(bytes, bit) ? 1 : 0;
      if (impl::bit_at(bytes, bit) == wanted) first = bit;
    }
    EXPECT_EQ(impl::count_ones(bytes, bits), ones);
    EXPECT_EQ(impl::find_bit(bytes, bits, wanted), first);

    std::string combined(bytes.size() + 20, '\xff');
    impl::combine_bits(combined, bytes, impl::BitOperation::both);
    EXPECT_TRUE(combined == bytes + std::string(20, '\0'));
    impl::combine_bits(combined, bytes, impl::BitOperation::one);
    EXPECT_TRUE(combined == std::string(combined.size(), '\0'));
  }
}

using PlainEntries = std::vector<std::pair<impl::EntryId, std::string>>;

PlainEntries plain_entries(const impl::LoggedEntries& entries) {
  PlainEntries plain;
  for (const impl::LoggedEntry& entry : entries) {
    std::string& joined = plain.emplace_back(entry.id, "").second;
    entry.for_each_word([&](std::string_view word) { joined += word; });
  }
  return plain;
}

TEST(EntryLog, AgreesWithAVector) {
  Random random(1);
  impl::EntryLog log;
  PlainEntries plain;
  for (std::uint64_t step = 1; step <= 3000; ++step) {
    const std::string value(random.below(step % 50 == 0 ? 20'000 : 40), static_cast<char>(step));
    log.append({step, 0}, Command{"f", value}.args());
    plain.emplace_back(impl::EntryId{step, 0}, "f" + value);

    const impl::EntryId id{step - random.below(std::min<std::uint64_t>(step, 400)), 0};
    const bool found = log.find(id).has_value();
    ASSERT_EQ(log.erase(id), found);
    ASSERT_EQ(std::erase_if(plain, [&](const auto& entry) { return entry.first == id; }), found ? 1 : 0);
    if (step % 500 == 0) {
      ASSERT_EQ(log.trim({.id_min = id}, nullptr),
                std::erase_if(plain, [&](const auto& entry) { return entry.first < id; }));
    }

    const impl::EntryIdRange range{{id.ms - 1, random.below(2)}, {id.ms + random.below(200), 0}};
    const std::size_t count = random.below(60);
    const bool backwards = step % 2 == 0;
    PlainEntries expected;
    for (const auto& entry : plain) {
      if (entry.first >= range.first && entry.first <= range.last) expected.push_back(entry);
    }
    if (backwards) std::ranges::reverse(expected);
    expected.resize(std::min(count, expected.size()));
    ASSERT_EQ(plain_entries(log.read(range, count, backwards)), expected);
    ASSERT_EQ(log.size(), plain.size());
  }
}

TEST(StripedStore, BitsSetOnceAreFoundInOperandsOfAnyLengths) {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<std::string> operands(1 + random.below(4));
    std::size_t size = 0;
    for (std::string& operand : operands) {
      operand.resize(random.below(600));
      for (char& byte : operand) byte = static_cast<char>(random.next());
      size = std::max(size, operand.size());
    }
    std::string expected(size, '\0');
    for (std::size_t bit = 0; bit < 8 * size; ++bit) {
      const auto has_bit = [&](std::string_view operand) {
        return bit < 8 * operand.size() && impl::bit_at(operand, bit);
      };
      impl::put_bit(expected, bit, std::ranges::count_if(operands, has_bit) == 1);
    }
    EXPECT_TRUE(impl::bits_set_once(std::vector<std::string_view>(operands.begin(), operands.end()), size) ==
                expected)
        << trial;
  }
}

}  // namespace
}  // namespace redlin::test
