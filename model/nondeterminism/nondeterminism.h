// The points at which Redis is free. A command states what it may do, and this class picks one way:
//   - If the step has a recorded reply, the way that the reply shows, provided that it is allowed.
//   - If not, and the outcome matters (as it does inside a script), each way in turn, through Choices. When
//     there are too many, it offers a sample and says so with Choices::note_sampled().
//   - Otherwise, one fixed way.
// No other code of a step can read the recorded reply.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/key_state.h"
#include "model/nondeterminism/recorded_reply.h"
#include "model/refusal.h"

namespace redlin::model {

class Context;

// Items to draw from, numbered from 0.
struct Pool {
  std::size_t size = 0;
  std::function<std::optional<std::size_t>(std::string_view name)> index_of;
  std::function<std::string_view(std::size_t index)> name_at;  // Optional.
};

template <class Item>
Pool pool_of(const Dictionary<Item>& items) {
  return {items.size(), [&items](std::string_view name) { return items.index_of(name); },
          [&items](std::size_t index) { return std::string_view(name_of(items.in_order()[index])); }};
}

struct Draw {
  std::size_t count = 1;  // At most the pool's size, unless there may be repeats.
  bool repeats = false;
  bool removes = false;   // What is drawn leaves the key, so the choice matters even if the reply is lost.
  std::size_t width = 1;  // How many elements of the reply each item takes. Its name is the first.
};

// A reply that lists fields of a hash.
struct FieldListing {
  std::size_t width = 1;            // How many elements each field takes.
  bool of_values = false;           // The first of them is its value, and not its name.
  std::size_t skipped = 0;          // The elements before the first field.
  std::size_t rows_max = SIZE_MAX;  // A reply with fewer rows lists every field that matches the pattern.
  std::string_view pattern = "*";
};

struct SortElement {
  double number = 0;
  std::optional<std::string> text;
  std::string element;

  [[nodiscard]] auto weight() const { return std::tie(number, text); }
};

struct SortOutput {
  std::size_t skipped = 0;  // By LIMIT, which then shows up to `count` elements.
  std::size_t count = 0;
  bool is_stored = false;
  bool by_locale = false;  // The server's locale may order the texts in another way than their bytes do.
  std::function<Array(const std::string& element)> row_of;
};

class Nondeterminism {
 public:
  Nondeterminism(Context& context, RecordedReply recorded)
      : context_(context), step_reply_(recorded.reply_), observed_(recorded.reply_) {}

  // Whether the running command's choices are those that a real server made, and so tell of its state.
  [[nodiscard]] bool follows_recording() const { return observed_ != nullptr; }

  // Whole replies and failures: replies.cpp.

  // The command may give any reply that passes the test. None if it does not do so this time.
  template <class Test>
  std::optional<Reply> any_reply(Test is_allowed) const {
    return gives(is_allowed) ? std::optional(*observed_) : std::nullopt;
  }
  // The same for a script's call, which has no recorded reply: a part of what the script returned.
  std::optional<Reply> any_returned_by_script(const std::function<bool(const Reply&)>& is_allowed);
  // The same, for a command that only needs to know whether it does.
  template <class Test>
  [[nodiscard]] bool gives(Test is_allowed) const {
    return observed_ != nullptr && is_allowed(*observed_);
  }
  // The same, but none if the reply is not known.
  template <class Test>
  [[nodiscard]] std::optional<bool> shows(Test test) const {
    return observed_ != nullptr ? std::optional(test(*observed_)) : std::nullopt;
  }
  // Settles what may go either way: as the reply has `shown`, or else each way in turn.
  bool decide(Tristate known, std::optional<bool> shown = std::nullopt);
  // It may fail with this error or go on. If the reply is not known, it does each.
  bool fails_with(const Reply& error);
  // It may fail with an error that holds this phrase, depending on a setting that is not known.
  bool fails_by_setting(std::string_view phrase);
  // It fails, unless the server has an unusual setting.
  [[nodiscard]] bool fails_by_default() const { return observed_ == nullptr || observed_->is<Error>(); }
  // A blocking command may time out.
  [[nodiscard]] bool times_out() const { return observed_ != nullptr && observed_->is<Null>(); }

  // The server may refuse a command, a whole script, or one call of a script: see refusal.h. Each returns the
  // error, or null. `flags` is null for a script with no shebang.
  const Error* refusal_of_command(const CommandSpec& spec, Args args);
  const Error* refusal_of_script(const ScriptFlags* flags);
  const Error* refusal_of_call(const CommandSpec& spec, const ScriptFlags* flags, bool has_written);
  // The server may be in a state, such as out of memory, that lasts for the whole step.
  const Error* lasting_refusal();

  // Runs a transaction's commands. Stops after the first reply that differs from the recorded one, so that
  // a wrong path reads no more keys than it must.
  Array in_transaction(const std::function<Reply(const Command&)>& run);
  // Builds an array. While `element` runs, the recorded reply is the element at that index.
  Array each_element(std::size_t count, const std::function<Reply(std::size_t)>& element);
  // Runs a script. Its calls have no recorded replies, so the script's own reply only guides their choices.
  Reply in_script(const std::function<Reply()>& run);

  // Members and orders: orders.cpp, returned_orders.cpp and sort_orders.cpp.

  // Any items of the pool, in the order of the reply.
  std::vector<std::size_t> members(const Pool& pool, const Draw& wanted);
  // The rows of `width` elements, in any order. Each starts with a bulk string.
  Array any_order(Array rows, std::size_t width = 1);
  // The same for the contents of a key, of which one script may return many.
  Array listing(Array rows, std::size_t width = 1);
  // A script's reply, with the maps that Lua made in the order of the recorded one.
  [[nodiscard]] Reply table_order(Reply reply) const;
  // The names whose keys are alive, for a reply that lists them. A key near its deadline may be either.
  std::vector<std::string_view> live_keys(std::vector<std::string_view> names);
  // SORT's rows. Elements of equal weight may come in any order.
  Array sort_order(const std::vector<SortElement>& sorted, const SortOutput& output);

  // The fields of a hash: fields.cpp.

  // Whether the field is there and alive. One near its deadline may be either.
  bool is_alive(std::string_view key, std::string_view field, std::optional<bool> shown = std::nullopt);
  // Settles that for each field that such a reply tells of.
  void live_fields(std::string_view key, const FieldListing& listing);

  // Numbers: numbers.cpp.

  // A count from `least` to `most`, where the state depends on whether it is at either end or between them.
  std::size_t count_between(std::size_t least, std::size_t most);
  // Any number from `least` to `most`. `what` completes "a script reads ...".
  std::int64_t number_between(std::int64_t least, std::int64_t most, std::string_view what);
  // The element at `index` of an array of flags may be 0 or 1.
  [[nodiscard]] bool flag_at(std::size_t index) const;
  // The seconds and microseconds of any instant in the window.
  [[nodiscard]] Array time_in(TimeWindow unix_ms) const;
  // The text of a number whose last digits may be off by up to `rounding`.
  [[nodiscard]] std::string digits_of(long double value, long double rounding) const;
  // A score, as a double. Its digits depend on the dialect, and the sign of a zero on how the server stores
  // the key. `member` is its name, if that stands just before it in the reply.
  Reply score(double value, std::optional<std::string_view> member = {});

  // Subscriptions: subscribers.cpp.

  // Any number from `least` up. It is the reply, or the item at `index` of the reply.
  std::int64_t subscriber_count(std::int64_t least, std::optional<std::size_t> index = {});
  // The names that the reply lists, which may be of channels that only unknown clients have subscribed to.
  std::vector<std::string_view> listed_channels();
  // The topics in any order, for a command that confirms each.
  [[nodiscard]] std::vector<std::string_view> confirmation_order(std::vector<std::string_view> sorted) const;

 private:
  friend class StreamCall;  // It makes the choices of streams.

  // The strings that stand before each "0" and "-0" of a reply, found once for all of its scores.
  struct Zeros {
    const Reply* reply = nullptr;
    std::set<std::string_view> before_negative;
    std::vector<std::string_view> before_positive;
  };

  static void for_each_leaf(const Reply* reply, const std::function<void(const Reply&)>& visit);
  static std::vector<std::size_t> members_named_in(const Reply* reply, std::size_t width, const Pool& pool,
                                                   const Draw& wanted);
  // Whether the running command's reply goes to the client, and no script reads it on the way.
  [[nodiscard]] bool is_for_client() const;
  // Whether each order of a reply that nobody recorded is a way of its own. It is for a script, and for a
  // client whose every way is being explored.
  [[nodiscard]] bool order_matters() const;
  // The integers, and the strings that spell one, anywhere in the reply of the running script.
  [[nodiscard]] std::vector<std::int64_t> integers_in_script_reply() const;
  [[nodiscard]] const Reply* nearest_reply() const {
    return observed_ != nullptr ? observed_ : script_reply_;
  }
  const Zeros& zeros();
  Bulk zero(std::optional<std::string_view> member);

  Context& context_;
  const Reply* step_reply_;
  const Reply* observed_;                // Of the running command. Null inside a script.
  const Reply* script_reply_ = nullptr;  // Of the running script.
  std::optional<const Error*> lasting_refusal_;
  const Error* call_refusal_ = nullptr;  // The script's reply shows that some call got this, but not which.
  bool call_was_refused_ = false;
  bool last_decided_ = false;
  Zeros zeros_;
};

}  // namespace redlin::model
