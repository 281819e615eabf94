// Conversations with the engine, written as text.
//
// Each line is "CLIENT: COMMAND => REPLY", with the command as redis-cli takes it and the reply as
// show_reply() gives it, but with errors cut to their code. A command that waits answers "...", and a later
// line with no command collects what has come since. "CLIENT: cut" closes a client, "CLIENT: RESP3" has it
// say HELLO 3, and "+N" lets N ms pass.
#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "impl/engine.h"
#include "protocol/resp.h"
#include "protocol/text.h"

namespace redlin::test {

inline Command typed(std::string_view line) {
  RequestParser parser;
  const std::string request = std::string(line) + "\n";
  parser.parse(request);
  return Command(parser.args());
}

inline Reply with_codes_only(Reply reply) {
  if (const auto* error = reply.as<Error>()) return Status{std::string(error->code())};
  if (auto* items = std::get_if<Array>(&reply)) {
    for (Reply& item : *items) item = with_codes_only(item);
  }
  if (const auto* integer = reply.as<Integer>(); integer != nullptr && reply.type == ReplyType::plain)
    return Status{std::to_string(integer->value)};
  return reply;
}

inline std::string shown(const std::vector<Reply>& replies) {
  std::string text;
  for (const Reply& reply : replies)
    text += (text.empty() ? "" : "; ") + show_reply(with_codes_only(reply), show_all);
  return text.empty() ? "..." : text;
}

// Commands joined by "; " are one pipeline.
inline std::vector<Command> pipeline(std::string_view text) {
  std::vector<Command> commands;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find("; "), text.size());
    commands.push_back(typed(text.substr(0, end)));
    text.remove_prefix(std::min(end + 2, text.size()));
  }
  return commands;
}

inline std::string ask(impl::Session& session, std::string_view commands) {
  std::vector<Reply> replies;
  commands.empty() ? session.resume(replies) : session.execute(pipeline(commands), replies);
  return shown(replies);
}

// The first line whose reply differs, with that reply. Empty if there is none.
inline std::string first_difference(std::string_view transcript, impl::Bug bug = impl::Bug::none) {
  std::int64_t now_ms = 1'700'000'000'000;
  // Wherever the engine yields, a millisecond may pass: "~" turns that on.
  std::int64_t ms_per_yield = 0;
  impl::Engine engine({.bug = bug,
                       .clock_ms = [&] { return now_ms; },
                       .yield = [&](impl::Yield) { now_ms += ms_per_yield; }});
  std::map<char, impl::Session> sessions;
  std::istringstream lines{std::string(transcript)};
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line == "~") {
      ms_per_yield = 1;
    } else if (line.starts_with('+')) {
      now_ms += std::stoll(line);
    } else if (line.ends_with(": cut")) {
      sessions.erase(line[0]);
    } else if (line.ends_with(": RESP3")) {
      sessions.try_emplace(line[0], engine).first->second.execute({"HELLO", "3"});
    } else {
      const std::size_t arrow = line.rfind(" => ");
      const std::string commands = arrow > 2 ? line.substr(3, arrow - 3) : "";
      const std::string reply = ask(sessions.try_emplace(line[0], engine).first->second, commands);
      if (reply != line.substr(arrow + 4)) return line.append("\nbut got ").append(reply);
    }
  }
  return "";
}

}  // namespace redlin::test
