// The model is the specification of Redis. A Connection (connection.h) turns each command into a reply or an
// atomic Action, and apply() runs an Action on a Store and gives its reply. Server (server.h) joins the two.
//
// The model touches nothing but the Store and the Broker that it is given: it has no locks, clocks, I/O or
// randomness. It depends on protocol/ and lua/ only, and shares no command logic with the engine in impl/.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/action.h"
#include "model/broker.h"
#include "model/choices.h"
#include "model/nondeterminism/recorded_reply.h"
#include "model/store.h"
#include "protocol/dialect.h"
#include "protocol/reply.h"
#include "protocol/settings.h"

namespace redlin::model {

inline const Settings unconfigured_server = default_settings();

// How the reason for a sample ends if a higher `script_numbers_max` might do without one.
inline constexpr std::string_view roughly_known_number = ", which is known only roughly";

struct StepEnvironment {
  const Dialect* dialect = nullptr;
  const Settings* settings = &unconfigured_server;
  // The step happens at some instant of this interval, on the history's clock.
  std::int64_t call_ns = 0;
  std::int64_t return_ns = 0;            // The largest int64 when the reply was lost and has no bound.
  std::optional<std::int64_t> epoch_ns;  // The Unix time of clock zero.
  bool script_cache_unknown = false;     // The server may hold scripts from before the history.
  bool clock_is_exact = false;           // The interval is the server's own clock, so it needs no slack.
  bool reply_is_used = false;            // A client will get it, so a random read must make its choices.
  bool server_may_refuse = false;        // The history shows a refusal, or a change that can lead to one.
  bool json_may_be_configured = false;   // Some script of the history changes a setting of cjson.
  bool zero_may_be_negative = false;     // Some command of the history may store a score of -0.
  bool clock_reading_is_unseen = false;  // No reply of the history depends on what a script gets from TIME.
  // The Unix time that a script gets from TIME. Others are possible too, so the step is only a sample.
  std::optional<std::int64_t> clock_reading_us;
  // How many different scripts the whole history sends. A server evicts none until it holds 500.
  std::size_t scripts_sent = 0;
  // A script's call that may give more numbers than this gets only a sample, as each runs the script again.
  std::int64_t script_numbers_max = 16;
  Broker* broker = nullptr;  // Without one, nothing is known of subscribers.
  // Where Redis is free, the model takes the choice that this reply shows, if it is allowed.
  RecordedReply observed;
  // For a command that may wait. apply() writes here what resume() needs to know of that moment, if anything.
  std::string* wait_note = nullptr;
  // If set, gives the consumers of a group whose XREADGROUP may be waiting during this step.
  std::function<std::vector<std::string_view>(std::string_view key, std::string_view group)>
      waiting_consumers;
  // If set, it sees each call of a script before it runs, and may throw Unjudgeable.
  std::function<void(int database, Args call)> guard_call;
  // If set, gives the texts that the server has shown and that differ from this one only in the order of
  // members.
  std::function<std::span<const std::string_view>(std::string_view json)> shown_json;
  // If set, gives the call of the last operation whose reply holds this text. It guides a sample.
  std::function<std::int64_t(std::string_view text)> last_shown_ns;
  // If set, long transactions and scripts ask it now and then. False makes the step throw Unjudgeable.
  std::function<bool()> keep_going;
};

// Applies the action along one path of `choices`, and returns its reply: equivalent() to the observed one
// exactly when this path explains it. A blocking pop that finds nothing returns no reply and waits.
// Throws Unjudgeable.
std::optional<Reply> apply(const Action& action, Store& store, Choices& choices,
                           const StepEnvironment& environment);

// The same for an action that runs this command in database 0.
std::optional<Reply> apply(const Command& command, Store& store, Choices& choices,
                           const StepEnvironment& environment, Protocol protocol = Protocol::resp2);

// The second step of a blocking pop that waits: it is served, or it times out on keys that hold nothing for
// it. It times out only if that is the observed reply and the interval is long enough. Returns no reply if it
// must wait on.
std::optional<Reply> resume(const Action& action, Store& store, Choices& choices,
                            const StepEnvironment& environment);

// How long after its call a blocking pop is sure to be still waiting, unless it is served.
std::int64_t least_wait_ns(Args pop);

}  // namespace redlin::model
