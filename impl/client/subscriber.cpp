#include "impl/client/subscriber.h"

namespace redlin::impl {

std::optional<std::string> Subscriber::any_name(ChannelFamily family) const {
  if (places(family).empty()) return std::nullopt;
  return std::string(places(family).begin()->first);
}

void Subscriber::subscribe(ChannelFamily family, std::string_view name) {
  SubscribedName& channel = find_or_add(channels_[family], name, hash_bytes(name));
  const auto [subscription, added] = places(family).try_emplace(channel.name);
  if (!added) return;
  subscription->second = {&channel, channel.subscribers.insert(channel.subscribers.end(), this)};
  ++total_;
}

void Subscriber::unsubscribe(ChannelFamily family, std::string_view name, bool still_counted) {
  const auto found = places(family).find(name);
  if (found == places(family).end()) return;
  const auto [channel, place] = found->second;
  places(family).erase(found);
  --total_;
  channel->subscribers.erase(place);
  if (still_counted) ++channel->departed;
  if (channel->subscribers.empty() && channel->departed == 0) channels_[family].erase(channel, channel->hash);
}

void Subscriber::unsubscribe_from_all() {
  for (const ChannelFamily family : {ChannelFamily::plain, ChannelFamily::pattern, ChannelFamily::shard}) {
    while (const auto name = any_name(family)) unsubscribe(family, *name);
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
