#include "gateway/reads/outage_loads.h"

#include <utility>

namespace freshet::gateway {
namespace {

/// Each loop has its own copy of a route.
std::string flight_name(const rules::Route& route, std::string_view key) {
  return (route.rule().definition + ' ' + route.basis().meaning + ' ').append(key);
}

}  // namespace

struct OutageLoads::Batch {
  explicit Batch(MemoryBudget& budget) : charge(&budget) {}

  std::shared_ptr<const rules::Route> route;
  std::vector<std::string> keys;
  Instant asked = now();
  std::vector<model::Value> values;
  MemoryCharge charge;
};

void OutageLoads::load(std::vector<Wanted> wanted) {
  using enum model::Level::Kind;
  std::map<std::shared_ptr<const rules::Route>, std::vector<std::string>> unloaded;
  std::unique_lock lock(flights_.mutex_);
  for (auto& [route, key, level, then] : wanted) {
    const auto [entry, is_new] = flights_.by_name_.try_emplace(flight_name(*route, key));
    Flights::Flight& flight = entry->second;
    const bool shares = is_new || level.kind == eventual || (level.kind == within && now() - flight.began < level.age);
    (shares ? flight.sharing : flight.next).push_back({&loop_, std::move(then)});
    if (is_new) unloaded[route].push_back(std::move(key));
  }
  lock.unlock();
  for (const auto& [route, keys] : unloaded) begin(route, keys);
}

void OutageLoads::begin(const std::shared_ptr<const rules::Route>& route, std::span<const std::string> keys) {
  while (!keys.empty()) {
    const std::span<const std::string> some = keys.first(std::min(keys.size(), cache::ReadThroughCache::kLargestBatch));
    keys = keys.subspan(some.size());
    const auto batch = std::make_shared<Batch>(services_.memory);
    batch->route = route;
    batch->keys.assign(some.begin(), some.end());
    const auto work = [&cache = services_.cache, batch](Instant) {
      const std::vector<std::string_view> views(batch->keys.begin(), batch->keys.end());
      batch->values = cache.load_uncached(*batch->route, views, batch->asked, batch->charge);
    };
    workers_.run(nullptr, work, [this, batch](std::string_view error) { end(batch, error); });
  }
}

void OutageLoads::end(const std::shared_ptr<const Batch>& batch, std::string_view error) {
  std::vector<std::string> again;
  std::unique_lock lock(flights_.mutex_);
  for (std::size_t index = 0; index < batch->keys.size(); ++index) {
    const auto entry = flights_.by_name_.find(flight_name(*batch->route, batch->keys[index]));
    for (Flights::Waiter& waiter : entry->second.sharing) {
      waiter.loop->post([then = std::exchange(waiter.then, nullptr), batch, index, error = std::string(error)] {
        error.empty() ? then(error, batch->values[index]) : then(error, std::nullopt);
      });
    }
    if (entry->second.next.empty()) {
      flights_.by_name_.erase(entry);
    } else {
      entry->second = {.sharing = std::move(entry->second.next)};
      again.push_back(batch->keys[index]);
    }
  }
  lock.unlock();
  begin(batch->route, again);
}

}  // namespace freshet::gateway
