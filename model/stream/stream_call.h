// One run of a stream command: the streams that it has opened, its free choices, and the blanks in its reply.
//
// A blank is an ID or a number of which only bounds are known. finish() fills each from the recorded reply,
// so a reply narrows what is known and the step does not branch.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/context.h"
#include "model/stream/open_stream.h"

namespace redlin::model {

class StreamCall {
 public:
  StreamCall(Context& step, Args args);

  // Null if the key holds another type. A missing key gives an empty stream.
  OpenStream* open(std::string_view key);
  // Fills the blanks, and stores the streams that have changed.
  Reply finish(Reply reply);

  // The reply that the server gave, or null.
  [[nodiscard]] const Reply* recorded() const { return recorded_; }
  // The rows of the array at this path in it. Empty if there is no such array.
  [[nodiscard]] ShownRows recorded_rows(std::initializer_list<std::size_t> path = {}) const;
  // False if the reply was lost, or a script drops it.
  [[nodiscard]] bool reply_matters() const { return recorded_ != nullptr || is_used_; }

  // One of 0 to count - 1, each in turn. If they are too many it is 0, and the step is only a sample.
  std::size_t way(std::size_t count);
  // The recorded integer if it is in this range, or else each number in turn.
  std::size_t count_between(std::size_t least, std::size_t most);

  Reply id(OpenStream& stream, IdRef ref);
  Reply entry(OpenStream& stream, std::size_t index);
  Reply number(TimeWindow bounds);
  Reply count(EntryCount count);
  // The milliseconds that have passed since then, which are known to be at least `least_ms`.
  Reply idle_since(TimeWindow then, std::int64_t least_ms = 0);
  void note_idle_limit(std::int64_t ms) {
    if (ms > 0 && context.environment.clock_is_exact && !context.choices.is_random())
      context.choices.note_idle_limit(ms);
  }

  [[nodiscard]] TimeWindow now() const { return context.clock.later(); }
  [[nodiscard]] TimeWindow unix_now() const { return now() + context.clock.epoch(); }

  Context& context;

 private:
  struct Blank {
    OpenStream* stream = nullptr;  // Null for a number.
    IdRef id;
    TimeWindow bounds;
    bool may_be_null = false;

    [[nodiscard]] bool allows(const Reply& value) const;
    [[nodiscard]] Reply example() const;
  };
  using Leaves = std::vector<const Reply*>;

  Reply leave_blank(const Blank& blank);
  [[nodiscard]] const Blank* blank_at(const Reply& leaf) const;
  void fill_blanks(Reply& reply);
  [[nodiscard]] std::span<const Reply* const> find_copy(std::span<Reply* const> own, const Leaves& returned);
  const Reply* find_value(const Blank& blank, const Leaves& returned);

  const Reply* recorded_ = nullptr;
  bool is_used_ = false;  // With no recorded reply: a script or a client acts on the model's.
  bool only_reads_ = false;
  std::list<OpenStream> streams_;
  std::vector<Blank> blanks_;
};

// Makes a command of a function that works on streams.
template <Reply (*Run)(StreamCall&, Args)>
Reply on_streams(Context& context, Args args) {
  StreamCall call(context, args);
  return call.finish(Run(call, args));
}

// The ID of a recorded row, which is an ID or starts with one.
std::optional<StreamId> id_of_row(const Reply& row);

}  // namespace redlin::model
