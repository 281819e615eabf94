#include "impl/commands/scripting.h"

#include <charconv>
#include <string>
#include <utility>
#include <vector>

#include "impl/client/client.h"

namespace redlin::impl {
namespace {

std::vector<std::unique_ptr<Sandbox>>& idle_sandboxes() {
  thread_local std::vector<std::unique_ptr<Sandbox>> sandboxes;
  return sandboxes;
}

Error stopped(Client& client, const ScriptLimitReached& limit) {
  client.stopped_a_script = true;
  return {std::string("ERR stopped, as ") + limit.what()};
}

// One of our own replies that is a status, an error, an integer or a string, so it needs none of a parser's
// checks.
Reply simple_reply(std::string_view bytes) {
  std::string_view body = bytes.substr(1, bytes.size() - 3);
  if (bytes.front() == '+') return Status{std::string(body)};
  if (bytes.front() == '-') return Error{std::string(body)};
  std::int64_t number = 0;
  std::from_chars(body.data(), body.data() + body.size(), number);
  if (bytes.front() == ':') return Integer{number};
  if (number < 0) return null_string;
  return Bulk{std::string(body.substr(body.size() - static_cast<std::size_t>(number)))};
}

}  // namespace

ScriptRun::ScriptRun(const HandlerCall& call) : call_(call) {
  auto& idle = idle_sandboxes();
  if (idle.empty()) idle.push_back(std::make_unique<Sandbox>());
  sandbox_ = std::move(idle.back());
  idle.pop_back();
}

ScriptRun::~ScriptRun() { idle_sandboxes().push_back(std::move(sandbox_)); }

// Or a transaction of endless scripts would hold its locks for the sum of their limits.
bool ScriptRun::refused() const {
  if (call_.client.stopped_a_script)
    call_.out.error("ERR not run, as an earlier script of this transaction was stopped");
  return call_.client.stopped_a_script;
}

template <class Compile>
auto ScriptRun::checked(const Compile& compile) -> decltype(compile()) {
  if (refused()) return nullptr;
  try {
    const auto* compiled = compile();
    static const Dialect& dialect = dialect_of(server_name);
    if (!compiled->error && compiled->portability.compiles_on(dialect) != Tristate::no) return compiled;
    call_.out.error(compiled->error ? compiled->error->text : "ERR Unexpected engine in script shebang");
  } catch (const ScriptLimitReached& limit) {
    call_.out.error(stopped(call_.client, limit).text);
  }
  return nullptr;
}

const Script* ScriptRun::compile(std::string_view source) {
  return checked([&] { return &sandbox_->compile(source); });
}

const Library* ScriptRun::load(std::string_view source) {
  return checked([&] { return &sandbox_->load(source); });
}

template <class Run>
void ScriptRun::answer(const Run& run) {
  LockedKeys& keys = call_.keys;
  const std::size_t selected = keys.selected;
  const bool undoes_failure = keys.store.has(Bug::runtime_error_mishandled) && keys.locks.covers_all();
  if (undoes_failure) keys.begin_tentative();
  Reply reply;
  try {
    reply = run();
  } catch (const ScriptLimitReached& limit) {
    reply = stopped(call_.client, limit);
  }
  if (undoes_failure) reply.is<Error>() ? keys.roll_back() : keys.commit();
  if (!keys.store.has(Bug::wrong_database)) keys.selected = selected;
  if (auto* string = std::get_if<Bulk>(&reply); keys.store.has(Bug::script_string_cut) && string != nullptr)
    string->bytes.resize(std::min(string->bytes.size(), string->bytes.find('\0')));
  call_.out.reply(in_protocol(std::move(reply), call_.out.resp3 ? Protocol::resp3 : Protocol::resp2));
}

void ScriptRun::run(const Script& script, const Invocation& invocation) {
  answer([&] { return sandbox_->run(script, invocation, *this); });
}

void ScriptRun::run(const Library& library, const LibraryFunction& function, const Invocation& invocation) {
  answer([&] { return sandbox_->run(library, function, invocation, *this); });
}

Reply ScriptRun::call(const CommandSpec* spec, Args args, Protocol protocol) {
  if (spec == nullptr || bindings_by_row()[command_index(*spec)].handler == nullptr)
    return Error{"ERR unknown command '" + excerpt(args[0]) + "' called from script"};
  const StripedStore& store = call_.keys.store;
  Output& replies = call_.client.script_replies;
  replies.clear();
  replies.resp3 = protocol == Protocol::resp3 && !store.has(Bug::resp2_inside_script);
  replies.begin_reply();
  call_.client.run_inside({spec, args}, replies, /*in_script=*/true);
  replies.end_reply();
  std::string_view bytes = replies.bytes();
  if (store.has(Bug::script_number_changed) && bytes.front() == ':')
    return Integer{static_cast<std::int32_t>(simple_reply(bytes).as<Integer>()->value)};
  if (bytes.size() < resp_bulk_bytes_max &&
      std::string_view("+-:$").find(bytes.front()) != std::string_view::npos)
    return simple_reply(bytes);
  try {
    return parser_.parse(bytes).value();
  } catch (const ProtocolError& error) {
    parser_ = {};
    return Error{std::string("ERR the reply is too large for a script: ") + error.what()};
  }
}

std::optional<Invocation> script_invocation(const HandlerCall& call) {
  static const Dialect& dialect = dialect_of(server_name);
  const auto key_count = call.integer(2);
  if (!key_count) return std::nullopt;
  if (*key_count < 0) return call.fail("ERR Number of keys can't be negative");
  const Args rest = call.args.subspan(3);
  const auto split = static_cast<std::size_t>(*key_count);
  if (split > rest.size()) return call.fail("ERR Number of keys can't be greater than number of args");
  return Invocation{&dialect, rest.first(split), rest.subspan(split), !call.spec.has(CommandSpec::writes)};
}

}  // namespace redlin::impl
