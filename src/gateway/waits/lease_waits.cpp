#include "gateway/waits/lease_waits.h"

#include <algorithm>

#include "gateway/commands/replies.h"

namespace freshet::gateway {

void LeaseWaits::hold(Call call, std::string key, std::string lease, Millis patience) {
  const auto held = std::make_shared<Held>(std::move(call));
  loop_.after(std::min(patience, kLongest), [weak = std::weak_ptr(held)] {
    if (const std::shared_ptr<Held> late = weak.lock()) release(*late, false);
  });
  const auto [entry, is_first] = held_.try_emplace({std::move(key), std::move(lease)});
  entry->second.push_back(held);
  if (is_first) watch(entry->first);
}

void LeaseWaits::release(Held& held, bool may_have_ended) {
  if (const Held call = std::exchange(held, std::nullopt)) call->answer(integer_reply(may_have_ended ? 1 : 0));
}

void LeaseWaits::watch(const Lease& lease) {
  if (!workers_.has_room(nullptr)) return end_after_pause(lease);
  const auto has_listened = std::make_shared<bool>(false);
  workers_.run(
      nullptr,
      [&waker = waker_, lease, has_listened](Instant) {
        *has_listened = waker.await({.key = lease.first, .lease = lease.second}, kLongest);
      },
      [this, lease, has_listened](std::string_view) { *has_listened ? end(lease, true) : end_after_pause(lease); });
}

void LeaseWaits::end(const Lease& lease, bool may_have_ended) {
  // An answer lets its client's next request begin, which may be another wait.
  const auto ended = held_.extract(lease);
  for (const std::shared_ptr<Held>& held : ended.mapped()) release(*held, may_have_ended);
}

// The clients ask again as soon as they are answered, and so would spin.
void LeaseWaits::end_after_pause(const Lease& lease) {
  loop_.after(kPauseOfWaiters, [this, lease] { end(lease, false); });
}

}  // namespace freshet::gateway
