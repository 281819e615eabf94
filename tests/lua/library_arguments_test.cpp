// Calls every library function that a script can reach with edge values, here and on a real server.
// Each repetition under --gtest_repeat takes the next seed, and REDLIN_TEST_SERVER names another server.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "lua/sandbox.h"
#include "protocol/text.h"
#include "tests/support/support.h"

namespace redlin {
namespace {

// By kind: numbers, strings, formats and patterns, then all other values.
const std::vector<std::vector<std::string_view>>& edge_values() {
  static const std::vector<std::vector<std::string_view>> values{
      {"0",      "1",    "-1",    "2",       "3",       "-2",   "0.5",    "-0.5", "8",
       "-8",     "31",   "32",    "33",      "36",      "37",   "255",    "256",  "8000",
       "2^31-1", "2^31", "-2^31", "-2^31+1", "-2^31-1", "2^32", "2^32+1", "2^53", "2^63",
       "-2^63",  "2^64", "1e308", "5e-324",  "1/0",     "-1/0", "0/0"},
      {"''",
       "'a'",
       "'abc'",
       "'#'",
       "'10'",
       "'-2147483648'",
       "'0x10'",
       "' 1 '",
       "'1e999'",
       "'nan'",
       "'on'",
       R"('a\0b')",
       R"('\255\128')",
       "('a'):rep(300)",
       "('['):rep(1100)",
       R"(('\145'):rep(40))",
       R"('\221\255\255\255\255')",
       R"('\219\255\255\255\255')",
       R"('\129\192\1')",
       R"('\27Lua')",
       R"('[1,{"a":null}]')",
       R"('"\\ud800"')",
       "'return 1'",
       "'count'"},
      {"'%'",
       "'%d'",
       "'%s'",
       "'%q'",
       "'%c'",
       "'%x'",
       "'%99.99f'",
       "'%-5.2s'",
       "'%100d'",
       "'%g %e'",
       "'%1'",
       "'%b'",
       "'%f[a]'",
       "'('",
       "'()'",
       "'(a*)*'",
       "'[a'",
       "'^.-$'",
       "('(a)'):rep(33)",
       "'>i3'",
       "'i0'",
       "'I16'",
       "'c0'",
       "'bc0'",
       "'c2147483647'",
       "'!4 b d'",
       "'s'",
       "'lLf'"},
      {"nil",
       "true",
       "false",
       "{}",
       "{1,2,3}",
       "{'b','a','c'}",
       "{1,nil,3}",
       "{3,'a',{}}",
       "{[2^31-1]=1}",
       "{[-1]=1,[0]=2}",
       "{[1e300]=1}",
       "{err='E x'}",
       "{0/0,1/0}",
       "cycle()",
       "setmetatable({},{__index=function(_,k) return k end})",
       "setmetatable({},{__tostring=type,__metatable=1})",
       "cjson.null",
       "type",
       "error",
       "function() return true end",
       "function(...) return ... end",
       "coroutine.create(function(...) return ... end)"}};
  return values;
}

// Makes the call in ARGV[1], and shows each result with its type and all its digits. An error shows only that
// there was one.
constexpr std::string_view calling_script = R"(
  local function cycle() local t = {} t[1] = t return t end
  local function show(v, depth)
    if type(v) == 'number' then return v ~= v and 'nan' or string.format('%.17g', v) end
    if type(v) == 'string' then return {v} end
    if type(v) == 'boolean' then return tostring(v) end
    if type(v) ~= 'table' or depth > 2 then return type(v) end
    return {show(rawget(v, 1), depth + 1), show(rawget(v, 2), depth + 1), show(rawget(v, 3), depth + 1)}
  end
  local function results(ok, a, b, ...)
    if not ok then return 'error' end
    return {show(a, 0), a and show(b, 0) or 'no message', select('#', ...)}
  end
  return results(pcall(loadstring('local cycle = ... return ' .. ARGV[1])(cycle)))
)";

struct NotingHost final : ScriptHost {
  Reply call(const CommandSpec* /*spec*/, Args /*args*/, Protocol /*protocol*/) override {
    return Status{"OK"};
  }
  void undetermined(std::string_view /*what*/) override { is_determined = false; }

  bool is_determined = true;
};

class LibraryArguments : public testing::Test {
 protected:
  // None where a server need not give the same reply.
  std::optional<Reply> eval(std::string_view call) {
    NotingHost host;
    const Invocation calling{.dialect = invocation.dialect, .arguments = Args(&call, 1)};
    try {
      Reply reply = sandbox.run(sandbox.compile(calling_script), calling, host);
      return host.is_determined ? std::optional(std::move(reply)) : std::nullopt;
    } catch (const ScriptLimitReached&) {
      return std::nullopt;
    }
  }

  // None if it crashes, as Redis 6.2.5 does at bit.tohex(1, -2^31).
  std::optional<Reply> eval_on_server(std::string_view call) {
    try {
      return redis.value().call({"EVAL", calling_script, "0", call});
    } catch (const std::runtime_error&) {
      redis.emplace();
      return std::nullopt;
    }
  }

  std::vector<std::string> function_names() {
    NotingHost host;
    const Reply names = sandbox.run(sandbox.compile(R"(
      local names = {'os.clock'}
      for name, value in pairs(_G) do
        if type(value) == 'function' then names[#names + 1] = name end
        for field, member in pairs(type(value) == 'table' and name ~= '_G' and value or {}) do
          if type(member) == 'function' then names[#names + 1] = name .. '.' .. field end
        end
      end
      table.sort(names)
      return names)"),
                                    invocation, host);
    std::vector<std::string> texts;
    for (const Reply& name : std::get<Array>(names)) texts.push_back(std::get<Bulk>(name).bytes);
    return texts;
  }

  Sandbox sandbox{
      {.instructions_max = 100'000, .time_max = std::chrono::minutes(2), .memory_bytes_max = 8U << 20U}};
  std::optional<test::RedisServer> redis{std::in_place};
  Invocation invocation{.dialect = &dialect_of(test::name_and_version(redis.value()))};
};

TEST_F(LibraryArguments, NoneHarmsTheSandboxAndEachGivesWhatAServerGives) {
  constexpr int calls_per_function = 60;
  static unsigned seed = 0;
  std::mt19937 random(++seed);
  const auto pick = [&](const auto& choices) -> const auto& { return choices[random() % choices.size()]; };
  const std::vector<std::string> names = function_names();
  ASSERT_GT(names.size(), 120U);
  std::size_t compared = 0;
  for (const std::string& name : names) {
    // Most functions refuse most types, so the kinds of the last call that succeeded are often tried again.
    std::vector<const std::vector<std::string_view>*> good_kinds;
    for (int i = 0; i < calls_per_function; ++i) {
      auto kinds = good_kinds;
      if (kinds.empty() || random() % 2 == 0) {
        kinds.resize(random() % 5);
        for (auto& kind : kinds) kind = kind == nullptr || random() % 3 == 0 ? &pick(edge_values()) : kind;
      }
      std::string call = name;
      for (const auto* kind : kinds) call += fmt::format(", {}", pick(*kind));
      const std::optional<Reply> ours = eval(call);
      if (!ours) continue;
      if (ours->is<Array>()) good_kinds = kinds;
      const std::optional<Reply> theirs = eval_on_server(call);
      if (!theirs) continue;
      EXPECT_TRUE(equivalent(*ours, *theirs))
          << "seed " << seed << ": " << call << " gives " << show_reply(*ours, 200) << ", not "
          << show_reply(*theirs, 200);
      ++compared;
    }
  }
  EXPECT_GT(compared, names.size() * calls_per_function / 2);
}

}  // namespace
}  // namespace redlin
