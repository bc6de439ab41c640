#include "redis/tracking/near_feeds.h"

#include <fmt/format.h>

#include <ctime>

#include "reader/near/near_feed.h"
#include "redis/client/topology.h"
#include "redis/tracking/near_link.h"

namespace freshet::redis {
namespace {

constexpr Duration kRestAfterLostLink = Millis(200);
// Redis logs each refusal.
constexpr Duration kRestAfterRefusal = std::chrono::seconds(10);

}  // namespace

Instant NearFeeds::BootClock::now() const {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Instant(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

NearFeeds::NearFeeds(Options options)
    : options_(std::move(options)),
      cache_(options_.near, clock_, [this](std::string_view key) { return inbox_for(key); }) {}

std::shared_ptr<reader::NearInbox> NearFeeds::inbox_for(std::string_view key) {
  const std::shared_ptr<const Layout> layout = known_layout(options_.endpoint);
  if (!layout) return nullptr;
  const Host host = layout->node_for(key).host;

  std::unique_lock lock(mutex_);
  const Instant time = now();
  if (const auto found = feeds_.find(host); found != feeds_.end() && time < found->second.over_at.load())
    return found->second.over_at.load() == Instant::max() ? found->second.inbox : nullptr;
  std::erase_if(feeds_, [time](const auto& entry) { return time >= entry.second.over_at.load(); });
  try {
    Feed& feed = feeds_[host];
    feed.inbox->ring = [bell = feed.bell] { bell->ring(); };
    feed.thread = std::jthread([this, &feed, host](const std::stop_token& stop) { run(feed, host, stop); });
    return feed.inbox;
  } catch (const std::runtime_error& error) {
    feeds_.erase(host);
    lock.unlock();
    options_.on_error(Error(fmt::format("the near cache cannot start a thread: {}", error.what())));
    return nullptr;
  }
}

void NearFeeds::run(Feed& feed, const Host& host, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [&feed] { feed.bell->ring(); });
  Duration rest{};
  try {
    NearLink link(options_.endpoint, host, options_.name, options_.timeout);
    reader::NearFeed copies(cache_, feed.inbox, link);
    for (;; copies.hear()) {
      feed.bell->silence();
      if (stop.stop_requested() || copies.is_unused()) break;
      const Duration left = copies.due() - clock_.now();
      left > Duration() ? link.await(now() + left, feed.bell->descriptor()) : copies.fetch();
    }
  } catch (const CommandError& error) {
    rest = is_unavailable(error) ? kRestAfterLostLink : kRestAfterRefusal;
    options_.on_error(Error(fmt::format(
        "the near cache is off for now. It needs HELLO, CLIENT TRACKING, CLIENT CACHING, EXISTS and PTTL, and {}",
        error.what())));
  } catch (const reader::NoNotices& error) {
    rest = kRestAfterRefusal;
    options_.on_error(Error(fmt::format("the near cache is off for now: {}", error.what())));
  } catch (const std::exception& error) {
    rest = kRestAfterLostLink;
    if (options_.endpoint.topology) options_.endpoint.topology->doubt();
    options_.on_error(Error(fmt::format("the near cache has given up a shard's copies: {}", error.what())));
  }
  cache_.release_if_unused();
  feed.over_at = now() + rest;
}

}  // namespace freshet::redis
