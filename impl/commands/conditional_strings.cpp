// The string commands that take a condition or a choice of deadline: SET, MSETEX, GETEX and DELEX.
#include "impl/commands/call.h"
#include "impl/commands/string_options.h"

namespace redlin::impl {
namespace {

// Empty after an error.
std::optional<bool> may_set(const HandlerCall& call, const KeyHandle& key, const StringOptions& options) {
  if (options.get && key.holds_other_than(Kind::string)) return call.fail(errors::wrong_type);
  if (key.exists() ? options.nx : options.xx) return false;
  if (!options.comparison) return true;
  if (!key.exists()) return !options.comparison->wants_equal;
  if (key.holds_other_than(Kind::string)) return call.fail(errors::wrong_type);
  return options.comparison->holds(call, key.string(), options.operand);
}

void set(const HandlerCall& call) {
  if (call.args.size() == 3) {
    overwrite(call.keys.open(call.args[1]), call.args[2]);
    return call.out.ok();
  }
  auto options = string_options(call, 3, StringOptions::Of::set);
  if (!options || !options->read_deadline(call)) return;
  KeyHandle key = call.keys.open(call.args[1]);
  const auto allowed = may_set(call, key, *options);
  if (!allowed) return;
  if (options->get) {
    reply_string(call, key);
  } else {
    *allowed ? call.out.ok() : call.out.null();
  }
  if (!*allowed) {
    if (call.keys.store.has(Bug::watch_aborts_on_refused_set) && options->comparison) key.changed();
  } else if (options->keepttl) {
    overwrite(key, call.args[2], key.deadline_ms());
  } else {
    overwrite_or_erase(call, key, call.args[2], options->deadline_ms);
  }
}

// Unlike SET, it writes even with a deadline that has passed.
void msetex(const HandlerCall& call) {
  const auto count = call.count(1, 1, "ERR invalid numkeys value");
  if (!count) return;
  if (*count > (call.args.size() - 2) / 2) return call.out.error("ERR wrong number of key-value pairs");
  const Args pairs = call.args.subspan(2, 2 * *count);
  auto options = string_options(call, 2 + pairs.size(), StringOptions::Of::msetex);
  if (!options || !options->read_deadline(call)) return;
  for (std::size_t i = 0; (options->nx || options->xx) && i < pairs.size(); i += 2) {
    if (call.keys.open(pairs[i]).exists() != options->xx) return call.out.boolean(false);
  }
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (call.keys.store.has(Bug::torn_msetex) && i > 0) call.keys.let_others_in();
    const KeyHandle key = call.keys.open(pairs[i]);
    overwrite(key, pairs[i + 1], options->keepttl ? key.deadline_ms() : options->deadline_ms);
  }
  call.out.boolean(true);
}

void getex(const HandlerCall& call) {
  auto options = string_options(call, 2, StringOptions::Of::getex);
  auto key = options ? call.open(1, Kind::string) : std::nullopt;
  if (!key) return;
  if (!key->exists()) return call.out.null();
  if (!options->read_deadline(call)) return;
  call.out.bulk(key->string());
  const auto deadline_ms = options->deadline_ms;
  if (!deadline_ms && (!options->persist || !key->deadline_ms())) return;
  deadline_ms && *deadline_ms <= call.keys.now_ms() ? key->erase() : key->set_deadline(deadline_ms);
  key->changed();
}

// Empty after an error. Redis looks at the condition only if there is a key.
std::optional<bool> may_delete(const HandlerCall& call, const KeyHandle& key) {
  if (call.args.size() == 2 || !key.exists()) return key.exists();
  if (key.holds_other_than(Kind::string))
    return call.fail("ERR Key should be of string type if conditions are specified");
  const auto comparison = ValueComparison::named(call.args[2]);
  if (!comparison) return call.fail("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
  return comparison->holds(call, key.string(), call.args[3]);
}

void delex(const HandlerCall& call) {
  if (call.args.size() != 2 && call.args.size() != 4) return call.fail_arity();
  KeyHandle key = call.keys.open(call.args[1]);
  const auto allowed = may_delete(call, key);
  if (!allowed) return;
  if (*allowed) key.erase();
  key.changed_if(*allowed);
  call.out.boolean(*allowed);
}

void digest(const HandlerCall& call) {
  if (const auto key = call.open(1, Kind::string))
    key->exists() ? call.out.bulk(string_digest(key->string())) : call.out.null();
}

}  // namespace

Bindings conditional_string_commands() {
  return {{"SET", set}, {"MSETEX", msetex}, {"GETEX", getex}, {"DELEX", delex}, {"DIGEST", digest}};
}

}  // namespace redlin::impl
