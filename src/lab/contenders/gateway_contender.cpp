#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "base/text.h"
#include "daemon/serving.h"
#include "drivers/drivers.h"
#include "gateway/server.h"
#include "lab/contenders/contenders.h"
#include "lab/site/intercepted_sql.h"
#include "net/reserved_port.h"
#include "redis/tracking/near_feeds.h"
#include "write_behind/setup.h"

namespace freshet::lab {
namespace {

/// The gateway's clients log in as they would to Redis.
redis::Endpoint gateway_endpoint(const redis::Endpoint& redis, std::uint16_t port) {
  return {.port = port, .user = redis.user, .password = redis.password, .database = redis.database};
}

/// GET and SET through a gateway that has no follower beside it.
class GatewayContender final : public Contender {
 public:
  GatewayContender(Site& site, config::Config config)
      : site_(site),
        config_(std::move(config)),
        behind_(config_.rules.front().behind),
        keys_(config_.name),
        backlog_(config_.redis, config_.name),
        flush_table_(config_.name, site.table().dialect()),
        client_(gateway_endpoint(config_.redis, port_.number()), 4 * kLabPatience),
        drop_table_(site.undo("drop the table " + flush_table_.name(), [this] { drop_flush_table(); })),
        forget_(
            site.undo("remove the Redis keys that match freshet:" + site.name() + ":*", [this] { forget_backlog(); })) {
    config_.gateway = config::GatewayOptions{.listen = {.port = port_.number()},
                                             .max_connections = 256,
                                             .allow_volatile_backlog = true,  // One of the races shows what that loses.
                                             .sql_connections = site.options().connections,
                                             .timeout = 4 * kLabPatience};
    prepare_or_skip(site, [this] { prepare(); });
    for (const Version version : site.table().versions()) rows_.emplace_back().version = version;
    serve();
  }

  Version read(RowId row) override {
    return version_in(client_.run(redis::Pipeline().add({"GET", site_.key(row)})).front().text);
  }

  std::optional<Version> peek(RowId row) override {
    const std::optional<Version> pending = behind_ ? site_.pending(row) : std::nullopt;
    return pending ? pending : site_.cached(row);
  }

  Version write(RowId row) override { return behind_ ? write_behind(row) : write_through(row); }

  /// A flusher rests while another has the turn.
  void hold_helper(bool held) override {
    if (behind_ && held) site_.call({"SET", keys_.turn, "lab", "EX", "3600"});
    if (behind_ && !held) site_.call({"UNLINK", keys_.turn});
  }

  void await_helper() override {
    if (behind_) site_.await("the flusher", [this] { return backlog_.state().entries == 0; });
  }

 private:
  struct Counter {
    std::mutex mutex;
    Version version = 0;
    std::map<std::string, Version> by_ticket;
  };

  void set(RowId row, const std::string& value) { client_.run(redis::Pipeline().add({"SET", site_.key(row), value})); }

  /// Readers see the value before the database does, so versions rise only if a row's writers take turns.
  Version write_behind(RowId row) {
    Counter& counter = rows_.at(row);
    const std::lock_guard turn(counter.mutex);
    set(row, std::to_string(++counter.version));
    return counter.version;
  }

  /// The database chooses the version, which the reply to a SET does not tell. So the value is a ticket to claim it by.
  Version write_through(RowId row) {
    const std::string ticket = std::to_string(++tickets_);
    set(row, ticket);
    Counter& counter = rows_.at(row);
    const std::lock_guard lock(counter.mutex);
    const Version version = counter.by_ticket.at(ticket);
    counter.by_ticket.erase(ticket);
    return version;
  }

  /// Its arguments are the row and the ticket.
  void note_version(const db::Write& write) {
    Counter& counter = rows_.at(parse_integer<RowId>(write.arguments.at(0).text.value()).value());
    const std::lock_guard lock(counter.mutex);
    counter.by_ticket[write.arguments.at(1).text.value()] = ++counter.version;
  }

  void prepare() {
    write_behind::set_up_flush_table(config_, [](const std::string& /*done*/) {});
    const std::unique_ptr<db::Source> source = drivers::open_source(config_, {.stop = site_.options().stop});
    source->barrier();
    redis::Connection cache(config_.redis, kLabPatience);
    const std::vector<std::string> problems = daemon::diagnose_serving(config_, *source, cache).problems;
    if (!problems.empty()) throw Error(join(problems, " "));
  }

  /// As Serving does, but with the probe between the gateway and the database.
  void serve() {
    const config::GatewayOptions& options = *config_.gateway;
    const db::LoadServerOptions loads{config_.source_url, config_.replicas, options.sql_connections, options.timeout,
                                      kLabPatience};
    cache_.emplace(cache::ReadThroughOptions{config_.redis, config_.name, options.sql_connections, options.timeout},
                   std::make_unique<InterceptedLoads>(drivers::open_load_servers(loads), site_.interceptor()));
    routes_.emplace(daemon::route_sources(std::make_shared<const config::Config>(config_), *cache_),
                    cache::RouterCache::Asks::now);
    const cache::OpenWriteSession open = [this](Instant deadline, bool yields) {
      InterceptedWrites::Locked locked;
      if (!behind_) locked = [this](const db::Write& write) { note_version(write); };
      return std::make_unique<InterceptedWrites>(drivers::open_write_session(config_, deadline, yields),
                                                 site_.interceptor(), locked);
    };
    if (behind_) flush_worker_.emplace(backlog_, flush_table_, *routes_, *cache_, open);
    server_.emplace(gateway::Services{options, config_.redis, config_.name, !config_.replicas.empty(), *routes_,
                                      *cache_, near_.cache(), stats_, memory_, open,
                                      flush_worker_ ? &*flush_worker_ : nullptr});
  }

  void drop_flush_table() {
    if (behind_) site_.table().run("drop table if exists " + flush_table_.name());
  }

  void forget_backlog() {
    if (behind_) site_.call({"UNLINK", keys_.state, keys_.stream, keys_.overlay, keys_.dead, keys_.latest, keys_.turn});
  }

  Site& site_;
  config::Config config_;
  bool behind_;
  redis::BacklogKeys keys_;
  redis::Backlog backlog_;
  write_behind::FlushTable flush_table_;
  net::ReservedPort port_;
  redis::Client client_;
  Undo drop_table_;
  Undo forget_;
  std::deque<Counter> rows_;
  std::atomic<std::uint64_t> tickets_ = 0;
  MemoryBudget memory_{config::GatewayOptions().max_memory};
  redis::NearFeeds near_{{.near = {reader::NearCache::kLeastMemory}}};  ///< The lab's rule has no `near`.
  std::optional<cache::ReadThroughCache> cache_;
  std::optional<cache::RouterCache> routes_;
  cache::RuleStats stats_;
  std::optional<write_behind::FlushWorker> flush_worker_;
  std::optional<gateway::Server> server_;
};

}  // namespace

std::unique_ptr<Contender> make_gateway_contender(Site& site, config::Config config) {
  return std::make_unique<GatewayContender>(site, std::move(config));
}

}  // namespace freshet::lab
