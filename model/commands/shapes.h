// For the commands whose replies depend on things that a history does not show, so that only their shape can
// be checked.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>

#include "model/commands/common.h"

namespace redlin::model {

using ReplyTest = std::function<bool(const Reply&)>;

struct ReplyShape {
  Reply example;       // Any reply of its kind and type will do, though a status must be the same.
  ReplyTest is_valid;  // If set, such a reply must pass it too.
  ReplyTest may_fail;  // If set, the errors that the command may give instead.
};

// The recorded reply if it has the shape, and otherwise the example.
Reply any_such(Context& context, Args args, const ReplyShape& shape);

ReplyTest error_with_code(std::initializer_list<std::string_view> codes = {"ERR"});
ReplyTest integer_from(std::int64_t least, std::int64_t most = INT64_MAX);
// Of an array.
ReplyTest each_item(ReplyTest test);

// Names and values in turn.
bool has_named_values(const Reply& reply);

inline Reply empty_map() { return {ReplyType::map, Array{}}; }
inline Reply empty_text() { return {ReplyType::verbatim, Bulk{"txt:"}}; }

}  // namespace redlin::model
