#include <array>
#include <future>

#include "app/catch_up.h"
#include "app/commands.h"
#include "app/demo/shop.sql.h"
#include "app/following.h"
#include "app/output.h"
#include "app/stop_signal.h"
#include "base/log.h"
#include "postgres/setup.h"
#include "sandbox/files.h"
#include "sandbox/postgres_server.h"
#include "sandbox/redis_server.h"
#include "sandbox/temp_directory.h"

namespace freshet::app {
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
)";

// What the shop would cache, as keys and values.
constexpr std::string_view kShopCache =
    "select 'price:' || id, price::text from product union all"
    " select 'page:' || sku, b.name || ' ' || p.name || ', ' || price from product p join brand b on b.id = brand_id"
    " order by 1";

struct Scene {
  std::string_view title;
  std::string_view sql;
  std::vector<std::string> goes;  ///< Sorted. Every other key must stay.
};

class Tour {
 public:
  Tour(const Config& config, const std::stop_token& stop)
      : config_(config), database_({.url = config.source_url, .stop = stop}), cache_(config.redis) {}

  /// Caches the whole shop, and returns the keys.
  std::vector<std::string> fill() {
    const postgres::Result rows = database_.query(std::string(kShopCache));
    std::vector<std::string> keys;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      cache_.call({"SET", keys.emplace_back(rows.text(row, 0)), rows.text(row, 1)});
    }
    return keys;
  }

  /// Returns whether just the expected keys went.
  bool play(const Scene& scene) {
    const std::vector<std::string> keys = fill();
    const std::string& shown = scene.goes.back();
    print_text("\n");
    print_line("{}", scene.title);
    print_line("  redis> GET {:<14}{}", shown, quoted(cache_.call({"GET", shown}).text));
    print_line("  sql>   {};", scene.sql);
    const Instant sent = now();
    database_.execute(std::string(scene.sql));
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

  void catch_up() const {
    if (const auto reason = wait_for_follower(config_, 30s)) throw Error("the demo's follower is stuck: " + *reason);
  }

 private:
  bool is_cached(const std::string& key) { return cache_.call({"EXISTS", key}).integer == 1; }

  const Config& config_;
  postgres::Connection database_;
  redis::Connection cache_;
};

bool play_all(Tour& tour) {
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
      {"4. A migration rewrites every price, and logs no row at all.",
       "alter table product alter price type numeric(10, 2) using price * 2",
       {"page:POT-9", "page:TEA-1", "page:TEA-2", "price:1", "price:2", "price:3"}},
  }};
  bool held = true;
  for (const Scene& scene : scenes) held = tour.play(scene) && held;
  return held;
}

Outcome run_demo(bool once, const std::stop_token& stop) {
  print_line("Starting a throwaway PostgreSQL and Redis. The rules are:");
  print_text(fmt::format("\n{}", kShopRules));
  const sandbox::PostgresServer database;
  const sandbox::RedisServer cache;
  const sandbox::TempDirectory directory;
  const std::filesystem::path file = directory.path() / "freshet.toml";
  sandbox::write_file(file, fmt::format("[source]\nurl = \"{}\"\n\n[redis]\nurl = \"{}\"\n\n{}", database.url(),
                                        cache.url(), kShopRules));
  const Config config = load_config(file);
  postgres::Connection connection({.url = config.source_url, .stop = stop});
  connection.execute(std::string(embedded::shop_sql));
  set_up(connection, config.rules, config.name, [](const std::string&) {});

  log::set_level(log::Level::warning);
  std::packaged_task<void(std::stop_token)> task(
      [&config](const std::stop_token& done) { follow_until_stopped(config, false, done); });
  const std::jthread follower(std::move(task));
  Tour tour(config, stop);
  tour.catch_up();
  if (!play_all(tour)) throw Error("the keys that went are not those that should have. This is a bug in Freshet.");
  print_text("\nAll of it held, and nothing deleted a key by hand.\n");
  if (once) return Outcome::fine;

  tour.fill();
  log::set_level(log::Level::info);
  print_text("\nThe shop is cached again. Try it from another terminal; Ctrl-C here removes everything.\n\n");
  print_line("  redis-cli -p {} get price:2", cache.port());
  print_line("  {} {} -c 'update product set price = 1 where id = 2'", database.program("psql").string(),
             database.url());
  print_line("  redis-cli -p {} get price:2", cache.port());
  print_line("  {} status -c {}", std::filesystem::read_symlink("/proc/self/exe").string(), file.string());
  while (sleep_unless_stopped(1h, stop)) {
  }
  return Outcome::fine;
}

}  // namespace

Outcome demo_command(const DemoOptions& options) {
  if (options.mysql) throw ConfigError("this version follows only PostgreSQL. Run the demo without --mysql.");
  const StopSignal signal;
  return run_demo(options.once, signal.token());
}

}  // namespace freshet::app
