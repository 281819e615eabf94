// Strings and counters.
#include <algorithm>
#include <string>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "impl/commands/string_options.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::string_view string_too_long = "ERR string exceeds maximum allowed size (proto-max-bulk-len)";

void get(const HandlerCall& call) {
  if (const auto key = call.open(1, Kind::string)) reply_string(call, *key);
}

void setnx(const HandlerCall& call) {
  KeyHandle key = call.keys.open(call.args[1]);
  const bool absent = !key.exists();
  key.ensure(call.args[2]);
  key.changed_if(absent);
  call.out.boolean(absent);
}

void setex(const HandlerCall& call) {
  const auto deadline_ms = deadline_argument(call, 2, call.spec.arguments.unit, 1);
  if (!deadline_ms) return;
  overwrite(call.keys.open(call.args[1]), call.args[3], deadline_ms);
  call.out.ok();
}

void getset(const HandlerCall& call) {
  const auto key = call.open(1, Kind::string);
  if (!key) return;
  reply_string(call, *key);
  overwrite(*key, call.args[2]);
}

void getdel(const HandlerCall& call) {
  auto key = call.open(1, Kind::string);
  if (!key) return;
  reply_string(call, *key);
  if (!key->exists()) return;
  key->erase();
  key->changed();
}

void mget(const HandlerCall& call) {
  call.out.array(call.args.size() - 1);
  for (const std::string_view name : call.args.subspan(1)) {
    const KeyHandle key = call.keys.open(name);
    key.holds_other_than(Kind::string) ? call.out.null() : reply_string(call, key);
  }
}

void mset(const HandlerCall& call) {
  if (call.args.size() % 2 == 0) return call.fail_arity();
  for (std::size_t i = 1; i < call.args.size(); i += 2) {
    if (call.keys.store.has(Bug::torn_command) && i > 1) call.keys.let_others_in();
    overwrite(call.keys.open(call.args[i]), call.args[i + 1]);
  }
  call.out.ok();
}

void msetnx(const HandlerCall& call) {
  if (call.args.size() % 2 == 0) return call.fail_arity();
  std::size_t taken = 1;
  while (taken < call.args.size() && !call.keys.open(call.args[taken]).exists()) taken += 2;
  const bool all_free = taken == call.args.size();
  if (all_free || call.keys.store.has(Bug::failed_write_applied)) {
    for (std::size_t i = 1; i < taken; i += 2) overwrite(call.keys.open(call.args[i]), call.args[i + 1]);
  }
  call.out.boolean(all_free);
}

void append(const HandlerCall& call) {
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const std::string_view tail = call.args[2];
  if (key->string().size() + tail.size() > resp_bulk_bytes_max) return call.out.error(string_too_long);
  key->exists() ? void(key->entry().editable_string().append(tail)) : key->set_string(tail);
  key->changed();
  call.out.count(key->string().size());
}

void string_length(const HandlerCall& call) {
  if (const auto key = call.open(1, Kind::string)) call.out.count(key->string().size());
}

void getrange(const HandlerCall& call) {
  const auto range = index_range(call, 2);
  const auto key = range ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  const Ranks bytes = range->backwards_from_end() ? Ranks{} : range->in_string(key->string().size());
  call.out.bulk(key->string().substr(bytes.begin, bytes.size()));
}

void setrange(const HandlerCall& call) {
  const auto offset = call.count(2, 0, "ERR offset is out of range");
  auto key = offset ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  const std::string_view patch = call.args[3];
  if (!patch.empty()) {
    if (*offset + patch.size() > resp_bulk_bytes_max) return call.out.error(string_too_long);
    std::string& value = key->ensure().editable_string();
    value.resize(std::max(value.size(), *offset + patch.size()));
    value.replace(*offset, patch.size(), patch);
    key->changed();
  }
  call.out.count(key->string().size());
}

void increment(const HandlerCall& call, std::int64_t delta) {
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const auto sum = key->exists() ? add_integer(call, key->string(), delta, errors::not_integer) : delta;
  if (!sum) return;
  key->set_string(Digits(*sum).view());
  key->changed();
  call.out.integer(*sum);
}

void incrby(const HandlerCall& call) {
  if (const auto delta = call.integer(2)) increment(call, *delta);
}

void decrby(const HandlerCall& call) {
  const auto delta = call.integer(2);
  if (delta == integer_min) return call.out.error("ERR decrement would overflow");
  if (delta) increment(call, -*delta);
}

void incrbyfloat(const HandlerCall& call) {
  auto key = call.open(1, Kind::string);
  if (!key) return;
  const auto delta = parse_long_double(call.args[2]);
  if (!delta) return call.out.error(errors::not_float);
  const auto sum = add_float(call, key->exists() ? key->string() : "0", *delta, errors::not_float);
  if (!sum) return;
  key->set_string(*sum);
  key->changed();
  call.out.bulk(*sum);
}

}  // namespace

Bindings string_commands() {
  return {
      {"GET", get},
      {"SETNX", setnx},
      {"SETEX", setex},
      {"PSETEX", setex},
      {"GETSET", getset},
      {"GETDEL", getdel},
      {"MGET", mget},
      {"MSET", mset},
      {"MSETNX", msetnx},
      {"APPEND", append},
      {"STRLEN", string_length},
      {"GETRANGE", getrange},
      {"SUBSTR", getrange},
      {"SETRANGE", setrange},
      {"INCR", [](const HandlerCall& call) { increment(call, 1); }},
      {"DECR", [](const HandlerCall& call) { increment(call, -1); }},
      {"INCRBY", incrby},
      {"DECRBY", decrby},
      {"INCRBYFLOAT", incrbyfloat},
  };
}

}  // namespace redlin::impl
