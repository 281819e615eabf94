// Reads the header line of a history file.
#pragma once

#include "histories/format/json_values.h"
#include "histories/format/line_parser.h"

namespace redlin {

// `format` is the value of that field. Throws BadLine.
HeaderLine read_header(json::Object line, json::JsonElement format);

}  // namespace redlin
