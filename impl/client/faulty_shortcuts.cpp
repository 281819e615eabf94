// Three planted bugs, each a shortcut in front of the real path. The correct engine never comes here.
#include <utility>

#include "impl/client/client.h"

namespace redlin::impl {
namespace {

bool is_get(Args args) { return args.size() == 2 && is_word(args[0], "GET"); }

}  // namespace

bool Client::take_faulty_shortcut(Args args) {
  const StripedStore& store = keys_.store;
  return (store.has(Bug::pipeline_reordered) && defer_write(args)) ||
         (store.has(Bug::stale_read) && read_through_cache(args)) ||
         (store.has(Bug::reply_misrouted) && reply_through_shared_buffer(args));
}

// A plain SET always answers OK, so it is answered at once and left for later.
bool Client::defer_write(Args args) {
  if (in_multi_ || args.empty() || is_word(args[0], "MULTI") || is_word(args[0], "SELECT")) {
    end_pipeline();
    return false;
  }
  if (remembered_command_.size() == 0 && args.size() == 3 && is_word(args[0], "SET")) {
    remembered_command_ = Command(args);
    out.ok();
  } else {
    dispatch(args);
    end_pipeline();
  }
  return true;
}

void Client::end_pipeline() {
  if (!keys_.store.has(Bug::pipeline_reordered) || remembered_command_.size() == 0) return;
  const std::size_t size = out.size();
  dispatch(std::exchange(remembered_command_, {}).args());
  out.truncate(size);
}

// Only the client's own writes make it forget its last GET.
bool Client::read_through_cache(Args args) {
  if (in_multi_ || !is_get(args)) {
    const CommandSpec* spec = find_command(args);
    if (spec == nullptr || spec->has(CommandSpec::writes) || spec->family == Family::connection)
      remembered_command_ = {};
    return false;
  }
  if (remembered_command_ == Command(args)) {
    out.raw(remembered_reply_);
    return true;
  }
  const std::size_t start = out.size();
  dispatch(args);
  remembered_command_ = Command(args);
  remembered_reply_ = out.bytes().substr(start);
  return true;
}

bool Client::reply_through_shared_buffer(Args args) {
  if (in_multi_ || !is_get(args)) return false;
  const std::size_t start = out.size();
  dispatch(args);
  {
    const std::scoped_lock lock(shared.mutex);
    shared.reply_buffer = out.bytes().substr(start);
  }
  out.truncate(start);
  keys_.store.race_window();
  const std::scoped_lock lock(shared.mutex);
  out.raw(shared.reply_buffer);
  return true;
}

}  // namespace redlin::impl
