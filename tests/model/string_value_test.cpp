// A String against a plain std::string, at sizes that cross pages and the levels of its tree.
#include "model/string_value.h"

#include <algorithm>
#include <bit>
#include <random>

#include <gtest/gtest.h>

#include "model/server.h"
#include "protocol/text.h"

namespace redlin::model {
namespace {

std::size_t plain_ones_before(std::string_view bytes, std::size_t bit_count) {
  std::size_t ones = 0;
  for (const char byte : bytes.substr(0, bit_count / 8))
    ones += std::popcount(static_cast<unsigned char>(byte));
  for (std::size_t bit = 0; bit < bit_count % 8 && bit_count / 8 < bytes.size(); ++bit)
    ones += (static_cast<unsigned char>(bytes[bit_count / 8]) >> (7 - bit)) & 1U;
  return ones;
}

// Often at the edge of a page.
std::size_t place_below(std::mt19937& random, std::size_t limit) {
  const std::size_t place = random() % limit;
  const std::size_t edge = place - (place % String::page_size);
  return random() % 2 == 0 || edge == 0 ? place : edge - 1 + (random() % 3);
}

void expect_same(const String& string, std::string plain, std::mt19937& random) {
  ASSERT_EQ(string.bytes(), plain);
  ASSERT_EQ(string.size(), plain.size());
  ASSERT_TRUE(string == String(plain) && string.hash() == String(plain).hash());
  const std::size_t begin = place_below(random, plain.size() + 9);
  const std::size_t end = begin + place_below(random, 3000);
  for (const std::size_t bit_count : {(begin * 8) + (random() % 8), plain.size() * 8})
    ASSERT_EQ(string.ones_before(bit_count), plain_ones_before(plain, bit_count));
  plain.resize(std::max(plain.size(), end));
  ASSERT_EQ(string.slice(begin, end), plain.substr(begin, end - begin));
}

TEST(String, ActsAsAPlainStringWhateverWritesLedToIt) {
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    String string;
    std::string plain;
    for (std::size_t limit = 8; limit < 150'000; limit += 1 + (random() % limit)) {
      const String before = string;
      const std::string plain_before = plain;
      const std::size_t offset = random() % 3 == 0 ? plain.size() : place_below(random, limit);
      const std::string bytes(place_below(random, limit),
                              random() % 3 == 0 ? '\0' : static_cast<char>(random()));
      string.write(offset, bytes);
      plain.resize(std::max(plain.size(), offset + bytes.size()));
      plain.replace(offset, bytes.size(), bytes);
      expect_same(string, plain, random);
      expect_same(before, plain_before, random);
      EXPECT_EQ(string == before, plain == plain_before);
      EXPECT_EQ(string.hash() == before.hash(), plain == plain_before);
    }
  }
}

TEST(String, VersionsShareThePagesThatNoWriteTouched) {
  const std::size_t empty = LongItemTally::total_bytes();
  std::vector<String> versions{String(std::string(1'000'000, 'x'))};
  const std::size_t first = LongItemTally::total_bytes() - empty;
  EXPECT_GT(first, 990'000U);
  for (std::size_t i = 0; i < 100; ++i) versions.emplace_back(String(versions.back())).write(i * 9000, "y");
  EXPECT_LT(LongItemTally::total_bytes() - empty - first, 200 * String::page_size);
  versions.clear();
  EXPECT_EQ(LongItemTally::total_bytes(), empty);
}

TEST(String, ServesCommandsAtFarOffsets) {
  const std::vector<std::pair<Command, std::string>> conversation{
      {{"SETBIT", "k", "7999999", "1"}, "(integer) 0"},
      {{"BITFIELD", "k", "SET", "i64", "8163", "-1", "GET", "u8", "8159"}, "[0, 15]"},
      {{"BITCOUNT", "k"}, "(integer) 65"},
      {{"BITCOUNT", "k", "8190", "8193", "BIT"}, "(integer) 4"},
      {{"BITPOS", "k", "1"}, "(integer) 8163"},
      {{"BITPOS", "k", "0", "1021"}, "(integer) 8227"},
      {{"BITPOS", "k", "1", "2000"}, "(integer) 7999999"},
      {{"BITPOS", "k", "1", "2000", "-2"}, "(integer) -1"},
      {{"APPEND", "k", "ab"}, "(integer) 1000002"},
      {{"SETRANGE", "k", "65535", "cd"}, "(integer) 1000002"},
      {{"GETRANGE", "k", "65535", "65536"}, "\"cd\""},
      {{"GETRANGE", "k", "-2", "-1"}, "\"ab\""},
  };
  Server server(*find_dialect("redis-7.0"));
  for (const auto& [command, expected] : conversation)
    EXPECT_EQ(show_reply(server.execute(1, command).value_or(null_array)), expected)
        << show_command(command.args());
}

}  // namespace
}  // namespace redlin::model
