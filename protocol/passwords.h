// Where a command carries a password, which no output or file may show.
#pragma once

#include <cstddef>
#include <string_view>

#include "protocol/command.h"
#include "protocol/reply.h"

namespace redlin {

inline constexpr std::string_view hidden_password = "(hidden)";

bool is_password(Args args, std::size_t position);
bool has_password(Args args);

// Whether its reply can show a password or its digest, as that of CONFIG GET does, or an error that quotes
// it.
bool may_reveal_password(Args args);
// For the reply to such a command.
void hide_passwords(Args args, Reply& reply);

}  // namespace redlin
