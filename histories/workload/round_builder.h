// One round's program while it is being built, and what its patterns share.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "histories/format/program.h"
#include "histories/workload/capabilities.h"
#include "histories/workload/command_generator.h"

namespace redlin::workload {

// What is the same for all the rounds of a run.
struct GeneratorSettings {
  Capabilities capabilities;
  std::vector<Form> forms;
  std::uint32_t clients = 0;  // In a many-client race; 0 lets each round choose.
};

// Which forms a draw may give.
struct Wanted {
  Form::Traits with = 0;  // All of these,
  Form::Traits without =
      Form::blocks | Form::exclusive | Form::databases | Form::script;  // and none of these.
  bool any_type = false;  // Otherwise its keys are of a type in focus.
  bool needs_key = false;
  bool evenly = false;  // Otherwise common forms come more often.
};

class RoundBuilder {
 public:
  RoundBuilder(const GeneratorSettings& settings, const Swarm& swarm, std::uint64_t seed,
               std::string_view key_prefix);
  RoundBuilder(const RoundBuilder&) = delete;
  RoundBuilder& operator=(const RoundBuilder&) = delete;

  [[nodiscard]] const GeneratorSettings& settings() const { return settings_; }
  [[nodiscard]] const Swarm& swarm() const { return swarm_; }
  RandomSource& random() { return random_; }
  CommandGenerator& generator() { return generator_; }

  // Whether the target has this command or feature, as a probe names it.
  [[nodiscard]] bool may_use(std::string_view name) const {
    return !settings_.capabilities.lacks.contains(name);
  }

  // A random form. If the target has none that fits, it is a plain read.
  const Form& form(const Wanted& wanted = {});
  Command command(const Wanted& wanted = {}) { return generator_.generate(form(wanted)); }
  // A command that every server refuses at once, even while queueing.
  Command malformed();
  // A command that is queued, but fails when it runs.
  Commands failing();

  // Makes later commands use keys of the form's type, and in a round with wrong types, of one more type.
  void focus_on(const Form& form);
  // Has one client remove the keys in focus, and fill each again with this chance. Some get a deadline, and
  // more if the next command is of a form that looks at one.
  void reset_keys(std::uint32_t filled_percent, const Form* next = nullptr);

  // Each call comes after all earlier ones. send() pipelines as deep as the swarm says, pipeline() all in
  // one.
  void send(std::uint32_t client, Commands commands);
  Pipeline& pipeline(std::uint32_t client, Commands commands);
  // The next pipeline waits first.
  void pause(std::uint32_t pause_ms) { pause_ms_ += pause_ms; }
  // Client i sends per_client[i] in pipelines of `depth`, all at the same time.
  void race(std::vector<Commands> per_client, std::uint32_t depth);

  // Later writes use unique values and few members, so that each change shows in a read.
  void use_unique_values();
  void note_second_database() { used_second_database_ = true; }
  [[nodiscard]] bool is_empty() const { return phase_ == 0; }
  // Starts some clients with HELLO 3, and ends with a read of every key. The program holds nothing that the
  // target lacks.
  Program finish() &&;

 private:
  [[nodiscard]] bool fits(const Form& form, const Wanted& wanted) const;
  void append(std::uint32_t client, Commands&& commands, std::size_t depth);

  const GeneratorSettings& settings_;
  Swarm swarm_;
  RandomSource random_;
  CommandGenerator generator_;
  Program program_;
  std::uint32_t phase_ = 0;
  std::uint32_t pause_ms_ = 0;
  bool used_second_database_ = false;
};

// The commands that need no arguments, shared so that sending one allocates nothing.
struct Control {
  Command multi{"MULTI"}, exec{"EXEC"}, discard{"DISCARD"}, unwatch{"UNWATCH"}, reset{"RESET"}, ping{"PING"};
  Command select_first{"SELECT", "0"}, select_second{"SELECT", "1"};
  Command hello_2{"HELLO", "2"}, hello_3{"HELLO", "3"};
};
const Control& control();

Commands transaction(Commands body);

}  // namespace redlin::workload
