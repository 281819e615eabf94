#include "histories/workload/capabilities.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "histories/workload/catalogue.h"
#include "protocol/command_arguments.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// In upper case, with no white space and one kind of quote, so that a call has one spelling.
std::string normalized_source(std::string_view source) {
  std::string text = to_upper(source);
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  std::ranges::replace(text, '"', '\'');
  return text;
}

// The first of `lacks` that starts with a command's name, and of which `is_used` holds.
std::string_view lacked_under(std::string_view name, const Capabilities& capabilities, const auto& is_used) {
  const auto& lacks = capabilities.lacks;
  for (auto each = lacks.lower_bound(name); each != lacks.end() && each->starts_with(name); ++each) {
    if (is_used(*each)) return *each;
  }
  return {};
}

std::string_view lacked_by_script(std::string_view source, const Capabilities& capabilities) {
  const auto stock = std::ranges::find(workload::stock_scripts(), source, &workload::StockScript::source);
  if (stock != workload::stock_scripts().end() && capabilities.lacks.contains(stock->feature))
    return stock->feature;
  const std::string text = normalized_source(source);
  const auto spells = [&](std::string_view word) {
    return text.find(fmt::format("'{}'", word)) != text.npos;
  };
  constexpr std::string_view call = "CALL('";
  for (auto at = text.find(call); at != text.npos; at = text.find(call, at + 1)) {
    const std::string_view rest = std::string_view(text).substr(at + call.size());
    const std::string_view name = rest.substr(0, rest.find('\''));
    const std::string_view lacked = lacked_under(name, capabilities, [&](std::string_view feature) {
      return matches_feature(feature, 0, [&](std::string_view word) { return word == name; }, spells);
    });
    if (!lacked.empty()) return lacked;
  }
  return {};
}

bool is_malformed(Args args) {
  const CommandSpec* spec = find_command(args);
  return spec == nullptr || !spec->accepts_count(args.size());
}

bool names_a_key(const Command& command) {
  const CommandSpec* spec = find_command(command.args());
  return spec != nullptr && !key_uses(*spec, command.args()).empty();
}

}  // namespace

bool uses_feature(Args args, std::string_view feature) {
  if (args.empty()) return false;
  if (feature == features::expiry) {
    const auto delay_ms = deadline_delay_ms(args);
    return delay_ms && *delay_ms < near_deadline_ms;
  }
  if (feature == features::resp2) return protocol_chosen_by(args) == Protocol::resp2;
  if (feature == features::resp3) return protocol_chosen_by(args) == Protocol::resp3;
  if (feature == features::malformed) return is_malformed(args);
  if (feature == features::keyless_scripts)
    return args.size() > 2 && is_word(args[0].substr(0, 4), "EVAL") && args[2] == "0";
  return matches_feature(
      feature, args.size() - 1, [&](std::string_view name) { return is_word(args[0], name); },
      [&](std::string_view option) {
        if (option == "count") return args.size() > 2;  // A bare number after the key, as for LPOP.
        return std::ranges::any_of(args.subspan(1),
                                   [&](std::string_view arg) { return is_word(arg, option); });
      });
}

Lack refusal_of_probe(const Command& probe, const Reply& reply) {
  const Error* error = reply.as<Error>();
  return {Lack::Cause::refused,
          error != nullptr ? printable(error->text, 160) : "answered " + show_reply(reply),
          show_command(probe.args())};
}

void Capabilities::add_lack(std::string_view name, const Lack& lack) {
  if (!lacks.emplace(name).second) return;
  reasons.emplace(name, lack);
  if (name == "MULTI" || name == "EXEC") {
    for (const std::string_view other : {"MULTI", "EXEC", "DISCARD", "WATCH", "UNWATCH"})
      add_lack(other, lack);
  }
  // A subscription that cannot be ended would silence its client for the rest of the round.
  for (const workload::SubscriptionKind& kind : workload::subscription_kinds) {
    if (name == kind.unsubscribe) add_lack(kind.subscribe, lack);
  }
  if (name == "HELLO") add_lack(features::resp3, lack);
  if (name == features::resp2) add_lack("RESET", lack);
  // A library that one round loads would still be there in the next.
  if (name == "FUNCTION FLUSH") add_lack("FUNCTION LOAD", lack);
}

Lack Capabilities::why_lacked(std::string_view name) const {
  const auto found = reasons.find(name);
  return found != reasons.end() ? found->second : Lack{};
}

std::string_view Capabilities::lacked_by(const Command& command) const {
  if (lacks.empty() || command.size() == 0) return {};
  const auto is_used = [&](std::string_view feature) { return uses_feature(command.args(), feature); };
  if (const auto lacked = lacked_under(to_upper(command[0]), *this, is_used); !lacked.empty()) return lacked;
  using namespace features;
  for (const std::string_view feature : {expiry, malformed, keyless_scripts, resp2, resp3}) {
    if (lacks.contains(feature) && is_used(feature)) return feature;
  }
  if (const auto pass_through = workload::PassThroughScript::from(command)) {
    if (!pass_through->declares_keys && lacks.contains(features::undeclared_keys) &&
        std::ranges::any_of(pass_through->commands, names_a_key))
      return features::undeclared_keys;
    if (pass_through->kind == workload::PassThroughScript::Kind::resp3 && lacks.contains(lua_resp3))
      return lua_resp3;
    for (const Command& inner : pass_through->commands) {
      if (const std::string_view feature = lacked_by(inner); !feature.empty()) return feature;
    }
    return {};
  }
  const bool has_source =
      command.size() > 2 && (is_word(command[0], "EVAL") || is_word(command[0], "EVAL_RO"));
  if (has_source) return lacked_by_script(command[1], *this);
  const bool loads = command.size() > 2 && is_word(command[0], "SCRIPT") && is_word(command[1], "LOAD");
  return loads ? lacked_by_script(command[2], *this) : std::string_view();
}

std::optional<double> deadline_delay_ms(Args args) {
  // No deadline that is given as a date before 2096 is known to be far off.
  constexpr double year_2096_ms = 4e12;
  const CommandSpec* spec = find_command(args);
  if (spec == nullptr || !spec->accepts_count(args.size())) return std::nullopt;
  const auto expiries = expiry_arguments(*spec, args);
  const auto amount = expiries.empty() ? std::nullopt : parse_integer(expiries[0].amount);
  if (!amount) return std::nullopt;
  const double total_ms = static_cast<double>(*amount) * expiries[0].unit.ms;
  return expiries[0].unit.is_date && total_ms < year_2096_ms ? 0 : total_ms;
}

std::vector<std::string> left_out(const Capabilities& capabilities) {
  const auto& lacks = capabilities.lacks;
  std::vector<std::string> names;
  for (const auto& name : lacks) {
    const auto head = std::string_view(name).substr(0, name.find(' '));
    if (head == name || !lacks.contains(head == "Lua" ? "EVAL" : head)) names.push_back(name);
  }
  return names;
}

}  // namespace redlin
