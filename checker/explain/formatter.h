// How explanations name a history's clients, keys, commands and replies. Every result is printable, and
// leaves out the history's key prefix.
#pragma once

#include <cstdint>
#include <string>

#include "checker/explain/parsed_history.h"
#include "model/key_state.h"

namespace redlin::explaining {

class Formatter {
 public:
  explicit Formatter(const History& history) : history_(&history) {}

  // Where it stands in its file, or will once the history is saved.
  [[nodiscard]] std::uint32_t line(OperationIndex index) const;

  [[nodiscard]] std::string client(std::uint32_t number) const;  // client 2
  [[nodiscard]] std::string key(const QualifiedKey& key) const;  // stock, or stock (database 1)
  [[nodiscard]] std::string command(const Command& command, std::size_t width_max) const;
  [[nodiscard]] std::string reply(const Reply& reply, std::size_t width_max) const;
  [[nodiscard]] std::string reply(const Reply& reply) const;  // For a sentence.
  // Like reply(), but what it leaves out is never the place where it first differs from `other`.
  [[nodiscard]] std::string reply_beside(const Reply& reply, const Reply& other, std::size_t width_max) const;
  // A sentence that says where two replies differ, after a space. Empty if reply() shows that.
  [[nodiscard]] std::string difference(const Reply& got, const Reply& right) const;
  // Like state(), but it adds the place where the value differs from `other`, if state() hides that.
  [[nodiscard]] std::string state_beside(const model::KeyState& key_state,
                                         const model::KeyState& other) const;
  [[nodiscard]] std::string state(const model::KeyState& key_state) const;
  // stock = "4", or stock absent
  [[nodiscard]] std::string holding(const QualifiedKey& key, const model::KeyState& key_state) const;
  // A script's source, with its line breaks.
  [[nodiscard]] std::string source(std::string_view script) const;

  // SET stock 9 (line 4), or EVAL (line 4)
  [[nodiscard]] std::string brief(OperationIndex index) const;
  // client 2's SET stock 9 (line 4)
  [[nodiscard]] std::string operation(OperationIndex index) const;
  // The same for a command by itself; in a transaction, "SET stock 9 in client 2's EXEC (line 5)".
  [[nodiscard]] std::string call(const AtomicRequest& request, std::size_t call) const;

 private:
  [[nodiscard]] std::string unprefixed(std::string_view text) const;
  [[nodiscard]] Reply unprefixed(const Reply& reply) const;
  [[nodiscard]] std::string gist(const Command& command) const;

  const History* history_;
};

// The name that stands in an anomaly's identity. All the ways to run a script are EVAL.
std::string identity_name(const Command& command);

// "2.5 ms" or "3.1 s"
std::string show_duration(double milliseconds);

}  // namespace redlin::explaining
