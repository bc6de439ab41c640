#include "lab/contenders/library_contenders.h"

#include <freshet/strategies.h>

#include <atomic>

#include "base/log.h"

namespace freshet::lab {
namespace {

/// An application's own queries.
class Queries {
 public:
  /// A `Cache` can tell the loader whether a replica is fit. For the others, the replica is simply asked.
  Queries(Site& site, const Conditions& conditions, bool through_cache)
      : site_(site),
        width_(conditions.width),
        query_(site.table().load_query(width_)),
        database_(site.database(through_cache ? conditions.replica_url : "")) {
    if (!through_cache && !conditions.replica_url.empty())
      replica_.emplace(conditions.replica_url, site.name(), 1, true);
  }

  Loader loader(RowId row) {
    return [this, row](const Miss& miss) -> Value {
      std::string value = replica_ ? value_of(replica_->version(row), width_)
                                   : database_.loader(query_, {{"id", std::to_string(row)}})(miss).value_or("");
      site_.interceptor().loaded(version_in(value));
      return value;
    };
  }

  Version update(RowId row) {
    site_.interceptor().around_commit();
    const Version version = site_.table().raise(row);
    site_.interceptor().count_queries();
    site_.interceptor().around_commit();
    return version;
  }

  Position position() {
    site_.interceptor().count_queries();
    return database_.position();
  }

 private:
  Site& site_;
  std::size_t width_;
  std::string query_;
  sql::Database database_;
  std::optional<LabTable> replica_;
};

class ClassicContender final : public Contender {
 public:
  ClassicContender(Site& site, strategies::Strategy strategy, const Conditions& conditions)
      : site_(site),
        conditions_(conditions),
        queues_(strategy == strategies::Strategy::double_delete_queued),
        queries_(site, conditions, false),
        cache_({.redis_url = site.options().redis_url,
                .strategy = strategy,
                .ttl = conditions.ttl,
                .delay = queues_ && conditions.stepped ? std::chrono::hours(1) : conditions.delay,
                .name = site.name(),
                .redis_timeout = kLabPatience}) {}

  Version read(RowId row) override { return version_in(cache_.get(site_.key(row), queries_.loader(row)).value_or("")); }
  std::optional<Version> peek(RowId row) override { return site_.cached(row); }

  Version write(RowId row) override {
    Version version = 0;
    cache_.write(site_.key(row), [&] { return value_of(version = queries_.update(row), conditions_.width); });
    return version;
  }

  void await_helper() override {
    if (!queues_) return;
    const std::string queue = site_.queue_key();
    // In a race the delay is over when the race says so.
    if (conditions_.stepped) {
      const redis::Reply entries = site_.call({"ZRANGE", queue, "0", "-1"});
      for (const redis::Reply& entry : entries.elements) site_.call({"ZADD", queue, "XX", "0", entry.text});
    }
    site_.await("the delay queue", [&] { return site_.call({"ZCARD", queue}).integer == 0; });
  }

 private:
  Site& site_;
  Conditions conditions_;
  bool queues_;
  Queries queries_;
  strategies::ClassicCache cache_;
};

class LeasingContender final : public Contender {
 public:
  LeasingContender(Site& site, Mechanism mechanism, const Conditions& conditions)
      : site_(site),
        mechanism_(mechanism),
        queries_(site, conditions, true),
        cache_(cache_options(conditions)),
        read_options_{.freshness = is_latest() ? Freshness::latest() : Freshness::eventual(), .ttl = conditions.ttl} {}

  Version read(RowId row) override { return get(row, queries_.loader(row)); }

  std::optional<Version> peek(RowId row) override {
    if (!is_latest()) return site_.cached(row);
    struct Missed : std::exception {};
    try {
      return get(row, [](const Miss& /*miss*/) -> Value { throw Missed(); });
    } catch (const Missed&) {
      return std::nullopt;
    }
  }

  Version write(RowId row) override {
    if (mechanism_ != Mechanism::lease) return queries_.update(row);
    Version version = 0;
    if (!cache_.write({site_.key(row)}, [&] { version = queries_.update(row); })) {
      throw ConnectionError("Redis failed during a write. Run with -v to see how.");
    }
    return version;
  }

 private:
  bool is_latest() const { return mechanism_ == Mechanism::follower_latest; }

  Options cache_options(const Conditions& conditions) {
    Options options{.redis_url = site_.options().redis_url,
                    .name = site_.name(),
                    .max_loads = site_.options().connections,
                    .timeout = 4 * kLabPatience,
                    .redis_timeout = kLabPatience};
    options.on_error = [this](const std::exception& error) {
      log::debug("the cache is working around a failure: {}", error.what());
      if (dynamic_cast<const ConnectionError*>(&error) != nullptr) cut_off_ = true;
    };
    const bool writes_beside_replica = mechanism_ == Mechanism::lease && !conditions.replica_url.empty();
    if (is_latest() || writes_beside_replica) options.position = [this] { return queries_.position(); };
    if (conditions.stepped) options.fill_window = conditions.ttl;
    return options;
  }

  Version get(RowId row, const Loader& loader) const {
    const Value value = cache_.get(site_.key(row), loader, read_options_);
    // The library would go on without Redis, and the lab would then measure the database alone.
    if (cut_off_) throw ConnectionError("a server went away during a read. Run with -v to see which.");
    return version_in(value.value_or(""));
  }

  Site& site_;
  Mechanism mechanism_;
  std::atomic<bool> cut_off_ = false;
  Queries queries_;
  Cache cache_;
  ReadOptions read_options_;
};

}  // namespace

std::unique_ptr<Contender> make_library_contender(Site& site, const StrategyInfo& strategy,
                                                  const Conditions& conditions) {
  const Mechanism mechanism = strategy.mechanism;
  if (mechanism == Mechanism::lease || mechanism == Mechanism::follower || mechanism == Mechanism::follower_latest) {
    return std::make_unique<LeasingContender>(site, mechanism, conditions);
  }
  return std::make_unique<ClassicContender>(site, strategy.classic, conditions);
}

}  // namespace freshet::lab
