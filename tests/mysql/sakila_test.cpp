#include <fmt/core.h>

#include <map>
#include <random>

#include "support/mysql_deployment.h"
#include "support/samples.h"
#include "support/sanitized.h"
#include "support/workloads/sample_comparison.h"
#include "support/workloads/verdicts.h"

namespace freshet::support {
namespace {

// {0} and {1} are random numbers. Many pick from a few rows, so that statements meet each other's changes.
const Keys kSakilaStatements{
    "update film set rental_rate = {1} % 9 where film_id = {0} % 40",
    "update film set title = concat('Title ', {1} % 30) where film_id = {0} % 40",
    "update film set description = if({1} % 2 = 0, 'seven', 'a drama') where film_id = {0} % 1000",
    "insert into film (title, language_id) select concat('Title ', {1} % 30), min(language_id) from language",
    "update customer set email = concat(nullif({1} % 20, 0), '@example.com') where customer_id = {0} % 30",
    "update customer set active = 1 - active where customer_id = {0} % 600",
    "update actor set last_name = concat('Name', {1}) where actor_id = {0} % 200",
    "update category set name = concat('Kind', {1}) where category_id = {0} % 16",
    "insert ignore into film_actor (actor_id, film_id) values ({0} % 200, {1} % 40)",
    "update ignore film_category set category_id = 1 + {1} % 16 where film_id = {0} % 40",
    "delete from film_category where film_id = {0} % 1000",
    "insert ignore into inventory (film_id, store_id) values ({0} % 40, 1 + {1} % 2)",
    "update ignore inventory set film_id = {1} % 900 where inventory_id = {0} % 200",
    "update rental set return_date = if(return_date is null, now(), null) where inventory_id = {0} % 200",
    "update ignore rental set customer_id = 1 + {1} % 599, inventory_id = 1 + {1} % 200 where rental_id = {0} % 16000",
    "update film set title = concat('Most rented ', {1}) where film_id = 103",
    "update payment set amount = {1} % 12 where rental_id = {0} % 16000",
};

const Keys kSakilaCascades{
    "update ignore film set film_id = 2000 + {1} where film_id = {0} % 1000",
    "update ignore actor set actor_id = 1000 + {1} where actor_id = {0} % 200",
    "update ignore category set category_id = 100 + {1} where category_id = {0} % 16",
    "update ignore customer set customer_id = 1000 + {1} where customer_id = {0} % 600",
    "update ignore inventory set inventory_id = 10000 + {1} where inventory_id = {0} % 4000",
    "update ignore rental set rental_id = 100000 + {1} where rental_id = {0} % 16000",
    "delete from rental where rental_id = {0} % 16000",
    "update language set language_id = language_id + 10 + {0} % 2 order by language_id desc",
    "update store set store_id = if(store_id = 2, 3, 2) where store_id > 1",
};

using SakilaValues = std::map<std::string, std::string>;

class Sakila : public EngineTest {
 protected:
  void SetUp() override {
    EngineTest::SetUp();
    if (!exists(sample_folder() / "sakila-schema.sql")) {
      GTEST_SKIP() << "Set FRESHET_SAMPLES to a folder with sakila-schema.sql and sakila-data.sql.gz.";
    }
  }

  static void load(MysqlDeployment& shop) {
    const std::filesystem::path script = shop.directory() / "sakila.sql";
    os::write_file(script,
                   os::read_file(sample_folder() / "sakila-schema.sql") + unzipped_sample("sakila-data.sql.gz"));
    const os::Finished loaded =
        os::run_program({.arguments = shop.server().client_command("mysql"), .stdin_file = script}, 2 * kPatience);
    if (loaded.status != 0) throw Error(loaded.err);
    shop.source_url = shop.server().url("sakila", "app:open-sesame");
    shop.sql("use sakila; analyze table film, inventory, rental, payment, film_actor, film_category");
  }

  static SakilaValues read_values(MysqlDeployment& shop) {
    static const std::string query = os::read_file(FRESHET_SOURCE_DIR "/tests/cases/mysql/sakila-truth.sql");
    SakilaValues values;
    for (const db::Values& row : shop.sql(query).rows) values[*row[0]] = row[1].value_or("");
    return values;
  }

  /// Each statement comes in its turn, with some others.
  std::string next_transaction(std::size_t round) {
    Keys chosen{kSakilaStatements[round % kSakilaStatements.size()]};
    if (round % 2 == 1) chosen.push_back(kSakilaCascades[round / 2 % kSakilaCascades.size()]);
    for (auto left = random_() % 4; left > 0; --left)
      chosen.push_back(kSakilaStatements[random_() % kSakilaStatements.size()]);
    std::ranges::shuffle(chosen, random_);
    std::string transaction = "begin";
    for (const std::string& statement : chosen) {
      const auto first = random_() % 1'000'000;
      transaction += fmt::format(fmt::runtime(";" + statement), first, random_() % 1'000'000);
    }
    return transaction;
  }

 private:
  std::minstd_rand random_{2024};
};

TEST_P(Sakila, RandomTransactionsAndTheirCascadesLeaveNoChangedKey) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys()});
  load(shop);
  shop.follow(sample_rules());
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("0 problems, 0 warnings."));
  SakilaValues before = read_values(shop);
  Keys uncached;
  for (const auto& [key, value] : before) uncached.push_back(key);
  std::set<std::string> changed_caches;

  for (std::size_t round = 0; round < 36 && !HasFailure(); ++round) {
    const std::string transaction = next_transaction(round);
    SCOPED_TRACE(transaction);
    shop.sql(transaction);
    // Keys that the transaction is about to bring into being are cached too, as "no such row".
    SakilaValues after = read_values(shop);
    for (const auto& [key, value] : after) {
      if (before.try_emplace(key).second) uncached.push_back(key);
    }
    shop.put(std::exchange(uncached, {}));
    shop.sql("commit");
    shop.sync_in_process();

    const Keys left = shop.keys();
    for (const auto& [key, was] : before) {
      const bool kept = std::ranges::binary_search(left, key);
      if (!kept) uncached.push_back(key);
      if (after[key] == was) continue;
      changed_caches.insert(key.substr(0, key.find(':')));
      EXPECT_FALSE(kept) << key << " is stale";
    }
    EXPECT_TRUE(round % 2 == 1 || uncached.size() < 500) << "a rule was swept with no cascade to call for it";
    before = std::move(after);
  }
  EXPECT_EQ(changed_caches.size(), 10) << "some cache was never put to the test";
}

TEST_P(Sakila, RulesFromSqlAloneLeaveNoKeyStaleAndItsViewsCanBeCached) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys()});
  load(shop);
  Keys queries;
  const std::string sql =
      "select concat('select * from ', table_name, ' where ', column_name, ' = :k') from information_schema.columns"
      " join information_schema.views using (table_schema, table_name) where table_schema = 'sakila'"
      " and ordinal_position = 1 order by table_name";
  for (const db::Values& row : shop.sql(sql).rows) queries.push_back(row.front().value());
  EXPECT_EQ(verdicts_for(shop, queries), "eeeeewe") << join(queries, "\n");
  compare_sample_rules({shop, [&shop](const std::string& statements) { return shop.sql(statements).rows; },
                        [this](std::size_t round) { return next_transaction(round); }},
                       kSanitized ? 18 : 200);
}

INSTANTIATE_TEST_SUITE_P(On, Sakila, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
