#include "harness/triage/stand_ins.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <boost/algorithm/string/split.hpp>

#include "histories/workload/capabilities.h"
#include "protocol/command_arguments.h"

namespace redlin {
namespace {

// Two of each, the plainest first.
using FormPair = std::array<std::string_view, 2>;
struct TypeForms {
  std::string_view type;
  FormPair writes, reads, waits;
};
constexpr auto type_forms = std::to_array<TypeForms>({
    {"none", {"DEL K", "UNLINK K"}, {"EXISTS K", "TYPE K"}},
    {"string", {"SET K N", "APPEND K N"}, {"GET K", "MGET K"}},
    {"list", {"RPUSH K N", "LPUSH K N"}, {"LRANGE K 0 -1", "RPOP K 1000"}, {"BLPOP K T", "BRPOP K T"}},
    {"hash", {"HSET K N N", "HINCRBY K N 1"}, {"HGETALL K", "HVALS K"}},
    {"set", {"SADD K N", "SPOP K"}, {"SMEMBERS K", "SUNION K"}},
    {"zset",
     {"ZADD K N N", "ZINCRBY K 1 N"},
     {"ZRANGE K 0 -1 WITHSCORES", "ZREVRANGE K 0 -1 WITHSCORES"},
     {"BZPOPMIN K T", "BZPOPMAX K T"}},
    {"stream", {"XADD K 900-* N N", "XTRIM K MAXLEN 0"}, {"XRANGE K - +", "XREVRANGE K + -"}},
});
constexpr FormPair deadline_reads{"PTTL K", "TTL K"};

constexpr auto styles = std::to_array<PlainStyle>({
    {"string", "SET K N", "GET K"},
    {"string", "INCR K", "MGET K"},
    {"list", "RPUSH K N", "LRANGE K 0 -1", "BLPOP K T", "LPOP K 1000"},
    {"zset", "ZADD K N N", "ZRANGE K 0 -1", "BZPOPMIN K T", "ZPOPMIN K 1000"},
});

// Each has one form for each of `styles`.
using FormByStyle = std::array<std::string_view, styles.size()>;
constexpr FormByStyle unknown_or_short{"GET", "INCR", "NOSUCH", "ZCARD"};
constexpr FormByStyle bad_argument{"EXPIRE K pear", "INCRBY K pear", "LRANGE K pear 1", "ZADD K pear N"};
constexpr FormByStyle wrong_type{"LLEN K", "SADD K N", "GET K", "HSET K N N"};
constexpr FormByStyle idle_on_absent{"DEL K", "SET K N XX", "LPOP K", "ZREM K N"};
constexpr FormByStyle idle_on_present{"SET K N NX", "PERSIST K", "LREM K 0 N", "ZREM K N"};

// Adding an element to an absent key, and taking it away again.
constexpr auto emptying = std::to_array<FormPair>({
    {"RPUSH K N", "LPOP K"},
    {"SADD K N", "SREM K N"},
    {"HSET K N N", "HDEL K N"},
    {"ZADD K N N", "ZREM K N"},
});

// Commands that servers mostly implement through, or together with, a plainer one. In its form, $N stands for
// the Nth argument, $N* for that and all later ones, and $N- for those but the last.
struct Kin {
  std::string_view names;
  std::string_view form;
};
constexpr auto kin = std::to_array<Kin>({
    {"DECR", "INCR $1*"},
    {"DECRBY", "INCRBY $1*"},
    {"INCRBY", "INCR $1"},
    {"HINCRBY", "INCRBY $1 $3"},
    {"HINCRBYFLOAT", "INCRBYFLOAT $1 $3"},
    {"SUBSTR", "GETRANGE $1*"},
    {"PSETEX", "SETEX $1*"},
    {"UNLINK", "DEL $1*"},
    {"TOUCH", "EXISTS $1*"},
    {"TTL EXPIRETIME PEXPIRETIME", "PTTL $1*"},
    {"EXPIRE", "PEXPIRE $1*"},
    {"EXPIREAT", "PEXPIREAT $1*"},
    {"RENAMENX", "RENAME $1*"},
    {"SORT_RO", "SORT $1*"},
    {"BITFIELD_RO", "BITFIELD $1*"},
    {"FLUSHALL", "FLUSHDB $1*"},
    {"LPUSH RPUSHX LPUSHX", "RPUSH $1*"},
    {"RPOP", "LPOP $1*"},
    {"BRPOP", "BLPOP $1*"},
    {"BLMPOP", "LMPOP $2*"},
    {"BZMPOP", "ZMPOP $2*"},
    {"BLMOVE", "LMOVE $1-"},
    {"RPOPLPUSH BRPOPLPUSH", "LMOVE $1 $2 RIGHT LEFT"},
    {"HMSET", "HSET $1*"},
    {"HEXPIRE", "HPEXPIRE $1*"},
    {"HEXPIREAT", "HPEXPIREAT $1*"},
    {"HTTL HEXPIRETIME HPEXPIRETIME", "HPTTL $1*"},
    {"HGETDEL", "HDEL $1 $4*"},
    {"DELIFEQ", "DELEX $1 IFEQ $2"},
    {"XREVRANGE", "XRANGE $1 $3 $2 $4*"},
    {"SINTER SDIFF", "SUNION $1*"},
    {"SINTERSTORE SDIFFSTORE", "SUNIONSTORE $1*"},
    {"SUNIONSTORE SINTERCARD", "SUNION $2*"},
    {"ZINTER ZDIFF ZINTERCARD", "ZUNION $1*"},
    {"ZINTERSTORE ZDIFFSTORE", "ZUNIONSTORE $1*"},
    {"ZUNIONSTORE", "ZUNION $2*"},
    {"ZRANGESTORE", "ZRANGE $2*"},
    {"ZREVRANGE", "ZRANGE $1*"},
    {"ZRANGE ZRANGEBYSCORE ZREMRANGEBYSCORE", "ZCOUNT $1 $2 $3"},
    {"ZRANGE ZREVRANGEBYSCORE", "ZCOUNT $1 $3 $2"},
    {"ZRANGE ZRANGEBYLEX ZREMRANGEBYLEX", "ZLEXCOUNT $1 $2 $3"},
    {"ZRANGE ZREVRANGEBYLEX", "ZLEXCOUNT $1 $3 $2"},
    {"ZREVRANK", "ZRANK $1*"},
    {"ZPOPMAX", "ZPOPMIN $1*"},
    {"BZPOPMAX", "BZPOPMIN $1*"},
});

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  boost::split(words, text, [](char letter) { return letter == ' '; });
  return words;
}

std::string_view name_of_form(std::string_view form) { return form.substr(0, form.find(' ')); }

const TypeForms& forms_of(std::string_view type) {
  return *std::ranges::find(type_forms, type, &TypeForms::type);
}

Command filled(std::string_view form, std::string_view key, std::size_t number = 7,
               std::string_view timeout = "") {
  std::vector<std::string> words = words_of(form);
  for (std::string& word : words) {
    if (word == "K") {
      word = key;
    } else if (word == "N") {
      word = std::to_string(number);
    } else if (word == "T") {
      word = timeout;
    }
  }
  return Command(words);
}

// A stand-in may never be served, so it does not wait for ever.
std::string timeout_of(const CommandEffect& effect) {
  const double seconds = timeout_seconds(*effect.spec, effect.command.args()).value_or(0);
  return seconds > 0 ? fmt::format("{}", seconds) : "1";
}

bool is_left_waiting(const CommandEffect& effect) {
  return effect.spec != nullptr && !effect.keys.empty() && waits(*effect.spec, effect.command.args()) &&
         (!effect.reply || effect.reply->is<Null>());
}

bool wrote(const CommandEffect& effect) { return std::ranges::any_of(effect.keys, &KeyOutcome::touched); }

// A blocking move waits on its first key alone.
StandIn waiting_on_keys(const CommandEffect& effect, std::string_view form) {
  std::vector<std::string_view> words{name_of_form(form)};
  for (const KeyOutcome& key : effect.keys) words.push_back(key.name);
  if (effect.spec->keys.last == 2) words.resize(2);
  const std::string timeout = timeout_of(effect);
  words.push_back(timeout);
  return {Command(Args(words))};
}

void keep_deadline(const KeyOutcome& key, StandIn& stand_in) {
  if (key.ttl_ms > 0) stand_in.push_back({"PEXPIRE", key.name, std::to_string(key.ttl_ms)});
}

bool is_built_by_one_write(const KeyOutcome& key) {
  return key.type != "stream" && key.field_ttls_ms.empty();
}

// The plain write that gives an absent key `name` the contents of `key`.
Command building(const KeyOutcome& key, std::string_view name) {
  std::vector<std::string_view> words{name_of_form(forms_of(key.type).writes[0]), name};
  words.insert(words.end(), key.items.begin(), key.items.end());
  return Command(Args(words));
}

// The plainest ways to the hash that a command leaves with deadlines on its fields.
std::vector<StandIn> expiring_fields_plainly(const CommandEffect& effect) {
  if (effect.keys.size() != 1 || effect.keys[0].field_ttls_ms.empty() || effect.spec->name == "HPEXPIRE" ||
      !effect.has(CommandSpec::sets_deadline))
    return {};
  const KeyOutcome& hash = effect.keys[0];
  StandIn deadlines;
  for (const auto& [field, ttl_ms] : hash.field_ttls_ms)
    deadlines.push_back({"HPEXPIRE", hash.name, std::to_string(ttl_ms), "FIELDS", "1", field});
  StandIn with_values = deadlines;
  with_values.insert(with_values.begin(), building(hash, hash.name));
  return {deadlines, with_values};
}

// What two of these reads show of a stream's groups was wrong before the command ran. The workload's first
// group is g1.
std::vector<StandIn> reads_of_groups(const CommandEffect& effect) {
  if (effect.keys.empty() || effect.keys[0].type_before != "stream") return {};
  const std::string& key = effect.keys[0].name;
  return {{{"XPENDING", key, "g1", "-", "+", "1000"}},
          {{"XINFO", "STREAM", key, "FULL"}},
          {{"XINFO", "GROUPS", key}}};
}

// A server may lose the types of RESP3 for all commands. The first swap leads to the plainest, and the second
// clears that too.
std::vector<Swap> with_typed_replies(const CommandEffect& effect, std::string_view key) {
  if (!effect.in_resp3) return {};
  const std::vector<StandIn> reads{{{"HGETALL", key}}, {{"SMEMBERS", key}}};
  return {{.stand_ins = reads, .renames = true}, {.stand_ins = reads}};
}

std::vector<const KeyOutcome*> written_values(std::span<const CommandEffect> effects) {
  std::vector<const KeyOutcome*> written;
  for (const CommandEffect& effect : effects) {
    for (const KeyOutcome& key : effect.keys) {
      if (key.touched) written.push_back(&key);
    }
  }
  return written;
}

auto first_equal(const std::vector<const KeyOutcome*>& written, const KeyOutcome& key) {
  return std::ranges::find_if(
      written, [&](const KeyOutcome* each) { return each->type == key.type && each->items == key.items; });
}

// Other ways to leave an empty collection, which is an absent key.
std::vector<StandIn> adding_and_removing(const CommandEffect& effect) {
  std::vector<StandIn> stand_ins;
  for (const auto& [add, remove] : emptying) {
    StandIn& stand_in = stand_ins.emplace_back();
    for (const KeyOutcome& key : effect.keys) {
      if (key.may_write && key.type == "none")
        stand_in.insert(stand_in.end(), {{"DEL", key.name}, filled(add, key.name), filled(remove, key.name)});
    }
  }
  return stand_ins;
}

// The plainest commands that fill one key from another, for a command that fills a key in some other way.
std::vector<Swap> copying_writes(const CommandEffect& effect, std::string_view spare_key) {
  std::vector<Swap> swaps;
  const auto source = std::ranges::find_if(effect.keys, &KeyOutcome::is_source);
  if (source != effect.keys.end() && effect.spec->name != "COPY")
    swaps.push_back({{{{"COPY", source->name, spare_key}}}, 1, true});
  const auto written = std::ranges::find_if(effect.keys, [](const auto& key) {
    return key.touched && key.type != "none" && is_built_by_one_write(key);
  });
  if (written != effect.keys.end() && effect.spec->name != "RENAME" && !is_plainest(effect.spec->name)) {
    const Command build = building(*written, spare_key);
    swaps.push_back({.stand_ins = {{build, {"RENAME", spare_key, written->name}},
                                   {build, {"COPY", spare_key, written->name, "REPLACE"}}},
                     .renames = true});
  }
  return swaps;
}

std::optional<StandIn> plain_refusal(const CommandEffect& effect, std::size_t style) {
  if (effect.spec == nullptr || !effect.spec->accepts_count(effect.command.size()))
    return StandIn{{unknown_or_short.at(style)}};
  if (effect.keys.empty()) return std::nullopt;
  if (effect.reply->as<Error>()->code() != "WRONGTYPE")
    return StandIn{filled(bad_argument.at(style), effect.keys.front().name)};
  const auto held =
      std::ranges::find_if(effect.keys, [](const KeyOutcome& key) { return key.type != "none"; });
  if (held == effect.keys.end()) return std::nullopt;
  return StandIn{filled(wrong_type.at(style), held->name)};
}

// Commands whose replies are of the same RESP type. A server may encode that type wrongly for all commands.
std::vector<StandIn> with_like_replies(const Reply& reply, std::string_view key) {
  if (reply.is<Status>()) return {{{"SET", key, "7"}}, {{"TYPE", key}}, {{"PING"}}};
  if (reply.is<Integer>()) return {{{"EXISTS", key}}, {{"TTL", key}}, {{"INCR", key}}};
  if (reply == Reply(null_string)) return {{{"GET", key}}, {{"LPOP", key}}, {{"ZSCORE", key, "7"}}};
  if (reply == Reply(null_array))
    return {{{"LPOP", key, "1"}}, {{"BLPOP", key, "0.01"}}, {{"BZPOPMIN", key, "0.01"}}};
  if (reply == Reply(Array{})) return {{{"LRANGE", key, "0", "-1"}}, {{"SMEMBERS", key}}, {{"HGETALL", key}}};
  if (const Bulk* bulk = reply.as<Bulk>()) {
    return {{{"ECHO", bulk->bytes}},
            {{"SET", key, bulk->bytes}, {"GET", key}},
            {{"RPUSH", key, bulk->bytes}, {"LPOP", key}}};
  }
  return {};
}

// For each of a pair of forms, that form on each key that `form_for` gives one for.
template <class FormFor>
std::vector<StandIn> both_on_keys(const CommandEffect& effect, const FormFor& form_for) {
  std::vector<StandIn> stand_ins(2);
  for (std::size_t which = 0; which < stand_ins.size(); ++which) {
    for (const KeyOutcome& key : effect.keys) {
      if (const FormPair* forms = form_for(key))
        stand_ins[which].push_back(filled(forms->at(which), key.name));
    }
  }
  return stand_ins;
}

}  // namespace

std::span<const PlainStyle> plain_styles() { return styles; }

std::optional<StandIn> plain_stand_in(const CommandEffect& effect, const PlainStyle& style,
                                      std::size_t number) {
  const auto style_index = static_cast<std::size_t>(&style - styles.data());
  if (effect.has(CommandSpec::runs_script)) return std::nullopt;
  if (effect.reply && effect.reply->is<Error>()) return plain_refusal(effect, style_index);
  if (effect.keys.empty()) return std::nullopt;
  if (is_left_waiting(effect) && !effect.queued && !effect.script && !style.wait.empty())
    return waiting_on_keys(effect, style.wait);
  StandIn stand_in;
  for (const KeyOutcome& key : effect.keys) {
    if (key.touched) {
      stand_in.push_back(filled(style.write, key.name, number));
      if (key.ttl_ms < near_deadline_ms) keep_deadline(key, stand_in);
    } else if (key.may_write) {
      const FormByStyle& idle = key.type == "none" ? idle_on_absent : idle_on_present;
      stand_in.push_back(filled(idle.at(style_index), key.name, number));
    } else {
      stand_in.push_back(filled(style.read, key.name));
    }
  }
  return stand_in;
}

bool restores_a_value(std::span<const CommandEffect> effects) {
  const std::vector<const KeyOutcome*> written = written_values(effects);
  return std::ranges::any_of(written, [&](const KeyOutcome* key) {
    return key->type == "none" || *first_equal(written, *key) != key;
  });
}

std::optional<StandIn> restoring_writes(const CommandEffect& effect, std::span<const CommandEffect> all,
                                        const PlainStyle& style) {
  const std::vector<const KeyOutcome*> written = written_values(all);
  StandIn writes;
  for (const KeyOutcome& key : effect.keys) {
    if (!key.touched) continue;
    if (key.type == "none" || &style != styles.data()) writes.push_back({"DEL", key.name});
    const auto number = static_cast<std::size_t>(first_equal(written, key) - written.begin());
    if (key.type != "none") writes.push_back(filled(style.write, key.name, number + 1));
  }
  return writes.empty() ? std::nullopt : std::optional(writes);
}

bool empties_a_key(std::span<const CommandEffect> effects) {
  return std::ranges::count(written_values(effects), "none", &KeyOutcome::type) > 0;
}

std::optional<StandIn> emptying_write(const CommandEffect& effect, const PlainStyle& style) {
  StandIn writes;
  for (const KeyOutcome& key : effect.keys) {
    if (key.touched && key.type == "none") writes.push_back(filled(style.empty, key.name));
  }
  return writes.empty() ? std::nullopt : std::optional(writes);
}

void join_string_commands(StandIn& stand_in) {
  const auto are_all = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::all_of(stand_in, [&](const Command& each) {
      return std::ranges::count(names, each[0]) > 0 && each.size() <= 3;
    });
  };
  if (stand_in.size() < 2 || !(are_all({"SET"}) || are_all({"GET", "MGET"}))) return;
  std::vector<std::string_view> words{stand_in[0][0] == "SET" ? "MSET" : "MGET"};
  for (const Command& command : stand_in)
    words.insert(words.end(), command.args().begin() + 1, command.args().end());
  stand_in = {Command(Args(words))};
}

std::vector<Command> plainer_kin(const Command& command) {
  std::vector<Command> plainer;
  const Args args = command.args();
  for (const auto& [names, form] : kin) {
    if (std::ranges::none_of(words_of(names), [&](const auto& name) { return is_word(args[0], name); }))
      continue;
    std::vector<std::string> words;
    for (const std::string& word : words_of(form)) {
      if (word[0] != '$') {
        words.push_back(word);
        continue;
      }
      const auto first = static_cast<std::size_t>(word[1] - '0');
      const std::size_t end = word.ends_with('*')   ? args.size()
                              : word.ends_with('-') ? args.size() - 1
                                                    : first + 1;
      for (std::size_t index = first; index < std::min(end, args.size()); ++index)
        words.emplace_back(args[index]);
    }
    plainer.emplace_back(words);
  }
  return plainer;
}

std::optional<StandIn> rebuilding_writes(const CommandEffect& effect) {
  StandIn writes;
  for (const KeyOutcome& key : effect.keys) {
    if (!key.touched) continue;
    if (!is_built_by_one_write(key)) return std::nullopt;
    const std::string_view name = name_of_form(forms_of(key.type).writes[0]);
    const bool has_options = name == "SET" && effect.command.size() > 3;
    if (effect.spec->name == name && !has_options) return std::nullopt;
    if (key.type_before != "none") writes.push_back({"DEL", key.name});
    if (key.type == "none") continue;
    writes.push_back(building(key, key.name));
    keep_deadline(key, writes);
  }
  return writes.empty() ? std::nullopt : std::optional(writes);
}

StandIn observing_reads(const CommandEffect& effect, std::size_t which) {
  StandIn reads;
  for (const KeyOutcome& key : effect.keys) {
    if (!key.may_write) continue;
    reads.push_back(filled(deadline_reads.at(which), key.name));
    reads.insert(reads.end() - (which == 0 ? 1 : 0), filled(forms_of(key.type).reads.at(which), key.name));
  }
  return reads;
}

std::vector<Swap> swaps_for(const CommandEffect& effect, std::string_view spare_key, bool is_about_reply) {
  std::vector<Swap> swaps;
  const bool failed = effect.reply && effect.reply->is<Error>();
  if (const auto writes = rebuilding_writes(effect)) swaps.push_back({{*writes}, 1});
  if (!failed && is_about_reply) swaps.push_back({adding_and_removing(effect)});
  if (is_left_waiting(effect) && effect.spec->family != Family::stream) {
    const FormPair& forms = forms_of(effect.spec->family == Family::list ? "list" : "zset").waits;
    swaps.push_back({{waiting_on_keys(effect, forms[0]), waiting_on_keys(effect, forms[1])}});
  }
  if (!wrote(effect)) {
    Swap& plain = swaps.emplace_back();
    for (const PlainStyle& style : styles) {
      if (auto stand_in = plain_stand_in(effect, style, 7)) plain.stand_ins.push_back(*std::move(stand_in));
    }
  }
  if (!failed && !effect.has(CommandSpec::writes) && !effect.has(CommandSpec::runs_script)) {
    swaps.push_back({both_on_keys(effect, [&](const KeyOutcome& key) {
      return effect.has(CommandSpec::reveals_deadline) ? &deadline_reads : &forms_of(key.type).reads;
    })});
  }
  if (effect.reply) swaps.push_back({with_like_replies(*effect.reply, spare_key)});
  if (is_about_reply) {
    swaps.push_back({reads_of_groups(effect)});
    std::ranges::move(with_typed_replies(effect, spare_key), std::back_inserter(swaps));
  }
  if (wrote(effect)) {
    const auto writes = [](const KeyOutcome& key) {
      return key.touched ? &forms_of(key.type).writes : nullptr;
    };
    swaps.push_back({.stand_ins = both_on_keys(effect, writes), .renames = true});
  }
  swaps.push_back({expiring_fields_plainly(effect), 1, true});
  for (const Command& plainer : plainer_kin(effect.command)) swaps.push_back({{{plainer}}, 1, true});
  if (effect.has(CommandSpec::writes) && !is_about_reply)
    std::ranges::move(copying_writes(effect, spare_key), std::back_inserter(swaps));
  return swaps;
}

std::optional<Command> on_one_channel(const CommandEffect& effect, std::string_view channel) {
  if (effect.has(CommandSpec::publishes)) return Command{"PUBLISH", channel, effect.command.args().back()};
  if (!effect.has(CommandSpec::changes_subscriptions)) return std::nullopt;
  return Command{effect.spec->name.ends_with("UNSUBSCRIBE") ? "UNSUBSCRIBE" : "SUBSCRIBE", channel};
}

bool is_plainest(std::string_view name) {
  constexpr auto others = std::to_array<std::string_view>(
      {"PEXPIRE", "PTTL", "HPTTL", "SUBSCRIBE", "PUBLISH", "PING", "XGROUP CREATE"});
  return std::ranges::count(others, name) > 0 || std::ranges::any_of(type_forms, [&](const TypeForms& forms) {
           return name == name_of_form(forms.writes[0]) || name == name_of_form(forms.reads[0]);
         });
}

}  // namespace redlin
