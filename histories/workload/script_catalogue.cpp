#include "histories/workload/script_catalogue.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "histories/workload/capabilities.h"
#include "protocol/command_table.h"
#include "protocol/text.h"

namespace redlin::workload {
namespace {

constexpr bool reads = false;

constexpr auto stock = std::to_array<StockScript>({
    {scripts::take, "1 str amount"},
    {scripts::transfer, "2 str str amount"},
    {scripts::get_both, "2 str str", reads},
    {"return {redis.call('EXISTS',KEYS[1]),redis.call('EXISTS',KEYS[2])}", "2 key key", reads},
    {"return {redis.call('LLEN',KEYS[1]),redis.call('LRANGE',KEYS[2],0,-1)}", "2 list list", reads},
    {"return {redis.call('SCARD',KEYS[1]),redis.call('SCARD',KEYS[2])}", "2 set set", reads},
    {"return {redis.call('HLEN',KEYS[1]),redis.call('HGET',KEYS[1],ARGV[1])}", "1 hash member", reads},
    {"return {redis.call('ZCARD',KEYS[1]),redis.call('ZRANGE',KEYS[1],0,-1)}", "1 zset", reads},

    {"local n=redis.call('STRLEN',KEYS[1]) redis.call('SET',KEYS[1],ARGV[1]) return n", "1 str value"},
    {"local n=(tonumber(redis.call('GET',KEYS[1])) or 0)%1000+1 redis.call('SET',KEYS[1],n) return n",
     "1 str"},
    {"redis.call('SET',KEYS[1],ARGV[1]) return redis.call('SET',KEYS[2],ARGV[1])", "2 str str value"},
    {"if redis.call('GET',KEYS[1])==ARGV[1] then return redis.call('DEL',KEYS[1]) end return 0",
     "1 str member"},
    {"if redis.call('GET',KEYS[1])~=ARGV[1] then return false end return redis.call('SET',KEYS[1],ARGV[2])",
     "1 str member value"},
    {"local n=redis.call('INCR',KEYS[1]) if n==1 then redis.call('EXPIRE',KEYS[1],1000) end return n",
     "1 str"},
    {"local v=redis.call('LPOP',KEYS[1]) if v then redis.call('RPUSH',KEYS[2],v) end return v",
     "2 list list"},
    {"redis.call('LPUSH',KEYS[1],ARGV[1]) redis.call('LTRIM',KEYS[1],0,2) return redis.call('LLEN',KEYS[1])",
     "1 list value"},
    {"return {redis.call('HINCRBY',KEYS[1],ARGV[1],-1),redis.call('HINCRBY',KEYS[2],ARGV[1],1)}",
     "2 hash hash member"},
    {"if redis.call('SREM',KEYS[1],ARGV[1])==0 then return 0 end return redis.call('SADD',KEYS[2],ARGV[1])",
     "2 set set member"},
    {"local m=redis.call('ZRANGE',KEYS[1],0,0)[1] if m then redis.call('ZREM',KEYS[1],m) end return m",
     "1 zset"},
    {"local id=redis.call('XADD',KEYS[1],ARGV[1],'n',ARGV[2]) return {id,redis.call('XRANGE',KEYS[1],id,id)}",
     "1 stream newid value"},
    {"local r=redis.call('XREADGROUP','GROUP','g1',ARGV[1],'COUNT',1,'STREAMS',KEYS[1],'>') "
     "return r and {r[1][2][1],redis.call('XACK',KEYS[1],'g1',r[1][2][1][1])}",
     "1 stream consumer"},
    {"return {redis.call('XLEN',KEYS[1]),redis.call('XPENDING',KEYS[1],'g1')}", "1 stream", reads},
    {"redis.call('HSET',KEYS[1],ARGV[1],ARGV[2]) return "
     "redis.call('HEXPIRE',KEYS[1],1000,'FIELDS',1,ARGV[1])",
     "1 hash member value"},

    // Values that may change as they cross between Lua and Redis.
    {"local n=tonumber(ARGV[1]) return {n,{-n,{redis.call('EXISTS',KEYS[1])}}}", "1 key number", reads},
    {"redis.call('SET',KEYS[1],tonumber(ARGV[1])) return redis.call('GET',KEYS[1])", "1 str number"},
    {"redis.call('SET',KEYS[1],ARGV[1]) local n=redis.call('INCR',KEYS[1]) return {n,type(n),tostring(n)}",
     "1 str bigint"},
    {"redis.call('SET',KEYS[1],ARGV[1]..'\\0\\255') local v=redis.call('GET',KEYS[1]) return "
     "{v,#v,{ARGV[1]}}",
     "1 str bytes"},
    {"local r=redis.call('MGET',KEYS[1],KEYS[2]) return "
     "{#r,type(r[1]),r[2],{r,{}},redis.call('TYPE',KEYS[1])}",
     "2 str str", reads},
    {"redis.setresp(3) local h=redis.call('HGETALL',KEYS[1]) return {type(h.map),(h.map or h)[ARGV[1]]}",
     "1 hash member", reads, features::lua_resp3},
    {"redis.setresp(3) local s=redis.call('SMEMBERS',KEYS[1]) return {type(s.set),(s.set or s)[ARGV[1]]}",
     "1 set member", reads, features::lua_resp3},
    {"redis.setresp(3) local s=redis.call('ZSCORE',KEYS[1],ARGV[1]) return {type(s),s}", "1 zset member",
     reads, features::lua_resp3},
    {"redis.setresp(3) return {type(redis.call('GET',KEYS[1])),type(redis.call('MGET',KEYS[1])[1])}", "1 str",
     reads, features::lua_resp3},
    {"return "
     "{{big_number=ARGV[1]},{verbatim_string={format='txt',string=ARGV[1]}},redis.call('TYPE',KEYS[1])}",
     "1 key bigint", reads, features::lua_resp3},
    {"return {{ok='TWO\\r\\nLINES'},{err='TWO \\r\\nlines'},redis.call('EXISTS',KEYS[1])}", "1 key", reads},
    {"redis.setresp(3) return "
     "{true,false,{double=1.5},{map={a=redis.call('EXISTS',KEYS[1])}},{set={b=true}}}",
     "1 key", reads, features::lua_resp3},

    // These fail, most of them after a write that must stay.
    {"redis.call('INCR',KEYS[1]) return redis.call('LPUSH',KEYS[1],'x')", "1 str"},
    {"redis.call('SET',KEYS[1],ARGV[1]) error('halfway') redis.call('DEL',KEYS[1])", "1 str value"},
    // No reply shows the order of these pushes, so without the trim a race would have too many states.
    {"redis.call('RPUSH',KEYS[1],ARGV[1]) redis.call('LTRIM',KEYS[1],-3,-1) return nil+1", "1 list value"},
    {"redis.call('SADD',KEYS[1],ARGV[1]) return redis.error_reply('REFUSED too late')", "1 set member"},
    {"redis.call('HSET',KEYS[1],ARGV[1],1) redis.call('WATCH',KEYS[1]) return 1", "1 hash member"},
    {"redis.call('INCR',KEYS[1]) redis.call('MULTI') return redis.call('INCR',KEYS[1])", "1 str"},
    {"redis.call('INCR',KEYS[1]) leaked=1", "1 str"},
    {"local r=redis.pcall('INCRBY',KEYS[1],'pear') return {type(r),redis.call('INCR',KEYS[1])}", "1 str"},
    {"local ok=pcall(redis.call,'INCRBY',KEYS[1],'pear') return {tostring(ok),redis.call('INCR',KEYS[1])}",
     "1 str"},
    {"return {redis.call('INCR',KEYS[1]),redis.pcall('LPOP',KEYS[1]),{err='MINE too'},{ok='FINE'}}", "1 str"},
    {"redis.call('DEL',KEYS[1]) return (", "1 str"},

    {"return {1,3.7,true,false,'x',{redis.call('EXISTS',KEYS[1])},redis.status_reply('FINE'),nil,2}", "1 key",
     reads},
    {"return redis.sha1hex(redis.call('GET',KEYS[1]) or '')", "1 str", reads, "Lua sha1hex"},
    {"return bit.bxor(redis.call('STRLEN',KEYS[1]),6)", "1 str", reads, "Lua bit"},
    {"return struct.pack('>H',redis.call('LLEN',KEYS[1]))", "1 list", reads, "Lua struct"},
    {"return cjson.decode(cjson.encode({redis.call('INCR',KEYS[1])%100,'x'}))", "1 str", true, "Lua cjson"},
    {"return cmsgpack.unpack(cmsgpack.pack({redis.call('RPUSH',KEYS[1],ARGV[1]),ARGV[1]}))", "1 list value",
     true, "Lua cmsgpack"},
    {"#!lua flags=no-writes\nreturn redis.call('GET',KEYS[1])", "1 str", reads, "Lua flags"},
    {"#!lua flags=no-writes\nreturn redis.call('INCR',KEYS[1])", "1 str", true, "Lua flags"},
    {"#!lua\nreturn redis.call('INCR',KEYS[1])", "1 str", true, "Lua flags"},
});

// By PassThroughScript::Kind. A pair's first argument is the length of its first command.
constexpr auto pass_through_sources = std::to_array<std::string_view>({
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.call(unpack(ARGV)) error('halfway')",
    "return {redis.call(unpack(ARGV,2,ARGV[1]+1)),redis.call(unpack(ARGV,ARGV[1]+2))}",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
});

std::vector<std::string_view> keys_named_by(const std::vector<Command>& commands) {
  std::vector<std::string_view> keys;
  for (const auto& command : commands) {
    const auto* spec = find_command(command.args());
    if (spec == nullptr) continue;
    for (const auto use : key_uses(*spec, command.args())) {
      if (std::ranges::find(keys, command[use.position]) == keys.end()) keys.push_back(command[use.position]);
    }
  }
  return keys;
}

}  // namespace

std::span<const StockScript> stock_scripts() { return stock; }

Command PassThroughScript::command() const {
  const auto keys = declares_keys ? keys_named_by(commands) : std::vector<std::string_view>();
  const auto key_count = std::to_string(keys.size());
  const auto first_length = std::to_string(commands.front().size());
  std::vector<std::string_view> args = {name, pass_through_sources.at(static_cast<std::size_t>(kind)),
                                        key_count};
  args.insert(args.end(), keys.begin(), keys.end());
  if (kind == Kind::pair) args.emplace_back(first_length);
  for (const auto& inner : commands) args.insert(args.end(), inner.args().begin(), inner.args().end());
  return Command(Args(args));
}

std::optional<PassThroughScript> PassThroughScript::from(const Command& command) {
  if (command.size() < 4 || !(is_word(command[0], "EVAL") || is_word(command[0], "EVAL_RO")))
    return std::nullopt;
  const auto* source = std::ranges::find(pass_through_sources, command[1]);
  if (source == pass_through_sources.end()) return std::nullopt;
  const auto count_below = [](std::string_view text, std::size_t bound) -> std::optional<std::size_t> {
    const auto count = parse_integer(text);
    if (!count || *count < 0 || static_cast<std::size_t>(*count) >= bound) return std::nullopt;
    return *count;
  };
  const auto key_count = count_below(command[2], command.size() - 3);
  if (!key_count) return std::nullopt;

  PassThroughScript pass_through{.kind = static_cast<Kind>(source - pass_through_sources.begin()),
                                 .declares_keys = *key_count > 0,
                                 .name = is_word(command[0], "EVAL") ? "EVAL" : "EVAL_RO"};
  auto rest = command.args().subspan(3 + *key_count);
  if (pass_through.kind == Kind::pair) {
    const auto first_length = count_below(rest[0], rest.size() - 1);
    if (!first_length || *first_length == 0) return std::nullopt;
    pass_through.commands.emplace_back(rest.subspan(1, *first_length));
    rest = rest.subspan(1 + *first_length);
  }
  pass_through.commands.emplace_back(rest);
  return pass_through;
}

bool is_own_script(std::string_view source_or_sha1) {
  static const auto known = [] {
    std::set<std::string, std::less<>> names = {std::string(scripts::unknown_sha1)};
    const auto add = [&](std::string_view source) { names.insert({std::string(source), sha1_hex(source)}); };
    for (const auto& script : stock) add(script.source);
    using namespace scripts;
    for (const auto source : {spin, slow_reads, slow_lease, never_loaded}) add(source);
    return names;
  }();
  return known.contains(source_or_sha1);
}

}  // namespace redlin::workload
