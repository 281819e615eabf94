// Who watches, or waits on, the keys of one stripe. The stripe's lock guards it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "impl/store/hash_table.h"

namespace redlin::impl {

template <class Subscriber>
class Subscriptions {
 public:
  struct Member {
    Subscriber* subscriber;
    std::size_t database;
    bool operator==(const Member&) const = default;
  };

  // One key name, in every database.
  struct Topic {
    std::string name;
    std::uint64_t hash = 0;
    std::list<Member> members;  // Oldest first.
    Topic* next = nullptr;
    [[nodiscard]] std::string_view key() const { return name; }
  };

  // Valid until it is removed. Its topic's name and hash may be read without the lock.
  struct Ticket {
    Topic* topic;
    typename std::list<Member>::iterator member;
  };

  [[nodiscard]] const HashTable<Topic>& topics() const { return topics_; }

  Ticket add(std::string_view name, std::uint64_t hash, Member member) {
    Topic* topic = topics_.find(name, hash);
    if (topic == nullptr)
      topic = topics_.insert(std::make_unique<Topic>(Topic{std::string(name), hash}), hash);
    return {topic, topic->members.insert(topic->members.end(), member)};
  }

  void remove(Ticket ticket) {
    ticket.topic->members.erase(ticket.member);
    if (ticket.topic->members.empty()) topics_.erase(ticket.topic, ticket.topic->hash);
  }

 private:
  HashTable<Topic> topics_;
};

// A watcher is the flag that a write sets. Writers on different stripes may set it at once.
using Watchers = Subscriptions<std::atomic<bool>>;

class Waiter;
using Waiters = Subscriptions<Waiter>;

}  // namespace redlin::impl
