#include "tests/model/odd_commands.h"

#include <algorithm>
#include <map>
#include <sstream>

namespace redlin::test {
namespace {

// In a form, a lower-case letter stands for one of its values, "X|Y" for either, and a word that ends in "?"
// may be left out. Commas join the words of one option.
const std::map<std::string, std::string> odd_values{
    {"k", "a b c"},
    {"v", "x y z 1 2 -3 10 1.5 \"\" 9223372036854775807 007 ab 0x2"},
    {"m", "x y z 1 2 a \"\" 0x2"},
    {"i", "0 1 2 -1 -2 3 -5 7 100 -100"},
    {"n", "0 1 1 2 3 -1 -2"},
    {"f", "1 2 -1 0 0.1 2.5 -0 1e20 1e-7 inf -inf 3.0e3 0x10 +1 nan infinity"},
    {"s", "-inf +inf 0 1 (1 2 (2 2.5 ( 0x2 nan"},
    {"l", "- + [x (x [y (z [1"},
    {"t", "100000 200000 300000 0 -1 9223372036854775807"},
    {"u", "1 4102444800000 4102444800 0 -1"},
    {"d", "0 1 2 -1 99"},
    {"o", "0 1 7 8 15 30"},
    {"y", "u1 u4 u8 i5 i8 i64 u63 u64"},
    {"p", "* x* ? [a-b] \\x"},
    {"w", "0.002"},
    {"e", "0 1 2 100000 200000 -1 70368744177664"},
    {"g", "65cd25028f98f158 65CD25028F98F158 2d06800538d394c2 zzzzzzzzzzzzzzzz"},
    {"j", "junk \"\" 1.5 -1 0 1 a NX COUNT LIMIT WITHSCORES"},
};

// clang-format off
const std::string odd_field_forms =
    "HEXPIRE|HPEXPIRE k e NX|XX? GT|LT? FIELDS 1,m|2,m,m|3,x,a,z NX?;"
    "HEXPIREAT|HPEXPIREAT k u NX|XX|GT|LT? FIELDS 1,m|2,m,m;"
    "HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME k FIELDS|FIELDS|FIELDS|v 1,m|2,m,m|3,x,a,z|2,m;"
    "HPERSIST|HGETDEL k FIELDS|FIELDS|FIELDS|v 1,m|2,m,m|3,x,a,z|0,m;"
    "HGETEX k EX,e|PX,e|PXAT,u|PERSIST? PX,e? FIELDS 1,m|2,m,m|3,x,a,z|2,m PERSIST?;"
    "HSETEX k NX|XX? FNX|FXX? EX,e|PX,e|PXAT,u|KEEPTTL|KEEPTTL? FIELDS 1,m,v|2,m,v,m,v|2,x,v,a,v|2,m,v FXX?;"
    "HSETEX k FNX|FXX? PX,e|KEEPTTL FIELDS 1,m,v|2,x,v,a,v";

// The other commands that can meet an expired field.
const std::string forms_beside_fields =
    "HSET|HMSET k x,v|m,v a,v?;HSETNX k x|a v;HGET|HEXISTS|HSTRLEN k x|a;HMGET|HDEL k x|m a?;"
    "HLEN|HKEYS|HVALS|HGETALL k;HINCRBY|HINCRBYFLOAT k x|a n;HRANDFIELD k n? WITHVALUES?;"
    "HSCAN k 0 MATCH,p? NOVALUES?;EXISTS|TYPE|TTL|DEL|HLEN k;RENAME|RENAMENX k k;KEYS,*|DBSIZE|SCAN,0;"
    "SORT c BY,nosort GET,*->x;SETNX|LPUSH k v";

const std::string odd_conditional_forms =
    "SET k v NX|XX? IFEQ,v|IFNE,v|IFDEQ,g|IFDNE,g IFEQ,v|NX|XX? GET? EX,t|KEEPTTL|PXAT,u?;SET k v IFDEQ|IFDNE v;"
    "DELEX k IFEQ,v|IFNE,v|IFDEQ,g|IFDNE,g|IFDNE,v|IFEQ|NX,v?;DELIFEQ k v;DIGEST k;"
    "MSETEX 1,k,v|2,k,v,k,v|n,k,v NX|XX? EX,t|PXAT,u|KEEPTTL? NX|GET|EX,t?;"
    "INCREX k BYINT,v? LBOUND,v? UBOUND,v? SATURATE? EX,t|PXAT,u|PERSIST? ENX?;"
    "INCREX k BYFLOAT f LBOUND,f? UBOUND,f? SATURATE? EX,t?;BITOP DIFF|DIFF1|ANDOR|ONE k k k? k?;"
    "ZUNION|ZINTER 2 k k WEIGHTS,f,f? AGGREGATE COUNT WITHSCORES";
// clang-format on

const std::string odd_forms =
    odd_field_forms + ";" + odd_conditional_forms + ";" +
    "GET k;SET k v;SET k v NX|XX? GET? EX,t|PX,t|KEEPTTL|PXAT,u?;SETNX k v;SETEX|PSETEX k t v;GETSET k "
    "v;GETDEL k;"
    "GETEX k EX,t|PX,t|PXAT,u|PERSIST?;MGET k k?;MSET|MSETNX k v k,v?;APPEND k v;STRLEN k;GETRANGE|SUBSTR k "
    "i i;"
    "SETRANGE k n v;INCR|DECR k;INCRBY|DECRBY k v;INCRBYFLOAT k f;LCS k k LEN|IDX? WITHMATCHLEN? "
    "MINMATCHLEN,n?;"
    "GETBIT k o;SETBIT k o n;BITCOUNT k i,i? BIT|BYTE?;BITPOS k n i? i? BIT|BYTE?;BITOP AND|OR|XOR|NOT k k "
    "k?;"
    "BITFIELD k OVERFLOW,SAT|OVERFLOW,FAIL? SET,y,o,i|INCRBY,y,o,i? GET,y,o|INCRBY,y,#1,i?;BITFIELD_RO k "
    "GET,y,o?;"
    "LPUSH|RPUSH|LPUSHX|RPUSHX k m m?;LPOP|RPOP k n?;LLEN k;LINDEX k i;LRANGE k i i;LSET k i m;LREM k n "
    "m;LTRIM k i i;"
    "LPOS k m RANK,n? COUNT,n? MAXLEN,n?;LINSERT k BEFORE|AFTER m m;LMOVE k k LEFT|RIGHT "
    "LEFT|RIGHT;RPOPLPUSH k k;"
    "LMPOP 1,k|2,k,k LEFT|RIGHT COUNT,n?;BLPOP|BRPOP|BZPOPMIN|BZPOPMAX k k? w;BLMOVE k k LEFT|RIGHT "
    "LEFT|RIGHT w;"
    "BRPOPLPUSH k k w;BLMPOP w 1,k|2,k,k LEFT|RIGHT COUNT,n?;BZMPOP w 1,k|2,k,k MIN|MAX COUNT,n?;"
    "HSET|HMSET k m v m,v?;HSETNX k m v;HGET|HEXISTS|HSTRLEN k m;HMGET|HDEL k m m?;HLEN|HKEYS|HVALS|HGETALL "
    "k;"
    "HINCRBY k m v;HINCRBYFLOAT k m f;HRANDFIELD k n? WITHVALUES?;HSCAN|SSCAN|ZSCAN k 0 MATCH,p? COUNT,n? "
    "NOVALUES|NOSCORES?;"
    "SADD|SREM|SMISMEMBER k m m?;SCARD|SMEMBERS k;SISMEMBER k m;SMOVE k k m;SPOP|SRANDMEMBER k n?;"
    "SINTER|SUNION|SDIFF k k? k?;SINTERCARD 1,k|2,k,k LIMIT,n?;SINTERSTORE|SUNIONSTORE|SDIFFSTORE k k k?;"
    "ZADD k NX|XX? GT|LT? CH? INCR? f m f,m?;ZINCRBY k f m;ZREM|ZMSCORE k m m?;ZCARD k;ZSCORE k m;"
    "ZRANK|ZREVRANK k m WITHSCORE?;ZCOUNT|ZREMRANGEBYSCORE k s s;ZLEXCOUNT|ZREMRANGEBYLEX k l "
    "l;ZREMRANGEBYRANK k i i;"
    "ZRANGE k i,i|s,s,BYSCORE|l,l,BYLEX REV? LIMIT,n,n? WITHSCORES?;ZREVRANGE k i i WITHSCORES?;"
    "ZRANGEBYSCORE|ZREVRANGEBYSCORE k s s WITHSCORES? LIMIT,n,n?;ZRANGEBYLEX|ZREVRANGEBYLEX k l l LIMIT,n,n?;"
    "ZRANGESTORE k k i,i|s,s,BYSCORE|l,l,BYLEX REV? LIMIT,n,n?;ZPOPMIN|ZPOPMAX k n?;ZMPOP 1,k|2,k,k MIN|MAX "
    "COUNT,n?;"
    "ZRANDMEMBER k n? WITHSCORES?;ZUNION|ZINTER|ZDIFF 2 k k WEIGHTS,f,f? AGGREGATE,MIN|AGGREGATE,MAX? "
    "WITHSCORES?;"
    "ZUNIONSTORE|ZINTERSTORE|ZDIFFSTORE k 1,k|2,k,k|3,k,k,k WEIGHTS,f,f? AGGREGATE,SUM?;ZINTERCARD 2 k k "
    "LIMIT,n?;"
    "DEL|UNLINK|EXISTS|TOUCH k k?;TYPE|PERSIST|TTL|PTTL|EXPIRETIME|PEXPIRETIME k;RENAME|RENAMENX k k;"
    "COPY k k DB,d? REPLACE?;MOVE k d;KEYS p;SCAN 0 MATCH,p? COUNT,n? "
    "TYPE,list|TYPE,STRING|TYPE,junk?;RANDOMKEY|DBSIZE;"
    "SORT|SORT_RO k BY,nosort|BY,*|BY,*->x? LIMIT,n,n? GET,#|GET,*? DESC? ALPHA? STORE,k?;"
    "EXPIRE|PEXPIRE k t NX|XX? GT|LT?;PEXPIREAT k u NX|XX|GT|LT?;EXPIREAT k 1|4102444800;SELECT d;SWAPDB d d;"
    "FLUSHDB|FLUSHALL ASYNC?;PING v?;ECHO v;PUBLISH k v;SCRIPT NOSUCH|FLUSH|LOAD|EXISTS;NOSUCH k;"
    "MULTI|EXEC|DISCARD|UNWATCH|RESET;WATCH k;"
    "HELLO 2|3|4? AUTH,default,v? SETNAME,v?;CLIENT GETNAME|ID|INFO|GETREDIR|TRACKINGINFO|HELP;"
    "CLIENT "
    "SETNAME,v|SETINFO,LIB-VER,v|NO-EVICT,ON|NO-TOUCH,OFF|CAPA,v|TRACKING,OFF|CACHING,YES|MAINT_"
    "NOTIFICATIONS,ON;"
    "OBJECT ENCODING|REFCOUNT|IDLETIME|FREQ k;MEMORY USAGE k SAMPLES,n?;WAIT 0 n;WAITAOF n 0 n;"
    "ROLE|LASTSAVE|READONLY|READWRITE|ASKING|TIME|INFO,CPU|ACL,WHOAMI|MODULE,LIST|MEMORY,STATS|SLOWLOG,LEN|"
    "SLOWLOG,GET,0;"
    "ACL|CONFIG|COMMAND|FUNCTION|MEMORY|MODULE|OBJECT|PUBSUB|SCRIPT|SLOWLOG|XGROUP|XINFO HELP;"
    "COMMAND COUNT|DOCS,GET|INFO,GET,v|GETKEYS,GET|GETKEYS,SET,k,v|GETKEYSANDFLAGS,GET,k;CONFIG GET hz;"
    "CLUSTER INFO|NODES|SLOTS|SHARDS|MYID|KEYSLOT,k";

const std::string odd_setups =
    "DEL;SET v;SET v;RPUSH m m? m? m?;SADD m m? m?;HSET m v m,v?;ZADD f m f,m? f,m?;ZADD 0 m 0,m 0,m;RPUSH i "
    "i i";

}  // namespace

std::vector<std::string> words_of(const std::string& line, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(line);
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word == "\"\"" ? "" : word);
  return words;
}

std::string OddCommands::any_of(const std::string& words, char separator) {
  const auto choices = words_of(words, separator);
  return choices[random_() % choices.size()];
}

std::vector<std::string> OddCommands::expand(const std::string& form) {
  std::vector<std::string> args;
  for (std::string word : words_of(form)) {
    if (word.ends_with('?') && !one_in(3)) continue;
    if (word.ends_with('?')) word.pop_back();
    for (const std::string& part : words_of(any_of(word, '|'), ',')) {
      const auto values = odd_values.find(part);
      args.push_back(values != odd_values.end() ? any_of(values->second) : part);
    }
  }
  return args;
}

void OddCommands::garble(std::vector<std::string>& args) {
  const auto place = args.begin() + 1 + static_cast<std::ptrdiff_t>(random_() % args.size());
  if (place != args.end() && one_in(3)) {
    args.erase(place);
  } else if (place != args.end() && !one_in(3)) {
    *place = any_of(odd_values.at("j"));
  } else {
    args.insert(place, any_of(odd_values.at("j")));
  }
}

Command OddCommands::next() {
  auto args = expand(any_of(odd_forms, ';'));
  const bool blocks = std::ranges::count(args, odd_values.at("w")) > 0 || args[0].starts_with("WAIT");
  const bool expires = std::ranges::any_of(
      args, [](const std::string& word) { return word.find("EX") != word.npos || word.starts_with("PX"); });
  // Redis 8.8 answers SET twice if it has GET and a malformed digest.
  const bool has_digest =
      std::ranges::any_of(args, [](const std::string& word) { return word.starts_with("IFD"); });
  if (!blocks && !expires && !has_digest && one_in(5)) garble(args);
  return Command(args);
}

Command OddCommands::next_on_fields() {
  return Command(expand(any_of(one_in(2) ? odd_field_forms : forms_beside_fields, ';')));
}

std::vector<Command> OddCommands::setup_fields() {
  std::vector<Command> commands{{"RPUSH", "c", "a", "b"}};
  for (const std::string key : {"a", "b"}) {
    commands.emplace_back(expand("HSET " + key + " x v a,v? z,v?"));
    commands.emplace_back(expand("HPEXPIRE " + key + " 1|1|5|100000 FIELDS 1,x|2,x,a|3,x,a,z"));
    if (one_in(2)) commands.push_back({"EXPIRE", key, "150000"});
  }
  return commands;
}

std::vector<Command> OddCommands::setup() {
  std::vector<Command> commands;
  const std::string usual = any_of(odd_setups, ';');
  for (const char* key : {"a", "b", "c"}) {
    auto args = expand(one_in(3) ? any_of(odd_setups, ';') : usual);
    args.insert(args.begin() + 1, key);
    commands.push_back({"DEL", key});
    commands.emplace_back(args);
    if (one_in(4)) commands.push_back({"EXPIRE", key, "150000"});
  }
  return commands;
}

}  // namespace redlin::test
