#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "net/bell.h"
#include "reader/near/near_cache.h"
#include "redis/client/endpoint.h"

namespace freshet::redis {

/// A NearCache with what feeds it: a thread and a connection for each primary that has hot keys. Thread-safe.
class NearFeeds {
 public:
  struct Options {
    Endpoint endpoint;
    std::string name;  ///< The follower's.
    Duration timeout{};
    reader::NearOptions near;
    std::function<void(const std::exception&)> on_error;  ///< It must not throw.
  };

  /// Connects to nothing yet.
  explicit NearFeeds(Options options);

  reader::NearCache& cache() { return cache_; }

 private:
  /// Unlike the steady clock, it counts the time for which the machine is suspended.
  class BootClock final : public Clock {
   public:
    Instant now() const override;
    void sleep(Duration duration) const override { std::this_thread::sleep_for(duration); }
  };

  struct Feed {
    std::shared_ptr<net::Bell> bell = std::make_shared<net::Bell>();
    std::shared_ptr<reader::NearInbox> inbox = std::make_shared<reader::NearInbox>();
    std::atomic<Instant> over_at{Instant::max()};  ///< Its thread is ending, and another may begin from then on.
    std::jthread thread;
  };

  std::shared_ptr<reader::NearInbox> inbox_for(std::string_view key);
  void run(Feed& feed, const Host& host, const std::stop_token& stop);

  const Options options_;
  BootClock clock_;
  reader::NearCache cache_;
  std::mutex mutex_;
  std::map<Host, Feed> feeds_;
};

}  // namespace freshet::redis
