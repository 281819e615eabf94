// Strings and counters.
#include <algorithm>
#include <string>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::impl {
namespace {

constexpr std::string_view string_too_long = "ERR string exceeds maximum allowed size (proto-max-bulk-len)";

void reply_string(const HandlerCall& call, const KeyHandle& key) {
  key.exists() ? call.out.bulk(key.string()) : call.out.null();
}

void overwrite(KeyHandle key, std::string_view value,
               std::optional<std::int64_t> deadline_ms = std::nullopt) {
  key.set_string(value);
  key.set_deadline(deadline_ms);
  key.changed();
}

// The options of SET and GETEX. Each may be repeated, but none may contradict another.
struct StringOptions {
  enum class Expiry : std::uint8_t { none, ex, px, exat, pxat, keepttl, persist };
  Expiry expiry = Expiry::none;
  std::size_t time_index = 0;  // Of the argument after EX and its like; 0 if there is none.
  bool nx = false;
  bool xx = false;
  bool get = false;

  [[nodiscard]] std::optional<std::int64_t> deadline_ms(const HandlerCall& call) const {
    const bool seconds = expiry == Expiry::ex || expiry == Expiry::exat;
    const bool relative = expiry == Expiry::ex || expiry == Expiry::px;
    return deadline_argument(call, time_index, {static_cast<std::int16_t>(seconds ? 1000 : 1), !relative}, 1);
  }
};

StringOptions::Expiry expiry_option(std::string_view word, bool for_set) {
  using enum StringOptions::Expiry;
  if (is_word(word, "EX")) return ex;
  if (is_word(word, "PX")) return px;
  if (is_word(word, "EXAT")) return exat;
  if (is_word(word, "PXAT")) return pxat;
  if (for_set) return is_word(word, "KEEPTTL") ? keepttl : none;
  return is_word(word, "PERSIST") ? persist : none;
}

std::optional<StringOptions> string_options(const HandlerCall& call, bool for_set) {
  using enum StringOptions::Expiry;
  StringOptions options;
  for (std::size_t i = for_set ? 3 : 2; i < call.args.size(); ++i) {
    if (for_set && !options.xx && call.is(i, "NX")) {
      options.nx = true;
    } else if (for_set && !options.nx && call.is(i, "XX")) {
      options.xx = true;
    } else if (for_set && call.is(i, "GET")) {
      options.get = true;
    } else {
      const auto expiry = expiry_option(call.args[i], for_set);
      if (expiry == none || (options.expiry != none && options.expiry != expiry))
        return call.fail(errors::syntax);
      options.expiry = expiry;
      if (expiry == keepttl || expiry == persist) continue;
      if (++i == call.args.size()) return call.fail(errors::syntax);
      options.time_index = i;
    }
  }
  return options;
}

void get(const HandlerCall& call) {
  if (const auto key = call.open(1, Kind::string)) reply_string(call, *key);
}

void set(const HandlerCall& call) {
  const auto options = string_options(call, /*for_set=*/true);
  if (!options) return;
  std::optional<std::int64_t> deadline_ms;
  if (options->time_index != 0) {
    deadline_ms = options->deadline_ms(call);
    if (!deadline_ms) return;
  }
  KeyHandle key = call.keys.open(call.args[1]);
  const bool refused = key.exists() ? options->nx : options->xx;
  if (options->get) {
    if (key.holds_other_than(Kind::string)) return call.out.error(errors::wrong_type);
    reply_string(call, key);
  } else {
    refused ? call.out.null() : call.out.ok();
  }
  if (refused) return;
  overwrite(key, call.args[2],
            options->expiry == StringOptions::Expiry::keepttl ? key.deadline_ms() : deadline_ms);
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

void getex(const HandlerCall& call) {
  using enum StringOptions::Expiry;
  const auto options = string_options(call, /*for_set=*/false);
  auto key = options ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  if (!key->exists()) return call.out.null();
  std::optional<std::int64_t> deadline_ms;
  if (options->time_index != 0) {
    deadline_ms = options->deadline_ms(call);
    if (!deadline_ms) return;
  }
  call.out.bulk(key->string());
  if (!deadline_ms && (options->expiry != persist || !key->deadline_ms())) return;
  deadline_ms && *deadline_ms <= call.keys.now_ms() ? key->erase() : key->set_deadline(deadline_ms);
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
      {"SET", set},
      {"SETNX", setnx},
      {"SETEX", setex},
      {"PSETEX", setex},
      {"GETSET", getset},
      {"GETDEL", getdel},
      {"GETEX", getex},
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
