#include "gateway/reads/outage_loads.h"

#include <utility>

namespace freshet::gateway {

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
  for (auto& [route, key, level, then] : wanted) {
    const auto [entry, is_new] = flights_.try_emplace({route.get(), key});
    Flight& flight = entry->second;
    const bool shares = is_new || level.kind == eventual || (level.kind == within && now() - flight.began < level.age);
    (shares ? flight.sharing : flight.next).push_back(std::move(then));
    if (is_new) unloaded[route].push_back(std::move(key));
  }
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
    workers_.run(nullptr, work, [this, batch](std::string_view error) { end(*batch, error); });
  }
}

void OutageLoads::end(const Batch& batch, std::string_view error) {
  std::vector<std::vector<OnLoaded>> answered;
  answered.reserve(batch.keys.size());
  std::vector<std::string> again;
  for (const std::string& key : batch.keys) {
    const auto entry = flights_.find({batch.route.get(), key});
    answered.push_back(std::move(entry->second.sharing));
    if (entry->second.next.empty()) {
      flights_.erase(entry);
    } else {
      entry->second = {.sharing = std::move(entry->second.next)};
      again.push_back(key);
    }
  }
  begin(batch.route, again);
  const model::Value none;
  for (std::size_t index = 0; index < answered.size(); ++index) {
    for (const OnLoaded& then : answered[index]) then(error, error.empty() ? batch.values[index] : none);
  }
}

}  // namespace freshet::gateway
