#include "model/introduction.h"

#include <algorithm>

#include "model/commands/common.h"
#include "protocol/command_arguments.h"

namespace redlin::model {
namespace {

void take_client_name(Introduction& given, std::string_view name) {
  given.name = name;
  if (!is_valid_client_name(name)) given.error = {"ERR a name holds only printable ASCII, and no space"};
}

Introduction parse_hello(Args args) {
  Introduction given{.protocol = protocol_chosen_by(args)};
  if (args.size() == 1) return given;
  if (!given.protocol)
    return {.error = parse_integer(args[1]) ? ErrorText{"NOPROTO no such protocol"} : errors::not_an_integer};
  for (OptionReader options(args, 2); !options.done() && !given.error;) {
    if (options.take("SETNAME", 1)) {
      take_client_name(given, options.next());
    } else if (options.take("AUTH", 2)) {
      options.next();
      options.next();
    } else {
      given.error = errors::syntax;
    }
  }
  return given;
}

}  // namespace

std::optional<Introduction> parse_introduction(Args args) {
  if (is_word(args[0], "HELLO")) return parse_hello(args);
  if (args.size() != 3 || !is_word(args[0], "CLIENT") || !is_word(args[1], "SETNAME")) return std::nullopt;
  Introduction given;
  take_client_name(given, args[2]);
  return given;
}

bool is_valid_client_name(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) { return letter >= '!' && letter <= '~'; });
}

}  // namespace redlin::model
