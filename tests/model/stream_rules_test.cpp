// The rules of streams that a sequential recording cannot show: the clock, what no reply shows, and waiting.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/model/rules.h"

namespace redlin::test {
namespace {

// The history's clock reads zero at the Unix millisecond 50,000.
void check_stream_rules(std::vector<Rule> rules) {
  for (Rule& rule : rules) rule.epoch_ns = 50'000'000'000;
  check_rules(rules);
}

// The reply that lists these entries, each with the field f and the value v.
std::string entries(std::initializer_list<std::string_view> ids) {
  std::vector<std::string> rows;
  for (const std::string_view id : ids) rows.push_back(fmt::format(R"(["{}",["f","v"]])", id));
  return fmt::format("[{}]", fmt::join(rows, ","));
}

std::string read_of(std::initializer_list<std::string_view> ids, std::string_view key = "s") {
  return fmt::format(R"([["{}",{}]])", key, entries(ids));
}

std::string added(std::string_view id, std::string_view when = "") {
  return fmt::format(R"({} XADD s {} f v > "{}";)", when, id, id);
}

const std::string three_entries = added("1-0") + added("2-0") + added("3-0");
const std::string new_group = "XGROUP CREATE s g 0 MKSTREAM > +OK;";
const std::string hidden_add = "EVAL redis.call('XADD',KEYS[1],'*','f','v') 1 s > null;";

TEST(StreamRules, AGeneratedIdFollowsTheClockAndTheLastId) {
  check_stream_rules({
      {"within a second of the clock",
       "XADD s * f v > $",
       {R"("50000-0")", R"("50900-0")"},
       {R"("52000-0")", R"("48000-0")", R"("50000-1")"}},
      {"in the last ID's millisecond",
       added("50000-7") + "XADD s * f v > $",
       {R"("50000-8")", R"("50001-0")"},
       {R"("50000-7")", R"("50000-9")", R"("49999-0")"}},
      {"behind the last ID",
       added("90000-0") + "XADD s * f v > $",
       {R"("90000-1")"},
       {R"("50000-0")", R"("90001-0")"}},
      {"a script returns it",
       "EVAL return~redis.call('XADD',KEYS[1],'*','f','v') 1 s > $",
       {R"("50000-0")"},
       {R"("1-0")"}},
      {"a script returns it among others",
       R"(EVAL return~{1,redis.call('XADD',KEYS[1],'*','f','v')} 1 s > [1,"50000-0"];XRANGE s - + > $)",
       {entries({"50000-0"})},
       {}},
  });
}

TEST(StreamRules, AnUnseenIdIsAWindowThatRepliesNarrow) {
  const std::string seen = "XRANGE s - + > " + entries({"50000-0"}) + ";";
  std::string many;
  for (int i = 0; i < 300; ++i) many += hidden_add;
  check_stream_rules({
      {"in order, and with no gap in a millisecond",
       hidden_add + hidden_add + "XRANGE s - + > $",
       {entries({"50000-0", "50000-1"}), entries({"50000-0", "50007-0"})},
       {entries({"50000-0"}), entries({"50007-0", "50000-0"}), entries({"50000-0", "50000-2"}),
        entries({"1-0", "1-1"})}},
      {"once seen, it stays",
       hidden_add + seen + "XRANGE s - + > $",
       {entries({"50000-0"})},
       {entries({"50001-0"})}},
      {"a later ID bounds it",
       hidden_add + R"(XADD s * f v > "50000-1";XRANGE s - 50000-0 > $)",
       {entries({"50000-0"})},
       {"[]", entries({"49999-0"})}},
      {"an explicit ID may come before or after",
       hidden_add + "XADD s 50000-5 f v > $",
       {R"("50000-5")", "-ERR"},
       {}},
      {"a lost reply",
       "1@0-1 XADD s * f v > ?;2@5-6 XRANGE s - + > $",
       {"[]", entries({"50000-0"})},
       {entries({"1-0"})}},
      {"hundreds of them",
       many + "XREVRANGE s + - COUNT 1 > $",
       {entries({"50000-299"}), entries({"50001-0"})},
       {entries({"50000-300"})}},
      {"beside a computed command",
       "EVAL redis.call(ARGV[1],'t','x')redis.call('XADD',KEYS[1],'*','f','v') 1 s SADD > null;XRANGE s - + "
       "> $",
       {entries({"50000-0"})},
       {"[]"}},
      {"after XSETID has gone back",
       hidden_add + "XTRIM s MAXLEN 0 > 1;XSETID s 1-0 > +OK;" + hidden_add + "XRANGE s - + > $",
       {entries({"50000-0"})},
       {"[]"}},
  });
}

TEST(StreamRules, ApproximateTrimmingRemovesAtMostWhatExactTrimmingWould) {
  const std::string trimmed = three_entries + R"(XADD s MAXLEN ~ 2 4-0 f v > "4-0";)";
  const std::string hidden_trim =
      three_entries +
      "2@1-2 WATCH s > +OK;1@3-4 EVAL redis.call('XTRIM',KEYS[1],'MAXLEN','\\126',1) 1 s > null;";
  check_stream_rules({
      {"the count", three_entries + "XTRIM s MAXLEN ~ 1 > $", {"0", "1", "2"}, {"3"}},
      {"the limit", three_entries + "XTRIM s MINID ~ 9 LIMIT 1 > $", {"0", "1"}, {"2"}},
      {"oldest first",
       trimmed + "XRANGE s - + > $",
       {entries({"3-0", "4-0"}), entries({"2-0", "3-0", "4-0"})},
       {entries({"4-0"}), entries({"1-0", "3-0", "4-0"})}},
      {"a length settles it",
       trimmed + "XLEN s > 3;XRANGE s - + COUNT 1 > $",
       {entries({"2-0"})},
       {entries({"1-0"}), entries({"3-0"})}},
      {"a group settles it",
       new_group + trimmed + "XREADGROUP GROUP g c COUNT 1 STREAMS s > > " + read_of({"2-0"}) + ";XLEN s > $",
       {"3"},
       {"2", "4"}},
      {"a deletion narrows it", trimmed + "XDEL s 1-0 > 0;XLEN s > $", {"2", "3"}, {"4"}},
      {"exact trimming after it", trimmed + "XTRIM s MAXLEN 1 > $", {"1", "3"}, {"0", "4"}},
      {"a watcher that commits",
       hidden_trim + "2@5-6 MULTI > +OK;2@7-8 EXEC > [];1@9-10 XLEN s > $",
       {"3"},
       {"2"}},
      {"a watcher that aborts",
       hidden_trim + "2@5-6 MULTI > +OK;2@7-8 EXEC > null;1@9-10 XLEN s > $",
       {"1", "2"},
       {"3"}},
  });
}

TEST(StreamRules, AnIdleTimeIsAWindow) {
  const std::string delivered =
      new_group + added("1-0") + "1@10-30 XREADGROUP GROUP g c STREAMS s > > " + read_of({"1-0"}) + ";";
  const std::string claimed = R"(["1-0"])";
  check_stream_rules({
      {"too soon", delivered + "1@50-60 XCLAIM s g d 100 1-0 JUSTID > $", {"[]"}, {claimed}},
      {"either", delivered + "1@120-121 XCLAIM s g d 100 1-0 JUSTID > $", {"[]", claimed}, {}},
      {"late enough",
       delivered + "1@150-160 XAUTOCLAIM s g d 100 0 JUSTID > $",
       {R"(["0-0",["1-0"],[]])"},
       {R"(["0-0",[],[]])"}},
      {"a claim starts it again",
       delivered + "1@150-151 XCLAIM s g d 100 1-0 JUSTID > " + claimed + ";XCLAIM s g e 100 1-0 JUSTID > $",
       {"[]"},
       {claimed}},
      {"as it is shown",
       delivered + R"(1@100-101 XPENDING s g - + 9 > [["1-0","c",$,1]])",
       {"70", "90"},
       {"60", "100"}},
      {"a released entry is idle",
       delivered + "XNACK s g FAIL IDS 1 1-0 > 1;XCLAIM s g d 9999 1-0 JUSTID > $",
       {claimed},
       {"[]"},
       "redis-8"},
      {"a producer's message is remembered",
       R"(XADD s IDMP p m * f v > "50000-0";XADD s IDMP p m * f v > $)",
       {R"("50000-0")"},
       {R"("50000-1")"},
       "redis-8"},
      {"but not for ever",
       R"(XADD s IDMP p m * f v > "50000-0";1@200000-200001 XADD s IDMP p m * f v > $)",
       {R"("50000-0")", R"("250000-0")"},
       {},
       "redis-8"},
  });
}

TEST(StreamRules, AWokenReadKeepsItsOptions) {
  const std::string two_at_once =
      R"(1@20-21 MULTI > +OK;XADD s 4-0 f v > +QUEUED;XADD s 5-0 f v > +QUEUED;EXEC > ["4-0","5-0"];)";
  const std::string waits = "2@10-50 XREADGROUP GROUP g c BLOCK 0 STREAMS s > > $;";
  check_stream_rules({
      {"the last ID",
       three_entries + "2@10-50 XREAD BLOCK 0 STREAMS s $ > $;" + two_at_once,
       {read_of({"4-0", "5-0"})},
       {read_of({"5-0"}), read_of({"3-0", "4-0", "5-0"})}},
      {"an unseen last ID",
       hidden_add + "2@10-50 XREAD BLOCK 0 STREAMS s $ > $;1@20-21 " + hidden_add,
       {read_of({"50000-1"})},
       {read_of({"50000-0", "50000-1"})}},
      {"the last entry",
       "2@10-50 XREAD BLOCK 0 STREAMS s + > $;" + two_at_once,
       {read_of({"5-0"})},
       {read_of({"4-0", "5-0"})},
       "redis-7.4"},
      {"its count",
       new_group + "2@10-50 XREADGROUP GROUP g c COUNT 1 BLOCK 0 STREAMS s > > $;" + two_at_once,
       {read_of({"4-0"})},
       {read_of({"4-0", "5-0"})}},
      {"NOACK",
       new_group + "2@10-50 XREADGROUP GROUP g c NOACK BLOCK 0 STREAMS s > > " + read_of({"4-0", "5-0"}) +
           ";" + two_at_once + "1@60-61 XACK s g 4-0 > $",
       {"0"},
       {"1"}},
      {"an entry that is gone at once",
       new_group + waits + R"(1@20-21 XADD s MAXLEN 0 1-0 f v > "1-0")",
       {read_of({})},
       {}},
      {"which later releases wait past",
       new_group + waits + R"(1@20-21 XADD s MAXLEN 0 1-0 f v > "1-0")",
       {},
       {read_of({})},
       "redis-7.2"},
      {"a destroyed group",
       new_group + waits + "1@20-21 XGROUP DESTROY s g > 1",
       {"-NOGROUP"},
       {"-WRONGTYPE"}},
      {"a key of another type",
       new_group + waits + "1@20-21 SET s v > +OK",
       {"-WRONGTYPE"},
       {"-NOGROUP"},
       "redis-7.2"},
  });
}

TEST(StreamRules, AReadTimesOutOnlyIfNothingWokeIt) {
  const std::string waits = "2@10-115 XREADGROUP GROUP g c BLOCK 100 STREAMS s > > $;";
  const std::string timed_out = "2@10-115 XREADGROUP GROUP g c BLOCK 100 STREAMS s > > null;";
  check_stream_rules({
      {"too soon", "1@0-50 XREAD BLOCK 100 STREAMS s 0 > $", {}, {"null"}},
      {"an entry came",
       "2@10-115 XREAD BLOCK 100 STREAMS s $ > $;" + added("1-0", "1@50-51"),
       {read_of({"1-0"})},
       {"null"}},
      {"it may have come first",
       "2@10-160 XREAD BLOCK 100 STREAMS s $ > $;" + added("1-0", "1@50-51"),
       {"null"},
       {}},
      {"another type does not wake XREAD",
       "2@10-115 XREAD BLOCK 100 STREAMS s 0 > $;1@50-51 SET s v > +OK",
       {"null"},
       {},
       "redis-7.2"},
      {"a removed key wakes a group",
       new_group + waits + "1@50-51 DEL s > 1",
       {"-NOGROUP"},
       {"null"},
       "redis-7.2"},
      {"SETID wakes nobody",
       added("1-0") + "XGROUP CREATE s g 1-0 > +OK;" + waits + "1@50-51 XGROUP SETID s g 0 > +OK",
       {"null"},
       {}},
      {"a later reader took the entry",
       new_group + waits + added("1-0", "1@50-51") + "1@60-61 XREADGROUP GROUP g d STREAMS s > > " +
           read_of({"1-0"}),
       {},
       {"null"}},
      {"an earlier reader took it",
       new_group + "3@5-52 XREADGROUP GROUP g d BLOCK 0 STREAMS s > > " + read_of({"1-0"}) + ";" + waits +
           added("1-0", "1@50-51"),
       {"null"},
       {}},
      {"its consumer exists meanwhile",
       new_group + timed_out + "1@200-201 XGROUP CREATECONSUMER s g c > $",
       {"0"},
       {"1"},
       "redis-7.2"},
      {"but not on older releases",
       new_group + timed_out + "1@200-201 XGROUP CREATECONSUMER s g c > $",
       {"1"},
       {"0"}},
  });
}

}  // namespace
}  // namespace redlin::test
