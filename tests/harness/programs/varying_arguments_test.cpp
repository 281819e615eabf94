#include "harness/programs/varying_arguments.h"

#include <gtest/gtest.h>

#include "harness/client/scheduler.h"
#include "protocol/text.h"

namespace redlin::programs {
namespace {

TEST(TokenMap, TakesOnlyRandomNamesForTokens) {
  struct Pair {
    std::string_view first;
    std::string_view second;
    bool are_tokens;
  };
  for (const auto& [first, second, are_tokens] : std::initializer_list<Pair>{
           {"5f0c1e8a-93b7-4c2d-8e11-07d2c6b4a9f3", "c41d77e0-1a5b-4f68-b3c9-e2a80d5f6174", true},
           {"d5a1c3f2ea9b11f18c9a0242ac110002", "d5c07b1aea9b11f1b4d70242ac110002",
            true},  // By time and host.
           {"worker:4711:9f86d081", "worker:4802:2c26b46b", true},
           {"q0Zx-_9kLw==", "7hTt+a/1Pc==", true},
           {"0.k3j9x0qpl2", "0.8vbn1zzr4e", true},
           {"0.7312945510824", "0.1180342276559", true},
           {R"({"id":"9f86d081884c","n":1})", R"({"id":"2c26b46b68ff","n":1})", true},
           {"\x01\x9f\x86\xd0\x81\x88\x4c\x7d", "\x2c\x26\xb4\x6b\x68\xff\xc6\x02", true},
           {R"({"id":"9f86d081884c","n":1})", R"({"id":"2c26b46b68ff","n":2})", false},
           {"17", "42", false},
           {"4711", "4802", false},
           {"checking", "withdraw", false},
           {"1234.567890123", "1235.098765432", false},
           {"2027-01-05T10:00:00.123456Z", "2027-01-05T10:00:01.654321Z", false},
           {"10:00:00.123456", "10:00:01.654321", false},
       }) {
    EXPECT_EQ(TokenMap().learn({"SET", "k", first}, {"SET", "k", second}), are_tokens) << first;
  }
  EXPECT_FALSE(
      TokenMap().learn({"ZADD", "k", "0.7312945510824", "m"}, {"ZADD", "k", "0.1180342276559", "m"}));
}

TEST(TokenMap, MapsATokenWhereverItAppears) {
  TokenMap tokens;
  ASSERT_TRUE(tokens.learn({"SET", "lock:9f86d081884c", "1"}, {"SET", "lock:2c26b46b68ff", "1"}));
  EXPECT_EQ(tokens.to_known({"SREM", "owners", "2c26b46b68ff"}), (Command{"SREM", "owners", "9f86d081884c"}));
  EXPECT_EQ(show_reply(tokens.to_own(Array{Bulk{"by 9f86d081884c"}, Integer{1}})),
            R"(["by 2c26b46b68ff", 1])");
  EXPECT_FALSE(tokens.learn({"GET", "9f86d081884c"}, {"GET", "fcde2b2edba5"})) << "one token became two";
}

TEST(Dates, AreNumbersNearToday) {
  const std::string now_ms = std::to_string(unix_ns_at(monotonic_ns()) / millisecond_ns);
  for (const std::string& text :
       {now_ms, now_ms.substr(0, 10) + ".25", "owner:" + now_ms, "{\"at\":" + now_ms + "000}"})
    EXPECT_EQ(dates_in(text).size(), 1) << text;
  for (const std::string& text : {std::string("1000000000"), now_ms + "0", now_ms + "-k3j9x0qpl2"})
    EXPECT_EQ(dates_in(text).size(), 0) << text;
}

}  // namespace
}  // namespace redlin::programs
