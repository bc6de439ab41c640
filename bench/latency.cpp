// Both sides are timed alike: from just before the UPDATE is sent until the writer, its own calls done, has read
// Redis's notice that the key was deleted.

#include <fmt/core.h>

#include <array>
#include <functional>
#include <random>
#include <thread>

#include "base/text.h"
#include "bench/benchmarks.h"
#include "bench/rig.h"

namespace freshet::bench {
namespace {

/// Hears of each key that Redis deletes. It sleeps meanwhile, where polling would take a core from what is measured.
class DeletionFeed {
 public:
  explicit DeletionFeed(redis::Connection& cache)
      : socket_(net::Socket::connect(cache.endpoint().host, cache.endpoint().port, now() + kTimeout)) {
    cache.call({"CONFIG", "SET", "notify-keyspace-events", "Eg"});
    socket_.send(redis::Pipeline().add({"SUBSCRIBE", "__keyevent@0__:del"}).bytes(), now() + kTimeout);
    receive();
  }

  /// Waits for the next deletion, which must be of `key`.
  void expect(const std::string& key) {
    const std::string deleted = receive().elements.at(2).text;
    if (deleted != key) throw Error(fmt::format("{} was deleted in place of {}", quoted(deleted), quoted(key)));
  }

 private:
  static constexpr Duration kTimeout = std::chrono::seconds(30);

  redis::Reply receive() {
    for (const Instant deadline = now() + kTimeout;; unread_ = socket_.receive(buffer_, deadline)) {
      if (std::optional<redis::Reply> reply = parser_.parse(unread_)) return std::move(*reply);
    }
  }

  net::Socket socket_;
  redis::RespParser parser_;
  std::array<char, 4096> buffer_{};
  std::string_view unread_;
};

/// Updates each row once, so that no second delete can pass for a first. Returns the milliseconds that each took.
std::vector<double> time_updates(Rig& rig, std::int64_t rows,
                                 const std::function<void(const std::string& key)>& after_commit) {
  DeletionFeed feed(rig.cache());
  // Uneven pauses keep the updates from falling into step with the follower's timers.
  std::minstd_rand random(std::random_device{}());
  std::uniform_int_distribution<Micros::rep> pause(0, 10'000);
  std::vector<double> milliseconds;
  for (std::int64_t id = 1; id <= rows; ++id) {
    std::this_thread::sleep_for(Micros(pause(random)));
    const std::string key = Rig::key(id);
    const Instant sent = now();
    rig.update(id);
    after_commit(key);
    feed.expect(key);
    milliseconds.push_back(1000 * in_seconds(now() - sent));
  }
  rig.require_keys_gone();
  return milliseconds;
}

std::vector<double> time_with_follower(std::int64_t rows) {
  Rig rig({.rows = rows});
  rig.start_follower();
  rig.settle();
  std::vector<double> milliseconds = time_updates(rig, rows, [](const std::string&) {});
  rig.require_exact_deletes();
  return milliseconds;
}

std::vector<double> time_with_own_delete(std::int64_t rows) {
  Rig rig({.rows = rows});
  return time_updates(rig, rows, [&rig](const std::string& key) { rig.cache().call({"DEL", key}); });
}

}  // namespace

Figures latency(const Options& options) {
  const std::int64_t updates = options.scaled(3000);
  const std::vector<double> followed = time_with_follower(updates);
  const std::vector<double> by_writer = time_with_own_delete(updates);
  Figures figures;
  for (const int percentile : {50, 99}) {
    const double value = quantile(followed, percentile / 100.0);
    const double peer = quantile(by_writer, percentile / 100.0);
    figures.push_back({.name = fmt::format("latency of {} updates: p{}", updates, percentile),
                       .value = fmt::format("{:.2f} ms", value),
                       .peer = fmt::format("the writer's own DEL {:.2f} ms", peer),
                       .ratio = fmt::format("{:.2f}", value / peer)});
  }
  return figures;
}

}  // namespace freshet::bench
