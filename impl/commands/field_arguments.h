// The arguments of the hash commands that list their fields after the word FIELDS.
#pragma once

#include <cstdint>
#include <optional>

#include "impl/commands/arguments.h"
#include "impl/commands/call.h"

namespace redlin::impl {

struct FieldRequest {
  Args fields;  // For HSETEX, each is followed by its value.
  std::optional<std::int64_t> deadline_ms;
  ExpireFlags conditions;  // FNX and FXX too.
  bool keepttl = false;
  bool persist = false;
};

// Of HTTL, HPERSIST and HGETDEL, which have no options.
std::optional<FieldRequest> plain_field_arguments(const HandlerCall& call);

// These three take their options before or after the fields.
std::optional<FieldRequest> hexpire_arguments(const HandlerCall& call);
std::optional<FieldRequest> hgetex_arguments(const HandlerCall& call);
std::optional<FieldRequest> hsetex_arguments(const HandlerCall& call);

}  // namespace redlin::impl
