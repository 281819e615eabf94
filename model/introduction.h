// HELLO and CLIENT SETNAME, with which a client tells the server about itself. A Connection follows them for
// its later actions, and a step for the rest of its transaction.
#pragma once

#include <optional>
#include <string_view>

#include "model/errors.h"
#include "protocol/command.h"

namespace redlin::model {

struct Introduction {
  std::optional<Protocol> protocol;
  std::optional<std::string_view> name;  // Empty to have no name.
  std::optional<ErrorText> error;        // If its arguments are wrong.
};

// None for any other command.
std::optional<Introduction> parse_introduction(Args args);

// Whether a client or its library may have this name.
bool is_valid_client_name(std::string_view name);

}  // namespace redlin::model
