#include "impl/client/subscriber.h"

namespace redlin::impl {

std::vector<std::string> Subscriber::names(ChannelFamily family) const {
  std::vector<std::string> found;
  places(family).for_each([&](const Subscription& subscription) { found.emplace_back(subscription.key()); });
  return found;
}

void Subscriber::subscribe(ChannelFamily family, std::string_view name) {
  const std::uint64_t hash = hash_bytes(name);
  SubscribedName& channel = find_or_add(channels_[family], name, hash);
  if (!channel.subscribers.empty() && places(family).find(name, hash) != nullptr) return;
  const auto place = channel.subscribers.insert(channel.subscribers.end(), this);
  places(family).insert(std::make_unique<Subscription>(Subscription{&channel, place}), hash);
  ++total_;
}

void Subscriber::unsubscribe(ChannelFamily family, std::string_view name, bool still_counted) {
  const std::uint64_t hash = hash_bytes(name);
  const Subscription* found = places(family).find(name, hash);
  if (found == nullptr) return;
  const auto subscription = places(family).erase(found, hash);
  SubscribedName* channel = subscription->channel;
  --total_;
  channel->subscribers.erase(subscription->place);
  if (still_counted) ++channel->departed;
  if (channel->subscribers.empty() && channel->departed == 0) channels_[family].erase(channel, hash);
}

void Subscriber::unsubscribe_from_all() {
  for (const ChannelFamily family : {ChannelFamily::plain, ChannelFamily::pattern, ChannelFamily::shard}) {
    for (const std::string& name : names(family)) unsubscribe(family, name);
  }
}

// The client changes its protocol only in a step, and each step of a subscriber holds `mail_stripe`.
void Subscriber::post_message(std::string& array) {
  array.front() = out_.resp3 ? '>' : '*';
  post(array);
}

void Subscriber::post(std::string_view bytes) {
  if (dropped()) return;
  if (mail_.size() + bytes.size() > backlog_bytes_max) return drop();
  mail_.append(bytes);
  if (has_mail_) return;
  has_mail_ = true;
  wake();
}

void Subscriber::collect() {
  if (!has_mail_) return;
  has_mail_ = false;
  if (out_.size() + mail_.size() > backlog_bytes_max) drop();
  out_.begin_reply();
  if (!dropped()) out_.raw(mail_.bytes());
  out_.begin_reply();
  mail_.clear();
}

void Subscriber::drop() {
  if (!dropped_.exchange(true)) wake();
}

}  // namespace redlin::impl
