#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "daemon/serving.h"
#include "derive/random_sql.h"
#include "drivers/drivers.h"
#include "rules/mapping/outline.h"
#include "support/environment.h"
#include "support/gateway/memo_client.h"
#include "support/labels.h"
#include "support/workloads/drop_feed.h"
#include "support/workloads/verdicts.h"

namespace freshet::support {
namespace {

struct Precision {
  std::size_t queries = 0;
  std::size_t cached = 0;  ///< Keys, counted each time that the follower has caught up.
  std::size_t dropped = 0;
  std::size_t changed = 0;

  /// How many times as many keys there were as were dropped. It is 1 if everything is.
  double gain() const { return static_cast<double>(cached) / static_cast<double>(dropped); }

  void print(std::string_view kind) const {
    fmt::print(
        "{} {} queries: of {} cached keys, {} changed and {} were dropped. Precision {:.3f}, {:.1f} times that of "
        "dropping all.\n",
        queries, kind, cached, changed, dropped, static_cast<double>(changed) / static_cast<double>(dropped), gain());
  }
};

/// The keys of one rule, cached as the gateway would cache them.
class ModelCache {
 public:
  ModelCache(std::shared_ptr<const rules::Route> route, bool merges_text)
      : route_(std::move(route)), merges_text_(merges_text) {
    std::vector<rules::KeyValues> all{{}};
    for (const std::string& name : route_->rule().key.placeholders()) {
      for (const rules::KeyValues& shorter : std::exchange(all, {})) {
        for (const std::string& value : name == "t" ? RandomSql::kTexts : RandomSql::kNumbers)
          all.emplace_back(shorter).push_back(value);
      }
    }
    for (const rules::KeyValues& values : all) {
      if (route_->matches(route_->key(values))) keys_.push_back(route_->key(values));
    }
  }

  /// Loads every key: it fills those that are missing, and notes which of the others are stale.
  void look(db::LoadServers& servers, cache::ReadThroughCache& cache) {
    db::LoadQuery query = route_->query(route_->rule().load.value(), now() + kPatience);
    for (const std::string& key : keys_) query.runs.push_back(route_->arguments(query.sql, key));
    const db::Loaded loaded = servers.load(query);
    const std::vector<bool> storable =
        cache.spelled_as_stored(*route_, std::vector<std::string_view>(keys_.begin(), keys_.end()), query.deadline);
    truth_.clear();
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      const std::string value = spell(loaded.runs[index]);
      if (storable[index]) truth_[keys_[index]] = value;
      const auto known = cached_.find(keys_[index]);
      if (known != cached_.end() && known->second != value) stale_[keys_[index]] = known->second + " became " + value;
    }
    cached_.insert(truth_.begin(), truth_.end());
  }

  /// Returns what is still stale.
  std::map<std::string, std::string> drop(const DroppedKeys& dropped, Precision& precision) {
    precision.cached += cached_.size();
    precision.changed += stale_.size();
    for (const std::string& key : dropped.among(keys_)) {
      precision.dropped += cached_.erase(key);
      stale_.erase(key);
    }
    cached_.insert(truth_.begin(), truth_.end());
    return std::exchange(stale_, {});
  }

 private:
  std::string spell(const db::LoadedRows& rows) const {
    Keys lines;
    for (const db::Values& row : rows) {
      const std::string text = row[2].value_or("NULL");
      lines.push_back(fmt::format("({} {} '{}')", row[0].value_or("NULL"), row[1].value_or("NULL"),
                                  merges_text_ ? lower_case(trim(text)) : text));
    }
    std::ranges::sort(lines);
    return "[" + join(lines, " ") + "]";
  }

  std::shared_ptr<const rules::Route> route_;
  bool merges_text_;
  Keys keys_;
  std::map<std::string, std::string> truth_;  ///< Of the keys that can be stored.
  std::map<std::string, std::string> cached_;
  std::map<std::string, std::string> stale_;
};

class DerivedRules : public BrandTest {
 protected:
  static constexpr std::size_t kQueries = 50;
  static constexpr std::size_t kCommits = 30;

  /// Those that the server takes.
  std::vector<RandomSql::Query> make_queries(RandomSql& random) {
    const auto servers = drivers::open_load_servers({.url = site.servers().source_url, .timeout = Millis(60'000)});
    std::vector<RandomSql::Query> queries;
    while (queries.size() < kQueries) {
      RandomSql::Query query = random.query();
      const db::SqlTemplate sql(query.sql, db::dialect_of(site.servers().source_url));
      try {
        servers->load({.sql = sql, .runs = {Keys(sql.parameters().size(), "1")}, .deadline = now() + kPatience});
        queries.push_back(std::move(query));
      } catch (const ConnectionError&) {
        throw;
      } catch (const Error&) {
        continue;
      }
    }
    // Too seldom random: a key that outlives the row which spelled it.
    queries.push_back({"select a.id, b.id, b.s from t0 a join t1 b on b.a = a.id where a.c = :k and b.u = :t"});
    return queries;
  }

  void make_schema(RandomSql& random) {
    // The server may refuse a view.
    for (int tries = 1;; ++tries) {
      try {
        for (const std::string& statement : random.schema()) site.sql(statement);
        site.sql("select count(*) from v0; select count(*) from v1");
        return;
      } catch (const Error&) {
        if (tries == 20) throw;
      }
    }
  }

  std::string rules_for(const std::vector<RandomSql::Query>& queries) {
    std::string rules;
    for (const RandomSql::Query& query : queries)
      rules += rule_loading(site.servers(), fmt::format("q{}", &query - queries.data()), query.sql);
    return rules;
  }

  void run_round(std::uint32_t seed) {
    RandomSql random(GetParam(), seed);
    make_schema(random);
    const std::vector<RandomSql::Query> queries = make_queries(random);
    DropFeed feed(site.servers(), rules_for(queries));
    const config::Config& config = feed.config();
    const rules::Router router(config.rules, feed.schema(), db::dialect_of(config.source_url));
    const auto servers = drivers::open_load_servers({.url = config.source_url, .timeout = Millis(60'000)});
    const auto cache = daemon::open_read_through_cache(config);
    std::vector<ModelCache> models;
    std::vector<Precision*> precisions;
    for (std::size_t rule = 0; rule < queries.size(); ++rule) {
      const rules::DependencyOutline outline = outline_dependencies(config.rules, feed.schema(), rule);
      ASSERT_EQ(outline.problem, "") << queries[rule].sql;
      ++precisions.emplace_back(outline.verdict == rules::DependencyOutline::Verdict::exact ? &exact : &wide)->queries;
      models.emplace_back(router.routes()[rule], queries[rule].merges_text).look(*servers, *cache);
    }
    std::string commits;
    for (std::size_t commit = 1; commit <= kCommits; ++commit) {
      const std::string transaction = random.transaction();
      site.sql(transaction);
      commits += transaction + "\n";
      for (ModelCache& model : models) model.look(*servers, *cache);
      pairs += models.size();
      // At times the follower is late, so that its lookups see later commits.
      if (commit % 10 > 7) continue;
      const std::vector<DroppedKeys> dropped = feed.take();
      for (std::size_t rule = 0; rule < models.size(); ++rule) {
        ASSERT_THAT(models[rule].drop(dropped[rule], *precisions[rule]), testing::IsEmpty())
            << "seed " << seed << ": " << queries[rule].sql << "\nafter " << commits;
      }
      commits.clear();
    }
  }

  /// `query` as an application would send it: with literals, and here and there a list in place of one.
  static std::string with_literals(const RandomSql::Query& query, db::Dialect dialect, std::minstd_rand& random) {
    const db::SqlTemplate sql(query.sql, dialect);
    const auto literal = [&](bool is_text) {
      const Keys& values = is_text ? RandomSql::kTexts : RandomSql::kNumbers;
      return fmt::format("{0}{1}{0}", is_text ? "'" : "", values[random() % values.size()]);
    };
    std::string text = sql.render([&](std::size_t index) { return sql.parameters()[index] == "t" ? "<t>" : "<k>"; });
    for (std::size_t at = 0; (at = std::min(text.find("<t>"), text.find("<k>"))) != std::string::npos;) {
      const bool is_text = text[at + 1] == 't';
      const bool is_list = text.substr(0, at).ends_with(" = ") && at % 2 == 0;
      const std::string first = literal(is_text);
      is_list ? text.replace(at - 2, 5, fmt::format("in ({}, {})", first, literal(is_text)))
              : text.replace(at, 3, first);
    }
    return text;
  }

  /// Its rows in no order of the server's.
  std::string result_of(const RandomSql::Query& query) {
    const std::string text = site.sql(query.sql);
    Keys lines;
    for (const std::string_view line : split(text, '\n'))
      lines.push_back(query.merges_text ? lower_case(trim(line)) : std::string(line));
    std::ranges::sort(lines);
    return join(lines, "\n");
  }

  /// As run_round(), through FRESHET.MEMO. Adds to `exact`.
  void run_round_of_functions(std::uint32_t seed) {
    RandomSql random(GetParam(), seed);
    make_schema(random);
    std::minstd_rand choice(seed);
    std::vector<RandomSql::Query> calls;
    for (const RandomSql::Query& query : make_queries(random)) {
      for (int count = 0; count < 3; ++count) {
        const RandomSql::Query call{with_literals(query, db::dialect_of(site.servers().source_url), choice),
                                    query.merges_text};
        try {
          result_of(call);
          calls.push_back(call);
        } catch (const Error&) {
          continue;
        }
      }
    }
    MemoClient client(site.port());
    std::map<std::string, std::string> last;
    for (std::size_t step = 0; step < kCommits / 2; ++step) {
      // Shapes are learned in the first steps.
      const bool counts = step > 3;
      std::string commits;
      for (std::size_t count = 0; counts && count < 1 + step % 2; ++count) {
        const std::string transaction = random.transaction();
        site.sql(transaction);
        commits += transaction + "\n";
      }
      site.servers().sync_in_process();
      for (const RandomSql::Query& call : calls) {
        const std::string truth = result_of(call);
        const MemoClient::Result result =
            client.call({digest(call.sql), "EVENTUAL"}, {{call.sql}}, [&](std::size_t) { return std::string(truth); });
        ASSERT_EQ(result.value, truth) << "seed " << seed << ": " << call.sql << "\nafter " << commits;
        const bool has_changed = std::exchange(last[call.sql], truth) != truth;
        if (step == 3 && result.is_hit) ++exact.queries;
        if (!counts) continue;
        ++exact.cached;
        exact.changed += has_changed ? 1U : 0U;
        exact.dropped += result.is_hit ? 0U : 1U;
      }
    }
    calls_made += calls.size();
    pairs = exact.cached;
  }

  Site site{GetParam()};
  std::size_t calls_made = 0;
  std::size_t pairs = 0;  ///< Of a query and a commit.
  Precision exact;
  Precision wide;
};

// FRESHET_PAIRS and FRESHET_SEED choose a longer run, and another one.
LABEL_TEST({tsan}, Brand::postgres);
TEST_P(DerivedRules, DropEveryKeyWhoseResultChangesAndFewOthers) {
  const std::size_t wanted = number_from_environment("FRESHET_PAIRS", 2 * kQueries * kCommits);
  std::uint32_t seed = number_from_environment("FRESHET_SEED", 1);
  // MySQL can take hours over the join orders of a large query.
  if (GetParam() != Brand::postgres) site.sql("set global optimizer_search_depth = 3");
  while (pairs < wanted) ASSERT_NO_FATAL_FAILURE(run_round(seed++));
  fmt::print("{} pairs\n", pairs);
  exact.print("exact");
  wide.print("wide");
  EXPECT_GE(exact.queries, wide.queries / 5);
  EXPECT_GE(exact.gain(), 8);
  EXPECT_GE(wide.gain(), 2);
}

TEST_P(DerivedRules, LeaveNoCachedFunctionStale) {
  const std::size_t wanted = number_from_environment("FRESHET_PAIRS", 1);
  std::uint32_t seed = number_from_environment("FRESHET_SEED", 1);
  if (GetParam() != Brand::postgres) site.sql("set global optimizer_search_depth = 3");
  site.serve(kMemo);
  while (pairs < wanted) ASSERT_NO_FATAL_FAILURE(run_round_of_functions(seed++));
  fmt::print("{} calls\n", calls_made);
  exact.print("cached");
  EXPECT_GE(exact.queries, calls_made * 95 / 100);
  EXPECT_GE(exact.gain(), 1.5);
}

INSTANTIATE_TEST_SUITE_P(On, DerivedRules, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
