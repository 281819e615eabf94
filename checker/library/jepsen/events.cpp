#include "checker/library/jepsen/events.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "histories/format/encoding.h"
#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin::jepsen {
namespace {

// :read, "read" and ":READ" are one name, as converters differ.
std::string name_in(const EdnValue& value) {
  return to_lower(std::string_view(value.text).substr(value.text.starts_with(':') ? 1 : 0));
}

// Tells maps from a log, whose lines may well start with "[main]". JSON shows in the quotes around its first
// name.
std::optional<Syntax> syntax_of(std::string_view text, std::string_view file_name) {
  EdnReader reader(text, Syntax::edn, file_name);
  const bool listed = reader.peek() == '[' || reader.peek() == '(';
  if (listed) reader.advance();
  const int first = reader.peek();
  if (first == '{') {
    reader.advance();
    return reader.peek() == '"' ? Syntax::json : Syntax::edn;
  }
  if (first == -1 || first == '#' || first == '^' || (listed && (first == ']' || first == ')')))
    return Syntax::edn;
  return std::nullopt;
}

class MapReader {
 public:
  MapReader(std::string_view text, Syntax syntax, std::string_view file_name, const EventSink& sink)
      : reader_(text, syntax, file_name), file_name_(file_name), sink_(sink) {}

  void read_all() {
    for (int next = 0; (next = reader_.peek()) >= 0;) {
      if (next != '[' && next != '(') {
        read_one();
        continue;
      }
      reader_.advance();
      while (reader_.peek() != (next == '[' ? ']' : ')')) {
        if (reader_.peek() < 0)
          reader_.fail("the list of operations is never closed; is the file cut short?");
        read_one();
      }
      reader_.advance();
    }
  }

 private:
  static constexpr std::array<std::string_view, 6> field_names = {"type",  "process", "f",
                                                                  "value", "key",     "index"};
  using Fields = std::array<EdnValue*, field_names.size()>;

  [[noreturn]] void fail(std::string_view cause) const { throw InputError(file_name_, line_, cause); }

  Fields fields_of(EdnValue& map) const {
    if (map.kind != EdnValue::Kind::map)
      fail("expected an operation's map, not " + printable(canonical(map), 40));
    Fields fields{};
    bool redis_like = false;
    for (std::size_t i = 0; i < map.items.size(); i += 2) {
      const auto name = name_in(map.items[i]);
      if (name == "command" || name == "format") redis_like = true;
      const auto* known = std::find(field_names.begin(), field_names.end(), name);
      if (known == field_names.end()) continue;
      auto& field = fields.at(known - field_names.begin());
      if (field != nullptr) fail(fmt::format("the operation has :{} twice", name));
      field = &map.items[i + 1];
    }
    for (std::size_t i = 0; i < 3; ++i) {
      if (fields.at(i) != nullptr) continue;
      fail(fmt::format("the operation has no :{}{}", field_names.at(i),
                       redis_like ? "; a Redis history needs --model redis" : ""));
    }
    return fields;
  }

  void read_one() {
    line_ = reader_.line();
    auto map = reader_.read();
    const auto [type, process, function, value, key, index] = fields_of(map);
    const auto known_type = event_type(name_in(*type));
    if (!known_type)
      fail(":type is " + printable(canonical(*type), 40) + ", not :invoke, :ok, :fail or :info");
    if (process->text.empty()) fail(":process must be a number or a name");
    // The file's order is the clock, so a file that was sorted or joined would be judged wrongly.
    if (const auto number = index != nullptr ? parse_integer(index->text) : std::nullopt;
        number && *number >= 0) {
      if (*number <= last_index_)
        fail(
            fmt::format(":index {} follows :index {}, so the events are out of order", *number, last_index_));
      last_index_ = *number;
    }
    JepsenEvent event{*known_type, line_, name_in(*process), name_in(*function)};
    if (value != nullptr) event.value = std::move(*value);
    if (key != nullptr) event.key = std::move(*key);
    sink_(std::move(event));
  }

  EdnReader reader_;
  std::string_view file_name_;
  const EventSink& sink_;
  std::size_t line_ = 0;
  std::int64_t last_index_ = -1;
};

}  // namespace

std::optional<JepsenEvent::Type> event_type(std::string_view name) {
  if (name == "invoke") return JepsenEvent::Type::invoke;
  if (name == "ok") return JepsenEvent::Type::ok;
  if (name == "fail") return JepsenEvent::Type::fail;
  if (name == "info") return JepsenEvent::Type::info;
  return std::nullopt;
}

void read_events(std::string_view text, std::string_view file_name, const EventSink& sink) {
  text = without_byte_order_mark(text, file_name);
  if (const auto syntax = syntax_of(text, file_name)) {
    MapReader(text, *syntax, file_name, sink).read_all();
  } else {
    read_log_lines(text, file_name, sink);
  }
}

}  // namespace redlin::jepsen
