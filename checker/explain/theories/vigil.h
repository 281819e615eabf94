// A guarded transaction, and what went on while it watched.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checker/explain/theories/theories.h"

namespace redlin::explaining {

// Borrows its arguments.
struct Vigil {
  using Wanted = std::function<bool(const Use&)>;

  Vigil(const Inquiry& whole, const Request& transaction, std::span<const Step> steps_before);

  const Inquiry& inquiry;
  const Request& exec;
  std::span<const Step> steps;
  KeyNames keys;        // That it watches.
  std::string subject;  // client 1's EXEC (line 7)

  // The first WATCH of a watched key.
  [[nodiscard]] Request watch_of(const KeyName& key) const;
  // Real time alone puts it between the WATCH of its key and the EXEC; or does not put it elsewhere.
  [[nodiscard]] bool falls_within(const Use& use) const;
  [[nodiscard]] bool may_fall_within(const Use& use) const;

  // The other requests' writes to some keys, in order.
  [[nodiscard]] std::vector<Use> writes(std::span<const KeyName> written, const Wanted& is_wanted) const;
  [[nodiscard]] std::optional<Use> last_write(const KeyName& key, const Wanted& is_wanted) const;
  // The last write of a key that `limit` does not precede, if it left the key with a deadline.
  [[nodiscard]] std::optional<Use> deadline_setter(const KeyName& key, const Request& limit) const;

  // Shows the EXEC, a command, and the write that gave the command's key its value.
  [[nodiscard]] Finding finding_on(std::string_view kind, const Use& use, std::string sentence) const;
};

// missed_abort.cpp
Theory sure_missed_abort(const Vigil& vigil);    // Real time alone shows that it had to abort.
Theory racing_missed_abort(const Vigil& vigil);  // The replies show that the steps ran before it.

// needless_abort.cpp
Finding needless_abort(const Vigil& vigil);

}  // namespace redlin::explaining
