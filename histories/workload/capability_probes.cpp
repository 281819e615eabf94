#include <algorithm>

#include <fmt/core.h>

#include "histories/workload/capabilities.h"
#include "histories/workload/round_builder.h"
#include "protocol/text.h"

namespace redlin {
namespace workload {
namespace {

class ProbeList {
 public:
  ProbeList(std::string_view key_prefix, const Capabilities& known)
      : known_(known), generator_(random_, swarm_, key_prefix) {}

  std::string_view key() { return generator_.name({}); }

  // The first probe of each name counts.
  void add(std::string name, Commands commands, std::size_t decisive = 0,
           std::optional<Reply> expected = {}) {
    if (known_.lacks.contains(name) || !names_.insert(name).second) return;
    const bool changes_connection = name == "RESET" || name.starts_with("CLIENT") || name == features::resp3;
    probes_.push_back(
        {std::move(name), std::move(commands), decisive, std::move(expected), changes_connection});
  }

  // One probe for the command, and one for each option, in the shortest variant that has it.
  void add(const Form& form) {
    if (form.stock_script != nullptr) {
      add(std::string(form.stock_script->feature.empty() ? form.spec->name : form.stock_script->feature),
          form, form.variants[0]);
      return;
    }
    for (const auto& variant : form.variants) {
      const auto options = options_of(variant);
      add(std::string(form.spec->name), form, variant);
      const bool is_subcommand = form.spec->name != variant[0].word;
      for (const auto option : std::span(options).subspan(is_subcommand ? 1 : 0))
        add(fmt::format("{} {}", form.spec->name, option), form, variant);
      // A proxy that hangs up on what it cannot parse may know only the command's shorter forms.
      if (known_.lacks.contains(features::malformed) && options.empty() &&
          variant.size() > form.variants[0].size()) {
        add(fmt::format("{} with {} argument{}", form.spec->name, variant.size() - 1,
                        variant.size() == 2 ? "" : "s"),
            form, variant);
      }
      // Redis 6.2 has each of these options, but not the two together.
      if (form.spec->name == "SET" && options == std::vector<std::string_view>{"NX", "GET"})
        add("SET NX GET", form, variant);
    }
  }

  std::vector<Probe> take() && { return std::move(probes_); }

 private:
  void add(std::string name, const Form& form, const Variant& variant) {
    if (names_.contains(name)) return;
    generator_.focus(
        bit_of(generator_.some_type(form.types == all_types ? bit_of(Type::string) : form.types)), 2);
    const auto command = generator_.generate_plainly(form, variant);
    const auto keys = generator_.keys_in_focus();
    Commands commands = generator_.populate_plainly(keys[0]);
    extend(commands, generator_.populate_plainly(keys[1]));
    const std::size_t decisive = commands.size();
    extend(commands, {command, generator_.remove(keys)});
    if (form.has(Form::databases))
      extend(commands, {control().select_second, commands.back(), control().select_first});
    add(std::move(name), std::move(commands), decisive);
  }

  const Capabilities& known_;
  RandomSource random_{0};
  Swarm swarm_{.letters = 1};
  CommandGenerator generator_;
  std::set<std::string> names_;
  std::vector<Probe> probes_;
};

void add_script_probes(ProbeList& probes, const Capabilities& known) {
  const auto key = probes.key();
  const Command load{"SCRIPT", "LOAD", scripts::get_both};
  const Command eval{"EVAL", scripts::get_both, "2", key, key};
  const auto sha1 = sha1_hex(scripts::get_both);
  probes.add(std::string(features::keyless_scripts), {{"EVAL", "return 1", "0"}});
  probes.add("SCRIPT LOAD", {load});
  probes.add("SCRIPT EXISTS", {{"SCRIPT", "EXISTS", sha1}});
  for (const std::string_view name : {"EVALSHA", "EVALSHA_RO"}) {
    probes.add(std::string(name), {load, eval, {name, sha1, "2", key, key}}, 2);
  }
  if (!known.cluster) {
    probes.add(std::string(features::undeclared_keys),
               {PassThroughScript{.commands = {{"GET", key}}, .declares_keys = false}.command()});
  }
  if (!known.exclusive) return;
  probes.add("SCRIPT FLUSH", {{"SCRIPT", "FLUSH"}});
  const auto with_library = [&](std::string name, const Command& command) {
    probes.add(std::move(name),
               {{"FUNCTION", "LOAD", "REPLACE", scripts::library}, command, {"FUNCTION", "DELETE", "redlin"}},
               1);
  };
  with_library("FUNCTION LOAD", {"FUNCTION", "LOAD", "REPLACE", scripts::library});
  with_library("FUNCTION DELETE", {"FUNCTION", "DELETE", "redlin"});
  with_library("FUNCTION FLUSH", {"FUNCTION", "FLUSH"});
  with_library("FUNCTION LIST", {"FUNCTION", "LIST"});
  with_library("FCALL", {"FCALL", "relay", "1", key, "GET", key});
  with_library("FCALL_RO", {"FCALL_RO", "relay_ro", "1", key, "GET", key});
}

void add_subscription_probes(ProbeList& probes) {
  for (const SubscriptionKind& kind : subscription_kinds) {
    probes.add(std::string(kind.unsubscribe), {{kind.unsubscribe, probes.key()}});
    probes.add(std::string(kind.subscribe),
               {{kind.subscribe, probes.key()}, {kind.unsubscribe, probes.key()}});
  }
}

}  // namespace
}  // namespace workload

std::vector<Probe> capability_probes(std::string_view key_prefix, const Capabilities& known) {
  using namespace workload;
  const auto& is = control();
  ProbeList probes(key_prefix, known);
  const auto key = probes.key();
  probes.add("MULTI", {is.multi, is.exec});
  probes.add("EXEC", {is.multi, is.exec}, 1);
  // Before any probe writes a key that could not be removed.
  probes.add("DEL", {{"DEL", key}});
  probes.add("DISCARD", {is.multi, is.discard}, 1);
  probes.add("UNWATCH", {is.unwatch});
  probes.add("WATCH", {{"WATCH", key}, is.multi, is.exec});
  if (known.has_databases()) {
    // Some servers with one database answer OK to any SELECT.
    probes.add("SELECT", {{"SET", key, "1"}, is.select_second, {"GET", key}, is.select_first, {"DEL", key}},
               2, Null{});
  }
  // With a script that calls only GET, which every target has.
  probes.add("EVAL", {{"EVAL", scripts::get_both, "2", key, key}});
  for (const auto& form : forms_for(known)) probes.add(form);
  add_script_probes(probes, known);
  add_subscription_probes(probes);
  probes.add(std::string(features::resp3), {is.hello_3, is.hello_2});
  probes.add("RESET", {is.reset});
  return std::move(probes).take();
}

}  // namespace redlin
