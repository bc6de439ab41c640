#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <stop_token>
#include <utility>

#include "base/error.h"
#include "base/occasional_log.h"
#include "base/time.h"

namespace freshet::db {

enum class SchemaPoll {
  same,
  changed,
  blocked,  ///< By a lock, for which anyone else would have to wait too.
};

/// Looks for changes to the schema on a thread and a connection of its own. A look can take long and seldom finds
/// anything, so deletes should not wait for it. Not thread-safe.
template <class Connection, class ConnectOptions>
class SchemaPoller {
 public:
  /// It must own what it uses.
  using Look = std::function<SchemaPoll(Connection&)>;

  /// After a look it rests for `least_rest`, or, if all was the same, for `rest_factor` times as long as that took.
  SchemaPoller(ConnectOptions connect, Duration least_rest, int rest_factor)
      : connect_(std::move(connect)),
        least_rest_(least_rest),
        rest_factor_(rest_factor),
        rest_until_(now() + least_rest) {
    connect_.stop = stop_.get_token();
  }

  SchemaPoller(const SchemaPoller&) = delete;
  SchemaPoller& operator=(const SchemaPoller&) = delete;
  ~SchemaPoller() { stop_.request_stop(); }

  bool looking() const { return finding_.valid(); }
  bool ready() const { return !looking() && now() >= rest_until_; }

  /// Only when ready().
  void begin(Look look) {
    finding_ = std::async(std::launch::async, [this, look = std::move(look)] { return carry_out(look); });
  }

  /// Whether a look has ended since the last call, and has found a change or failed. It never waits.
  bool take_news() {
    if (!looking() || finding_.wait_for(Duration::zero()) != std::future_status::ready) return false;
    const Finding finding = finding_.get();
    rest_until_ = finding.rest_until;
    return finding.news;
  }

 private:
  struct Finding {
    bool news = false;
    Instant rest_until;
  };

  Finding carry_out(const Look& look) {
    // Connecting cannot always be interrupted, and the destructor waits for it.
    constexpr Duration kConnectWithin = std::chrono::seconds(2);
    constexpr Duration kLookWithin = std::chrono::seconds(30);
    try {
      connect_.deadline = now() + kConnectWithin;
      if (!connection_) connection_.emplace(connect_);
      const Instant began = now();
      connection_->set_deadline(began + kLookWithin);
      const SchemaPoll poll = look(*connection_);
      const Duration earned = poll == SchemaPoll::same ? rest_factor_ * (now() - began) : Duration::zero();
      return {poll == SchemaPoll::changed, now() + std::max(least_rest_, earned)};
    } catch (const Error& error) {
      if (!stop_.stop_requested()) report_(error);
      connection_.reset();
      return {true, now() + least_rest_};
    }
  }

  std::stop_source stop_;
  ConnectOptions connect_;
  Duration least_rest_;
  int rest_factor_;
  Instant rest_until_;
  std::function<void(const std::exception&)> report_ =
      log_now_and_then("deletes wait while the schema is read, since that failed on a spare connection");
  std::optional<Connection> connection_;
  std::future<Finding> finding_;  ///< Last, since its destructor waits for the thread.
};

}  // namespace freshet::db
