#include "histories/workload/catalogue.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <deque>

#include <fmt/core.h>

namespace redlin::workload {
namespace {

struct CatalogueRow {
  std::string_view pattern;
  Form::Traits traits = 0;  // Those that neither the command table nor the pattern shows.
};

constexpr auto entries = std::to_array<CatalogueRow>({
    {"PING [value]"},
    {"ECHO value"},
    {"TIME"},
    {"(PUBLISH|SPUBLISH) channel value"},
    {"PUBSUB NUMPAT"},
    {"DBSIZE"},
    {"(FLUSHDB|FLUSHALL) [ASYNC|SYNC]"},
    {"SWAPDB db db"},

    {"PUBSUB ((NUMSUB|SHARDNUMSUB) channel|(CHANNELS|SHARDCHANNELS) channelglob)", Form::side},
    {"CLIENT (ID|GETNAME|INFO|GETREDIR|TRACKINGINFO|SETNAME name|SETINFO LIB-NAME name)", Form::side},
    {"CLIENT (NO-EVICT|NO-TOUCH) (OFF|ON)", Form::side},
    // No timeout is reached, as no replica is asked for.
    {"(WAIT 0|WAITAOF 0 0) blockms", Form::side},
    {"(ROLE|LASTSAVE|INFO CLUSTER|COMMAND COUNT|ACL WHOAMI|SLOWLOG LEN)", Form::side},
    {"(OBJECT (ENCODING|REFCOUNT|IDLETIME)|MEMORY USAGE) key", Form::side},

    {"DEL key [key]", Form::common},
    {"EXISTS key [key]", Form::common},
    {"(UNLINK|TOUCH) key [key]"},
    {"TYPE key"},
    {"(RENAME|RENAMENX) key key"},
    {"COPY key key [DB db] [REPLACE]"},
    {"MOVE key db"},
    {"KEYS keyglob"},
    {"SCAN 0 [MATCH keyglob] [COUNT 100] [TYPE STRING]"},
    {"RANDOMKEY"},
    {"SORT list [LIMIT skip count] [ASC|DESC] [ALPHA] [STORE list]"},
    {"SORT (set|zset) [DESC] [ALPHA]"},
    {"SORT_RO list [LIMIT skip count] [DESC] [ALPHA]"},
    {"(EXPIRE key seconds|PEXPIRE key millis|EXPIREAT key unix|PEXPIREAT key unixms) [NX|XX|GT|LT]"},
    {"PERSIST key", Form::deadline},
    {"(TTL|PTTL|EXPIRETIME|PEXPIRETIME) key", Form::deadline | Form::free_reply},

    {"(GET|INCR) str", Form::common},
    {"SET str value", Form::common},
    {"SET str value [NX|XX] [GET] [KEEPTTL|EX seconds|PX millis|EXAT unix|PXAT unixms]"},
    {"SET str value (IFEQ member|IFNE member|IFDEQ digest|IFDNE digest) [GET]"},
    {"SET str value (IFEQ|IFNE) member [GET] (KEEPTTL|EX seconds|PXAT unixms)"},
    {"DELEX str [IFEQ member|IFNE member|IFDEQ digest|IFDNE digest]"},
    {"DELIFEQ str member"},
    {"DIGEST str"},
    {"MSETEX 2 str value str value [NX|XX] [KEEPTTL]", Form::writes_several},
    {"MSETEX ((1|1|1|1|0|-1) str value|2 str value str value) [NX|XX] (EX seconds|PX millis|EXAT unix|PXAT "
     "unixms)"},
    {"INCREX str [BYINT int|BYFLOAT float] [SATURATE] [LBOUND low] [UBOUND high]"},
    {"INCREX str [BYINT int] [UBOUND high] (PERSIST|(EX seconds|PX millis|EXAT unix|PXAT unixms) [ENX])"},
    {"(SETNX|GETSET) str value"},
    {"(SETEX str seconds|PSETEX str millis) value"},
    {"(GETDEL|STRLEN|DECR) str"},
    {"GETEX str [PERSIST|EX seconds|PX millis|EXAT unix|PXAT unixms]"},
    {"MGET str str [str]", Form::common},
    {"MSET str value str value", Form::common},
    {"MSETNX str value [str value]"},
    {"APPEND str value"},
    {"(GETRANGE|SUBSTR) str start stop"},
    {"SETRANGE str offset (patch|value)"},
    {"(INCRBY|DECRBY) str int"},
    {"INCRBYFLOAT str float"},
    {"LCS str str [LEN|IDX [MINMATCHLEN count] [WITHMATCHLEN]]"},

    {"GETBIT str position"},
    {"SETBIT str position bit"},
    {"BITCOUNT str [start stop [BYTE|BIT]]"},
    {"BITPOS str bit [start [stop [BYTE|BIT]]]"},
    {"BITOP ((AND|OR|XOR) str str [str]|NOT str str|(DIFF|DIFF1|ANDOR|ONE) str str str)"},
    {"BITFIELD str (GET width position|[OVERFLOW (WRAP|SAT|FAIL)] (SET|INCRBY) width position int)"},
    {"BITFIELD_RO str GET width position"},

    {"(LPUSH|RPUSH) list value [value]", Form::common},
    {"(LPUSHX|RPUSHX) list value [value]"},
    {"(LPOP|RPOP) list [count]", Form::common},
    {"LLEN list"},
    {"LINDEX list index"},
    {"LRANGE list start stop", Form::common},
    {"LPOS list member [RANK signed] [COUNT count] [MAXLEN count]"},
    {"LSET list index value"},
    {"LINSERT list (BEFORE|AFTER) member value"},
    {"LREM list signed member"},
    {"LTRIM list start stop"},
    {"LMOVE list list (LEFT|RIGHT) (RIGHT|LEFT)"},
    {"RPOPLPUSH list list"},
    {"(LMPOP|BLMPOP timeout) (1 list|2 list list) (LEFT|RIGHT) [COUNT count]"},
    {"(BLPOP|BRPOP) list [list] timeout"},
    {"BLMOVE list list (LEFT|RIGHT) (RIGHT|LEFT) timeout"},
    {"BRPOPLPUSH list list timeout"},

    {"HSET hash member value [member value]", Form::common},
    {"HMSET hash member value [member value]"},
    {"HSETNX hash member value"},
    {"(HGET|HEXISTS|HSTRLEN) hash member"},
    {"(HMGET|HDEL) hash member [member]"},
    {"HGETALL hash", Form::common},
    {"(HLEN|HKEYS|HVALS) hash"},
    {"HINCRBY hash member int"},
    {"HINCRBYFLOAT hash member float"},
    {"HRANDFIELD hash [signed [WITHVALUES]]"},
    {"(HSCAN hash|SSCAN set|ZSCAN zset) 0 [MATCH glob] [COUNT 100]"},
    {"(HEXPIRE hash seconds|HPEXPIRE hash millis|HEXPIREAT hash unix|HPEXPIREAT hash unixms) [NX|XX|GT|LT] "
     "FIELDS (one member|2 member member)"},
    {"HPERSIST hash FIELDS (one member|2 member member)", Form::deadline},
    {"(HTTL|HPTTL|HEXPIRETIME|HPEXPIRETIME) hash FIELDS (one member|2 member member)",
     Form::deadline | Form::free_reply},
    {"HGETDEL hash FIELDS (one member|2 member member)"},
    {"HGETEX hash [PERSIST|EX seconds|PX millis|EXAT unix|PXAT unixms] FIELDS (one member|2 member member)"},
    {"HSETEX hash [NX|XX] [FNX|FXX] [KEEPTTL] FIELDS (one member value|2 member value member value)"},
    {"HSETEX hash [FNX|FXX] (EX seconds|PX millis|EXAT unix|PXAT unixms) FIELDS (one member value|2 member "
     "value member value)"},

    {"(SADD|SREM) set member [member]", Form::common},
    {"SMEMBERS set", Form::common},
    {"SCARD set"},
    {"SISMEMBER set member"},
    {"SMISMEMBER set member [member]"},
    {"SMOVE set set member"},
    {"SPOP set [count]"},
    {"SRANDMEMBER set [signed]"},
    {"(SINTER|SUNION|SDIFF) set set [set]"},
    {"SINTERCARD (2 set set|1 set) [LIMIT count]"},
    {"(SINTERSTORE|SUNIONSTORE|SDIFFSTORE) set set [set]"},

    {"ZADD zset score member [score member]", Form::common},
    {"ZADD zset [NX|[XX] [GT|LT]] [CH] [INCR] score member"},
    {"ZINCRBY zset score member"},
    {"(ZREM|ZMSCORE) zset member [member]"},
    {"ZCARD zset"},
    {"ZSCORE zset member"},
    {"(ZRANK|ZREVRANK) zset member [WITHSCORE]"},
    {"(ZCOUNT|ZREMRANGEBYSCORE) zset min max"},
    {"(ZLEXCOUNT|ZREMRANGEBYLEX) zset lexmin lexmax"},
    {"ZREMRANGEBYRANK zset start stop"},
    {"ZRANGE zset start stop [REV] [WITHSCORES]", Form::common},
    {"ZRANGE zset (min max BYSCORE|max min BYSCORE REV) [LIMIT skip signed] [WITHSCORES]"},
    {"(ZRANGE zset|ZRANGESTORE zset zset) (lexmin lexmax BYLEX|lexmax lexmin BYLEX REV) [LIMIT skip signed]"},
    {"ZRANGESTORE zset zset (start stop [REV]|(min max BYSCORE|max min BYSCORE REV) [LIMIT skip signed])"},
    {"ZREVRANGE zset start stop [WITHSCORES]"},
    {"(ZRANGEBYSCORE zset min max|ZREVRANGEBYSCORE zset max min) [WITHSCORES] [LIMIT skip signed]"},
    {"(ZRANGEBYLEX zset lexmin lexmax|ZREVRANGEBYLEX zset lexmax lexmin) [LIMIT skip signed]"},
    {"(ZPOPMIN|ZPOPMAX) zset [count]"},
    {"(ZMPOP|BZMPOP timeout) (1 zset|2 zset zset) (MIN|MAX) [COUNT count]"},
    {"(BZPOPMIN|BZPOPMAX) zset [zset] timeout"},
    {"ZRANDMEMBER zset [signed [WITHSCORES]]"},
    {"(ZUNION|ZINTER) 2 zset zset [WEIGHTS weight weight] [AGGREGATE (SUM|MIN|MAX|COUNT)] [WITHSCORES]"},
    {"ZDIFF 2 zset zset [WITHSCORES]"},
    {"ZINTERCARD 2 zset zset [LIMIT count]"},
    {"(ZUNIONSTORE|ZINTERSTORE) zset (1 zset|2 zset zset [WEIGHTS weight weight] [AGGREGATE "
     "(SUM|MIN|MAX|COUNT)])",
     Form::mixes_scores},
    {"ZDIFFSTORE zset (1 zset|2 zset zset)", Form::mixes_scores},

    {"XADD stream [NOMKSTREAM] newid member value [member value]", Form::common},
    {"XADD stream [KEEPREF|DELREF|ACKED] (MAXLEN [=|~] count|MINID [=|~] id|MAXLEN ~ count LIMIT count) "
     "newid member value"},
    {"XADD stream (IDMPAUTO consumer|IDMP consumer member) * member value"},
    {"XTRIM stream (MAXLEN [=|~] count|MINID [=|~] id|(MAXLEN ~ count|MINID ~ id) LIMIT count) "
     "[KEEPREF|DELREF|ACKED]"},
    {"XDEL stream id [id [id id id id id id id]]"},
    {"(XDELEX stream|XACKDEL stream group) [KEEPREF|DELREF|ACKED] IDS (one id|2 id id)"},
    {"XSETID stream lastid [ENTRIESADDED total] [MAXDELETEDID id]"},
    {"XCFGSET stream (IDMP-DURATION 1000|IDMP-MAXSIZE amount)"},
    {"XIDMPRECORD stream consumer member id"},
    {"XLEN stream"},
    {"(XRANGE stream from to|XREVRANGE stream to from) [COUNT count]"},
    {"XREAD [COUNT count] [BLOCK blockms] STREAMS (stream after|stream stream after after)"},
    {"XREADGROUP GROUP group consumer [COUNT count] [BLOCK blockms] [NOACK] STREAMS (stream unread|stream "
     "stream unread unread)",
     Form::common},
    {"XREADGROUP GROUP group consumer [COUNT count] CLAIM idle [NOACK] STREAMS stream unread",
     Form::free_reply},
    // Redis keeps the first 8 IDs of a command in another way than the rest.
    {"XACK stream group id [id [id id id id id id id]]", Form::common},
    {"XNACK stream group (SILENT|FAIL|FATAL) IDS (one id|2 id id) [RETRYCOUNT total] [FORCE]"},
    {"XPENDING stream group"},
    {"XPENDING stream group [IDLE idle] from to count [consumer]", Form::free_reply},
    {"XCLAIM stream group consumer idle id [id] [IDLE 2000000|TIME 1000] [RETRYCOUNT total] [FORCE] [JUSTID] "
     "[LASTID id]"},
    {"XAUTOCLAIM stream group consumer idle from [COUNT count] [JUSTID]"},
    {"XGROUP CREATE stream newgroup after [MKSTREAM] [ENTRIESREAD total]"},
    {"XGROUP SETID stream group after [ENTRIESREAD total]"},
    {"XGROUP (DESTROY stream group|(CREATECONSUMER|DELCONSUMER) stream group consumer)"},
    {"XINFO (STREAM stream [FULL [COUNT count]]|CONSUMERS stream group)", Form::free_reply},
    {"XINFO GROUPS stream"},
});

// Variants that differ in these go to different rounds, so they make separate forms.
constexpr Form::Traits dividing_traits = Form::databases | Form::equal_scores | Form::blocks;

Form::Traits traits_of(const CommandSpec& spec) {
  Form::Traits traits = 0;
  if (spec.has(CommandSpec::writes)) traits |= Form::writes;
  if (spec.arguments.timeout_at != 0) traits |= Form::blocks;
  if (spec.has(CommandSpec::server_wide)) traits |= Form::exclusive;
  if (spec.has(CommandSpec::random) || spec.has(CommandSpec::unordered) || spec.has(CommandSpec::unspecified))
    traits |= Form::free_reply;
  return traits;
}

Form::Traits traits_of(const Variant& variant) {
  Form::Traits traits = std::ranges::count_if(variant, &SyntaxToken::is_key) > 1 ? Form::several_keys : 0;
  for (const auto& [word, placeholder] : variant) {
    if (word == "BLOCK") traits |= Form::blocks;
    if (word == "db") traits |= Form::databases;
    if (word == "lexmin") traits |= Form::equal_scores;
    if (word == "seconds" || word == "millis" || word.starts_with("unix")) traits |= Form::deadline;
  }
  return traits;
}

Types types_of(const Variant& variant) {
  const auto key = std::ranges::find_if(variant, &SyntaxToken::is_key);
  return key == variant.end() ? 0 : key->placeholder->types;
}

void add_forms(std::vector<Form>& forms, const CatalogueRow& entry, const StockScript* script = nullptr) {
  const auto first = static_cast<std::ptrdiff_t>(forms.size());
  for (auto& variant : expand(entry.pattern)) {
    const std::array name{variant[0].word, variant.size() > 1 ? variant[1].word : ""};
    const auto* spec = find_command(name);
    assert(spec != nullptr);
    Form::Traits traits = entry.traits | traits_of(*spec) | traits_of(variant);
    if (script != nullptr && !script->writes) traits &= ~Form::writes;
    const bool writes_each = (traits & Form::writes) != 0 && spec->keys.written == KeyLayout::Written::all &&
                             spec->keys.last != 1 && spec->keys.count_at == 0;
    if (writes_each && (traits & Form::several_keys) != 0) traits |= Form::writes_several;
    const auto types = types_of(variant);
    auto form = std::find_if(forms.begin() + first, forms.end(), [&](const Form& other) {
      return other.spec == spec && other.types == types && ((other.traits ^ traits) & dividing_traits) == 0;
    });
    if (form == forms.end())
      form = forms.insert(form, {.spec = spec, .stock_script = script, .types = types});
    form->traits |= traits;
    form->variants.push_back(std::move(variant));
  }
}

// Whether the target lacks the command, or some of these options together.
bool lacks_variant(const Capabilities& capabilities, const Variant& variant) {
  const auto options = options_of(variant);
  return std::ranges::any_of(capabilities.lacks, [&](const std::string& feature) {
    return matches_feature(
        feature, variant.size() - 1, [&](std::string_view name) { return name == variant[0].word; },
        [&](std::string_view option) { return std::ranges::count(options, option) > 0; });
  });
}

bool lacks_script(const Capabilities& capabilities, const StockScript& script) {
  return !capabilities.lacked_by({"EVAL", script.source, "1", "key"}).empty();
}

}  // namespace

std::span<const Form> all_forms() {
  static std::deque<std::string> script_patterns;
  static const auto forms = [] {
    std::vector<Form> result;
    for (const auto& entry : entries) add_forms(result, entry);
    for (const auto& script : stock_scripts()) {
      const auto& pattern = script_patterns.emplace_back(
          fmt::format("{} source {}", script.writes ? "EVAL" : "(EVAL|EVAL_RO)", script.arguments));
      Form::Traits traits = Form::script;
      if (script.source.find("call('") == script.source.rfind("call('")) traits |= Form::one_call;
      add_forms(result, {pattern, traits}, &script);
    }
    return result;
  }();
  return forms;
}

std::vector<std::string_view> options_of(const Variant& variant) {
  std::vector<std::string_view> options;
  for (std::size_t i = 1; i < variant.size(); ++i) {
    const bool bare_count = variant[i].word == "count" && variant[i - 1].is_key();
    if (variant[i].is_keyword() || bare_count) options.push_back(variant[i].word);
  }
  return options;
}

std::vector<Form> forms_for(const Capabilities& capabilities) {
  std::vector<Form> forms;
  for (Form form : all_forms()) {
    if (form.has(Form::exclusive) && !capabilities.exclusive) continue;
    if (form.types == bit_of(Type::stream) && capabilities.lacks.contains("XADD")) continue;
    if (form.has(Form::databases) && !capabilities.has_databases()) continue;
    if (form.stock_script != nullptr && lacks_script(capabilities, *form.stock_script)) continue;
    std::erase_if(form.variants,
                  [&](const Variant& variant) { return lacks_variant(capabilities, variant); });
    if (!form.variants.empty()) forms.push_back(std::move(form));
  }
  return forms;
}

}  // namespace redlin::workload
