// Channels, and one client's subscriptions with the messages that it has not yet been sent.
//
// Any step may read who subscribes to what, and changing that takes every stripe. All mail is guarded by
// `mail_stripe`. A step that publishes holds it until it ends, so the messages of two steps never mix.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "impl/commands/output.h"
#include "impl/store/buffer.h"
#include "impl/store/stripe.h"

namespace redlin::impl {

class Subscriber;

// Each family has names of its own.
enum class ChannelFamily : std::uint8_t { plain, pattern, shard };

struct SubscribedName : TrackedName {
  SubscribedName* next = nullptr;
  std::list<Subscriber*> subscribers;
  std::size_t departed = 0;  // Only for Bug::publish_counts_departed.
};

class ChannelTables {
 public:
  HashTable<SubscribedName>& operator[](ChannelFamily family) {
    return tables_[static_cast<std::size_t>(family)];
  }

  std::string message;  // Room to encode one in. Guarded like mail.

 private:
  std::array<HashTable<SubscribedName>, 3> tables_;
};

class Subscriber {
 public:
  // `wake` is called, on any thread, when there is mail to collect or the client has been dropped.
  Subscriber(ChannelTables& channels, Output& out, std::function<void()> wake)
      : channels_(channels), out_(out), wake_(std::move(wake)) {}

  [[nodiscard]] bool subscribed() const { return total_ != 0; }
  [[nodiscard]] std::size_t count(ChannelFamily family) const { return places(family).size(); }
  [[nodiscard]] std::vector<std::string> names(ChannelFamily family) const;

  // These need every stripe.
  void subscribe(ChannelFamily family, std::string_view name);
  void unsubscribe(ChannelFamily family, std::string_view name, bool still_counted = false);
  void unsubscribe_from_all();

  // These need `mail_stripe`. A client is dropped when more than `backlog_bytes_max` would be left unsent.
  void post_message(std::string& array);  // Makes it a push for a client that speaks RESP3.
  void post(std::string_view bytes);
  void collect();  // Moves the mail to the output.

  // These need no lock. A dropped client gets nothing more, and its connection must be closed.
  [[nodiscard]] bool has_mail() const { return has_mail_; }
  [[nodiscard]] bool dropped() const { return dropped_; }
  void drop();
  void wake() const {
    if (wake_) wake_();
  }

 private:
  struct Subscription {
    SubscribedName* channel;
    std::list<Subscriber*>::iterator place;
    Subscription* next = nullptr;
    [[nodiscard]] std::string_view key() const { return channel->name; }
  };
  using Places = HashTable<Subscription>;

  [[nodiscard]] const Places& places(ChannelFamily family) const {
    return places_[static_cast<std::size_t>(family)];
  }
  Places& places(ChannelFamily family) { return places_[static_cast<std::size_t>(family)]; }

  std::size_t total_ = 0;
  std::atomic<bool> has_mail_ = false;
  std::atomic<bool> dropped_ = false;
  ChannelTables& channels_;
  Output& out_;
  std::function<void()> wake_;
  Buffer mail_;
  std::array<Places, 3> places_;
};

}  // namespace redlin::impl
