#include "impl/commands/field_arguments.h"

#include "protocol/command_arguments.h"

namespace redlin::impl {
namespace {

// Redis keeps a field's deadline in 46 bits.
constexpr std::int64_t field_deadline_ms_max = (std::int64_t{1} << 46U) - 1;

// Reads FIELDS and its list from `index` on. `read_option` is given the index of any other word. It moves
// that past the option's own arguments, or writes an error and gives false.
template <class ReadOption>
std::optional<FieldRequest> read_field_request(const HandlerCall& call, FieldRequest request,
                                               std::size_t index, std::size_t words_per_field,
                                               const ReadOption& read_option) {
  for (; index < call.args.size(); ++index) {
    if (!call.is(index, "FIELDS")) {
      if (!read_option(request, index)) return std::nullopt;
      continue;
    }
    if (!request.fields.empty() || ++index == call.args.size()) return call.fail(errors::syntax);
    const auto count = call.count(index, 1, "ERR the number of fields must be a positive integer");
    if (!count) return std::nullopt;
    if (*count > (call.args.size() - index - 1) / words_per_field)
      return call.fail("ERR the number of fields does not match the arguments");
    request.fields = call.args.subspan(index + 1, *count * words_per_field);
    index += request.fields.size();
  }
  if (request.fields.empty()) return call.fail("ERR missing FIELDS argument");
  return request;
}

bool refuse_option(const HandlerCall& call, std::size_t index) {
  call.out.error("ERR unknown, repeated or conflicting argument: " + excerpt(call.args[index]));
  return false;
}

// EX and its like, or the one other word that the command takes in their place.
bool read_expiry_option(const HandlerCall& call, FieldRequest& request, std::size_t& index,
                        std::string_view other_word, bool& has_other_word) {
  if (request.deadline_ms || has_other_word) return refuse_option(call, index);
  if (call.is(index, other_word)) return has_other_word = true;
  const auto unit = expiry_option_unit(call.args[index]);
  if (!unit || index + 1 == call.args.size()) return refuse_option(call, index);
  request.deadline_ms = deadline_argument(call, ++index, *unit, 0, field_deadline_ms_max);
  return request.deadline_ms.has_value();
}

}  // namespace

std::optional<FieldRequest> plain_field_arguments(const HandlerCall& call) {
  return read_field_request(call, {}, 2, 1,
                            [&](FieldRequest&, std::size_t index) { return refuse_option(call, index); });
}

std::optional<FieldRequest> hexpire_arguments(const HandlerCall& call) {
  const auto deadline_ms = deadline_argument(call, 2, call.spec.arguments.unit, 0, field_deadline_ms_max);
  if (!deadline_ms) return std::nullopt;
  return read_field_request(
      call, {.deadline_ms = deadline_ms}, 3, 1, [&](FieldRequest& request, std::size_t index) {
        return (request.conditions.add(call.args[index]) && request.conditions.count() == 1) ||
               refuse_option(call, index);
      });
}

std::optional<FieldRequest> hgetex_arguments(const HandlerCall& call) {
  return read_field_request(call, {}, 2, 1, [&](FieldRequest& request, std::size_t& index) {
    return read_expiry_option(call, request, index, "PERSIST", request.persist);
  });
}

std::optional<FieldRequest> hsetex_arguments(const HandlerCall& call) {
  return read_field_request(call, {}, 2, 2, [&](FieldRequest& request, std::size_t& index) {
    if (!call.is(index, "FNX") && !call.is(index, "FXX"))
      return read_expiry_option(call, request, index, "KEEPTTL", request.keepttl);
    if (request.conditions.count() > 0) return refuse_option(call, index);
    return request.conditions.add(call.args[index].substr(1));
  });
}

}  // namespace redlin::impl
