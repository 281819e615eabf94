#include "explore/request_listener.h"

#include <algorithm>

#include <fmt/core.h>

#include "model/commands/scripting.h"
#include "protocol/command_arguments.h"

namespace redlin::scenario {

std::optional<Reply> RequestListener::execute(model::Server& server, std::uint32_t connection,
                                              model::Choices& choices, std::string* trace) {
  for (const Command& earlier : request_.handshake) server.execute(connection, earlier);
  reads_ = {};
  choices_ = &choices;
  trace_ = trace;
  choices.listener = this;
  try {
    auto reply = server.execute(connection, request_.command, choices);
    choices.listener = nullptr;
    return reply;
  } catch (model::Unjudgeable& unjudgeable) {
    choices.listener = nullptr;
    unjudgeable.reason += ", " + driver_.place_of(request_, last_line_);
    throw;
  }
}

void RequestListener::on_command(const CommandSpec* spec, Args args) {
  last_spec_ = spec;
  last_line_ = model::sandbox().running_line();
  if (spec == nullptr) return;
  // The calls of a script say more than its source does.
  for (std::size_t at = 0; trace_ != nullptr && at < args.size(); ++at) {
    if (at != 1 || !spec->has(CommandSpec::runs_script)) trace_->append(args[at]).push_back(' ');
  }
  const ArgumentLayout& layout = spec->arguments;
  const auto gives_date = [](const ExpiryArgument& expiry) { return expiry.unit.is_date; };
  reads_.reads_date |= spec->name == "TIME" || layout.unit.is_date ||
                       (spec->has(CommandSpec::sets_deadline) &&
                        std::ranges::any_of(expiry_arguments(*spec, args), gives_date));
  if (!layout.unit.is_date && layout.unit.ms != 0 && layout.expiry_at == 0) reads_.add({layout.unit.ms});
  if (!spec->has(CommandSpec::unspecified)) return;
  incompleteness_.insert(
      fmt::format("the {} {} was tried with one of the many replies that a server may give; read keys by "
                  "name, and use redlin.client() for an ID",
                  spec->name, driver_.place_of(request_, last_line_)));
}

void RequestListener::on_sample() {
  const auto line = model::sandbox().running_line();
  const std::string place = driver_.place_of(request_, line);
  const bool is_unordered =
      last_spec_ != nullptr && last_spec_->has(CommandSpec::unordered) && line == last_line_;
  incompleteness_.insert(
      is_unordered ? fmt::format("the {} {} may answer in too many orders to try them all; keep it to 6 "
                                 "items, or ask for each by name{}",
                                 last_spec_->name, place,
                                 line || request_.line == 0 ? "" : ", or use redlin.fields or redlin.sorted")
                   : choices_->sampled() + ", " + place);
}

bool RequestListener::defers_order(const Array& rows) {
  if (driver_.reads_order(request_)) return false;
  driver_.note_unordered(rows);
  return true;
}

}  // namespace redlin::scenario
