#include "lab/demo/demo.h"

#include <array>
#include <future>

#include "base/log.h"
#include "base/output.h"
#include "daemon/daemon.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "lab/demo/database.h"
#include "lab/demo/shop.sql.h"
#include "monitor/monitor.h"
#include "net/reserved_port.h"
#include "os/files.h"
#include "os/temp_directory.h"
#include "redis/store/store.h"
#include "sandbox/redis_server.h"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kShopRules = R"([[cache]]
key = "price:{id}"
on = [{ table = "product", columns = ["price"] }]
delete_again = "0s"

[[cache]]
key = "page:{sku}"
on = ["product", { table = "brand", via = "select sku from product where brand_id = :id" }]
delete_again = "0s"

[[cache]]
key = "name:{id}"
on = [{ table = "product", columns = ["name"] }]
load = "select name from product where id = :id"
write = "update product set name = :value where id = :id"
freshness = "latest"
)";

// What the shop would cache, as keys and values.
constexpr std::string_view kShopCache =
    "select concat('price:', id), concat(price) from product union all"
    " select concat('page:', sku), concat(b.name, ' ', p.name, ', ', price)"
    " from product p join brand b on b.id = brand_id";

struct Scene {
  std::string_view title;
  std::string_view sql;
  std::vector<std::string> goes;  ///< Sorted. Every other key must stay.
  bool cascades = false;
};

class Tour {
 public:
  Tour(const config::Config& config, DemoDatabase& database)
      : config_(config), database_(database), cache_(config.redis) {}

  /// Caches the whole shop, and returns the keys.
  std::vector<std::string> fill() {
    std::vector<std::string> keys;
    for (const auto& [key, value] : database_.run(std::string(kShopCache)))
      cache_.call({"SET", keys.emplace_back(key), value});
    return keys;
  }

  /// Returns whether just the expected keys went.
  bool play(const Scene& scene) {
    const std::vector<std::string> keys = fill();
    if (scene.cascades) await_parents(keys.size());
    const std::string& shown = scene.goes.back();
    print_text("\n");
    print_line("{}", scene.title);
    print_line("  redis> GET {:<14}{}", shown, quoted(cache_.call({"GET", shown}).text));
    print_line("  sql>   {};", scene.sql);
    const Instant sent = now();
    database_.run(std::string(scene.sql));
    while (is_cached(shown) && now() < sent + 10s) std::this_thread::sleep_for(50us);
    const Duration taken = now() - sent;
    print_line("  redis> GET {:<14}{}, {} after the SQL was sent", shown, is_cached(shown) ? "still there" : "(nil)",
               format_duration(taken));
    catch_up();
    std::vector<std::string> gone = keys;
    std::erase_if(gone, [this](const std::string& key) { return is_cached(key); });
    std::ranges::sort(gone);
    print_line("  Gone: {}. Still cached: {}.", join(gone, ", "), counted(keys.size() - gone.size(), "key"));
    return gone == scene.goes;
  }

  /// Returns whether each answer was right.
  bool play_gateway() {
    redis::Connection gateway({.port = config_.gateway->listen.port});
    const auto get = [&](std::string_view remark) {
      std::string value = gateway.call({"GET", "name:1"}).text;
      print_line("  redis> GET {:<14}{}, {}", "name:1", quoted(value), remark);
      return value;
    };
    print_text("\n5. Through the gateway, any Redis client reads and writes the database.\n");
    bool held = get("loaded by the gateway") == "Green tea" && is_cached("name:1");
    constexpr std::string_view kRename = "update product set name = 'Sencha' where id = 1";
    print_line("  sql>   {};", kRename);
    database_.run(std::string(kRename));
    held = get("with no wait for the log: its rule asks for `latest`") == "Sencha" && held;
    print_line("  redis> SET name:1 Matcha {}", gateway.call({"SET", "name:1", "Matcha"}).text);
    const std::string stored = database_.run("select name, id from product where id = 1").at(0).first;
    print_line("  sql>   select name from product where id = 1;  {}", quoted(stored));
    return stored == "Matcha" && held;
  }

  void catch_up() const {
    if (const auto reason = daemon::wait_for_follower(config_, 30s))
      throw Error("the demo's follower is stuck: " + *reason);
  }

 private:
  bool is_cached(const std::string& key) { return cache_.call({"EXISTS", key}).integer == 1; }

  /// Until the follower has looked up a key's parents, that key goes with any cascade.
  void await_parents(std::size_t keys) const {
    const std::unique_ptr<model::Store> store = redis::open_store(config_.redis, config_.name);
    const Micros asked = store->time();
    for (const Instant deadline = now() + 30s; now() < deadline; std::this_thread::sleep_for(10ms)) {
      const model::Watermark mark = daemon::read_watermark(*store).value_or(model::Watermark());
      if (mark.as_of >= asked && mark.index.keys == keys && mark.index.unresolved == 0) return;
    }
  }

  const config::Config& config_;
  DemoDatabase& database_;
  redis::Connection cache_;
};

bool play_all(Tour& tour, bool mysql) {
  const std::vector<std::string> everything{"page:POT-9", "page:TEA-1", "page:TEA-2", "price:1", "price:2", "price:3"};
  const std::array<Scene, 4> scenes{{
      {"1. Anyone changes a price, by plain SQL.",
       "update product set price = 4.95 where id = 1",
       {"page:TEA-1", "price:1"}},
      {"2. A column of the key changes: the old key goes, and the price is left alone.",
       "update product set sku = 'POT-9' where id = 3",
       {"page:POT-1"}},
      {"3. A joined table changes: `via` finds the pages that show it.",
       "update brand set name = 'Upland' where id = 1",
       {"page:TEA-1", "page:TEA-2"}},
      mysql ? Scene{"4. A foreign key deletes products, and the binlog has no row for them: just their keys go.",
                    "delete from brand where id = 2",
                    {"page:POT-9", "price:3"},
                    true}
            : Scene{"4. A migration rewrites every price, and logs no row at all.",
                    "alter table product alter price type numeric(10, 2) using price * 2", everything},
  }};
  bool held = true;
  for (const Scene& scene : scenes) held = tour.play(scene) && held;
  return tour.play_gateway() && held;
}

}  // namespace

void run_demo(const DemoOptions& options, const std::stop_token& stop) {
  print_line("Starting a throwaway {} and Redis. The rules are:", options.mysql ? "MariaDB or MySQL" : "PostgreSQL");
  print_text(fmt::format("\n{}", kShopRules));
  const std::unique_ptr<DemoDatabase> database = DemoDatabase::start(options.mysql, stop);
  const sandbox::RedisServer cache;
  const os::TempDirectory directory;
  const net::ReservedPort gateway_port;
  const net::ReservedPort http_port;
  const std::filesystem::path file = directory.path() / "freshet.toml";
  os::write_file(
      file, fmt::format("[source]\nurl = \"{}\"\n\n[redis]\nurl = \"{}\"\n\n[gateway]\nlisten = \"127.0.0.1:{}\"\n\n"
                        "[http]\nlisten = \"127.0.0.1:{}\"\n\n{}",
                        database->url(), cache.url(), gateway_port.number(), http_port.number(), kShopRules));
  const config::Config config = config::load_config(file);
  database->run(std::string(trim(embedded::shop_sql)));
  drivers::open_source(config, {.stop = stop})->set_up([](const std::string&) {});

  log::set_level(log::Severity::warning);
  std::packaged_task<void(std::stop_token)> task(
      [&config](const std::stop_token& done) { daemon::run_until_stopped(config, {}, {}, done); });
  const std::jthread follower(std::move(task));
  Tour tour(config, *database);
  tour.catch_up();
  if (!play_all(tour, options.mysql)) throw Error("the tour did not go as it should have. This is a bug in Freshet.");
  print_text("\nAll of it held, and nothing deleted a key by hand.\n");
  if (options.once) return;

  tour.fill();
  log::set_level(log::Severity::info);
  print_text(fmt::format("\nThe status page shows what was dropped, and why: {}\n",
                         monitor::page_url(config.http->host, config.http->port)));
  print_text("\nThe shop is cached again. Try it from another terminal; Ctrl-C here removes everything.\n\n");
  print_line("  redis-cli -p {} get price:2", cache.port());
  print_line("  {} 'update product set price = 1 where id = 2'", database->client());
  print_line("  redis-cli -p {} get price:2", cache.port());
  print_line("  redis-cli -p {} get name:2      # the gateway", gateway_port.number());
  print_line("  {} status -c {}", std::filesystem::read_symlink("/proc/self/exe").string(), file.string());
  while (sleep_unless_stopped(1h, stop)) {
  }
}

}  // namespace freshet::lab
