#include "checker/redis/script_index.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include <boost/unordered/unordered_flat_map.hpp>

#include "model/value.h"
#include "protocol/script_commands.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Each key borrows from its script.
using KnownScripts =
    boost::unordered_flat_map<std::string_view, std::shared_ptr<const KnownScript>, model::ItemHash>;

// A run checks thousands of short histories a second, which send the same scripts.
std::shared_ptr<const KnownScript> analyzed(std::string_view source) {
  constexpr std::size_t kept_count_max = 1024;
  constexpr std::size_t kept_bytes_max = 4096;
  thread_local KnownScripts known;
  if (const auto found = known.find(source); found != known.end()) return found->second;
  auto script = std::make_shared<const KnownScript>(KnownScript{
      std::string(source), sha1_hex(source), analyze_script(source), features_of(source), reach_of(source)});
  if (known.size() == kept_count_max) known.clear();
  if (source.size() <= kept_bytes_max) known.emplace(script->source, script);
  return script;
}

}  // namespace

struct ScriptIndex::Contents {
  KnownScripts by_source;
  KnownScripts by_sha1;
  bool some_function_reads_clock = false;
  std::mutex names_mutex;
  std::unordered_set<std::string> other_names;
};

ScriptIndex::ScriptIndex() : contents_(std::make_unique<Contents>()) {}
ScriptIndex::~ScriptIndex() = default;

void ScriptIndex::learn(Args command) {
  if (command.size() < 3) return;
  if (const auto source = script_sent_by(command)) by_source(*source);
  if (is_word(command[0], "FUNCTION") && is_word(command[1], "LOAD"))
    contents_->some_function_reads_clock |= reach_of(command.back()).clock != ClockUse::none;
}

const KnownScript& ScriptIndex::by_source(std::string_view source) {
  if (const auto found = contents_->by_source.find(source); found != contents_->by_source.end())
    return *found->second;
  const auto script = analyzed(source);
  contents_->by_source.emplace(script->source, script);
  contents_->by_sha1.emplace(script->sha1, script);
  return *script;
}

const KnownScript* ScriptIndex::by_sha1(std::string_view sha1) const {
  const auto found = contents_->by_sha1.find(sha1);
  return found == contents_->by_sha1.end() ? nullptr : found->second.get();
}

const KnownScript* ScriptIndex::script_run_by(const CommandSpec& spec, Args args) {
  if (spec.name.starts_with("EVALSHA")) return by_sha1(key_name(args[1]));
  return spec.name.starts_with("EVAL") ? &by_source(args[1]) : nullptr;
}

std::string_view ScriptIndex::key_name(std::string_view sha1) {
  if (const KnownScript* script = by_sha1(sha1)) return script->sha1;
  return keep(to_lower(sha1));
}

std::string_view ScriptIndex::keep(std::string name) {
  const std::scoped_lock lock(contents_->names_mutex);
  return *contents_->other_names.insert(std::move(name)).first;
}

std::optional<std::string_view> ScriptIndex::source(std::string_view sha1) const {
  const KnownScript* script = by_sha1(sha1);
  if (script == nullptr) return std::nullopt;
  return script->source;
}

std::size_t ScriptIndex::size() const { return contents_->by_source.size(); }

bool ScriptIndex::some_function_reads_clock() const { return contents_->some_function_reads_clock; }

bool ScriptIndex::some_reads_clock() const {
  return some_function_reads_clock() || std::ranges::any_of(contents_->by_source, [](const auto& each) {
           return each.second->reach.clock != ClockUse::none;
         });
}

bool ScriptIndex::some_calls_unmodelled() const {
  return std::ranges::any_of(contents_->by_source, [](const auto& each) {
    return each.second->reach.keys_with_unmodelled.has_value();
  });
}

bool ScriptIndex::some_configures_json() const {
  return std::ranges::any_of(contents_->by_source,
                             [](const auto& each) { return each.second->features.configures_json; });
}

}  // namespace redlin
