#include <algorithm>
#include <fstream>
#include <thread>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "config/one_rule.h"
#include "daemon/serving.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "follower/takeover/rule_drift.h"
#include "model/record.h"
#include "os/temp_directory.h"
#include "redis/store/store.h"
#include "rules/mapping/binding.h"

namespace freshet::cli {
namespace {

/// A query for the placeholders of all the rule's keys, from the first table that has them.
std::string keys_query(const rules::Rules& rules, const db::Schema& schema, db::Dialect dialect) {
  const rules::Rule& rule = rules.front();
  const std::vector<db::Dependency>& entries = dependencies(rules, schema.derivations, 0);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    std::vector<std::string> columns;
    for (std::size_t place = 0; place < rule.key.placeholders().size(); ++place) {
      const db::Binding binding = binding_of(rules, schema, {0, index}, place);
      if (binding.from == db::Binding::From::row) columns.push_back(sql_identifier(binding.column, dialect));
    }
    if (!entries[index].via && columns.size() == rule.key.placeholders().size())
      return fmt::format("select distinct {} from {}", join(columns, ", "),
                         schema.tables.at(entries[index].table).sql_name);
  }
  throw ConfigError(
      fmt::format("{}: no table of the rule {} has a column for each placeholder, so none lists its keys. Read the "
                  "ones that matter through the gateway.",
                  rule.where, quoted(rule.name)));
}

struct Listing {
  std::uint64_t keys = 0;
  std::uint64_t unnamed = 0;  ///< Rows whose key is another row's or another rule's, or can be split in two ways.
  std::string why_unnamed;    ///< For one of those.
};

/// Empty if `key` names the row with these values, and no other.
std::string why_not_named(const rules::Router& router, const rules::Route& route, const std::string& key,
                          const rules::KeyValues& values) {
  if (const rules::Match first = router.find(key); first && first.rule().name != route.rule().name) {
    return fmt::format("the key {} goes to the rule {}, which comes first.", quoted(key), quoted(first.rule().name));
  }
  if (route.is_plain()) return {};
  std::string ambiguity = route.ambiguity(key);
  if (!ambiguity.empty() || route.values(key) == values) return ambiguity;
  return fmt::format("the key {} names another row, since only the placeholder with \"...\" may hold the separator.",
                     quoted(key));
}

/// The keys go through a file, so that the database's snapshot does not last as long as the loading.
Listing list_keys(db::Source& source, const rules::Router& router, const rules::Route& route, const std::string& query,
                  std::ostream& file) {
  Listing listing;
  const auto add = [&](const db::Values& row) {
    rules::KeyValues values;
    for (const std::optional<std::string>& value : row) {
      if (!value) return;
      values.push_back(*value);
    }
    const std::string key = route.key(values);
    if (!route.matches(key)) return;
    if (std::string why = why_not_named(router, route, key, values); !why.empty()) {
      if (listing.unnamed++ == 0) listing.why_unnamed = std::move(why);
      return;
    }
    std::string line;
    model::append_record(line, {"key", key});
    file << line;
    ++listing.keys;
  };
  query.empty() ? add({}) : source.read_all(query, add);
  if (!file.flush()) throw Error("cannot write the list of keys to a temporary file. Free some space, or set TMPDIR.");
  return listing;
}

void load_keys(cache::ReadThroughCache& cache, const rules::Route& route, std::istream& file, std::uint64_t count,
               std::uint32_t rate) {
  ProgressBar bar;
  const std::size_t batch = std::clamp<std::size_t>(rate / 10, 1, cache::ReadThroughCache::kLargestBatch);
  Instant due = now();
  for (std::uint64_t done = 0; done < count;) {
    std::set<std::string> keys;
    std::size_t lines = 0;
    for (std::string line; lines < batch && std::getline(file, line); ++lines) keys.insert(model::Record(line).text(1));
    if (lines == 0) throw Error("cannot read the list of keys back from its temporary file");
    std::this_thread::sleep_until(due);
    due = now() + Duration(std::chrono::seconds(lines)) / rate;
    cache.warm(route, std::vector<std::string_view>(keys.begin(), keys.end()));
    // A reader goes on without Redis, which here would be all in vain.
    if (cache.counters(route.rule()).errors > 0)
      throw ConnectionError("Redis failed, or is out of memory, so the rest of the keys were not loaded");
    done += lines;
    bar.draw(static_cast<double>(done) / static_cast<double>(count), done);
  }
}

/// Otherwise nothing would be stored.
void require_followed(const config::Config& chosen) {
  const std::unique_ptr<model::Store> store = redis::open_store(chosen.redis, chosen.name);
  const std::optional<model::Watermark> mark = daemon::read_watermark(*store);
  const auto drift = mark ? follower::DriftProbe(chosen.rules).read(*store, *mark) : std::nullopt;
  if (!drift)
    throw Error(
        "no follower has written to this Redis, so nothing would keep the keys fresh. Start `freshet run` first.");
  if (!drift->unfollowed.empty()) throw Error(drift->unfollowed.front());
  if (!drift->uncached.empty()) throw Error(drift->uncached.front());
}

}  // namespace

ExitStatus warm_command(const config::Config& config, const std::string& name, std::uint32_t rate) {
  const config::Config chosen = config::with_one_rule(config, name);
  const rules::Rule& rule = chosen.rules.front();
  if (!rule.load)
    throw ConfigError(fmt::format("{}: the rule {} has no `load`. Add one.", rule.where, quoted(rule.name)));
  if (rule.key.has_wildcard()) {
    throw ConfigError(
        fmt::format("{}: the key of the rule {} has {{*}}, so its keys cannot be listed. Read the ones that matter "
                    "through the gateway.",
                    rule.where, quoted(rule.name)));
  }
  const db::Dialect dialect = db::dialect_of(config.source_url);
  const std::unique_ptr<db::Source> source = drivers::open_source(chosen);
  const std::shared_ptr<const db::Schema> schema = source->fitting_schema();
  const rules::Route route(chosen.rules[0], rules::basis_in(chosen.rules, 0, *schema, dialect).value());
  const rules::Router router(config.rules, *drivers::open_source(config)->schema(), dialect);
  require_followed(chosen);

  const os::TempDirectory directory;
  std::fstream file(directory.path() / "keys", std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  const Listing listing = list_keys(
      *source, router, route, rule.key.placeholders().empty() ? "" : keys_query(chosen.rules, *schema, dialect), file);
  const std::unique_ptr<cache::ReadThroughCache> cache = daemon::open_read_through_cache(chosen);
  load_keys(*cache, route, file.seekg(0), listing.keys, rate);

  const reader::ReaderCounters& counts = cache->counters(rule);
  print_line("Loaded {} of {}. {} were cached already, and {} changed meanwhile or cannot be stored.",
             counted(counts.fills, "key"), quoted(rule.name), counts.hits.load(),
             counts.misses + counts.bypasses - counts.fills);
  if (listing.unnamed == 0) return ExitStatus::fine;
  print_line("Left out {} that no key names. For instance, {}", counted(listing.unnamed, "row"), listing.why_unnamed);
  return ExitStatus::finding;
}

}  // namespace freshet::cli
