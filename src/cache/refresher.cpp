#include "cache/refresher.h"

#include <utility>

#include "base/occasional_log.h"

namespace freshet::cache {

Refresher::Refresher(const RouterCache& routes, ReadThroughCache& cache)
    : routes_(routes),
      cache_(cache),
      report_(log_now_and_then("some keys are dropped but not refreshed")),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void Refresher::add(const std::string& rule, std::span<const std::string> keys) {
  constexpr std::size_t kMostBytes = std::size_t{16} << 20U;
  constexpr std::size_t kKeyOverhead = 80;
  const std::lock_guard lock(mutex_);
  for (const std::string& key : keys) {
    if (bytes_ > kMostBytes) return report_(Overloaded("they change faster than they can be loaded"));
    if (queued_[rule].insert(key).second) bytes_ += key.size() + kKeyOverhead;
    added_.notify_one();
  }
}

void Refresher::serve(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!added_.wait(lock, stop, [this] { return !queued_.empty(); })) return;
    std::map<std::string, std::set<std::string>> taken = std::exchange(queued_, {});
    bytes_ = 0;
    lock.unlock();
    for (auto& [rule, keys] : taken) {
      while (!keys.empty() && !stop.stop_requested()) {
        std::set<std::string> batch;
        while (!keys.empty() && batch.size() < ReadThroughCache::kLargestBatch)
          batch.insert(keys.extract(keys.begin()));
        refresh(rule, batch);
      }
    }
  }
}

void Refresher::refresh(const std::string& rule, const std::set<std::string>& keys) {
  const std::shared_ptr<const rules::Router> router = routes_.router();
  std::shared_ptr<const rules::Route> route;
  std::vector<std::string_view> own;
  for (const std::string& key : keys) {
    const rules::Match match = router->find(key);
    if (!match || match.rule().name != rule || !match.rule().refresh || match.key != key) continue;
    route = match.route;
    if (match.refusal.empty()) {
      own.emplace_back(key);
    } else {
      report_(Error(match.refusal));
    }
  }
  try {
    if (!own.empty()) cache_.warm(*route, own);
  } catch (const Error& error) {
    report_(error);
  }
}

}  // namespace freshet::cache
