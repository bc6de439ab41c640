#include <fmt/core.h>

#include <map>
#include <random>

#include "support/samples.h"
#include "support/sanitized.h"
#include "support/shop.h"
#include "support/workloads/sample_comparison.h"
#include "support/workloads/verdicts.h"

namespace freshet::support {
namespace {

// {0} and {1} are random numbers. Many pick from a few rows, so that statements meet each other's changes.
const Keys kPagilaStatements{
    "update film set rental_rate = {1} % 9 where film_id = {0} % 40",
    "update film set title = 'Title ' || {1} % 30 where film_id = {0} % 40",
    "update film set description = case when {1} % 2 = 0 then 'seven' else 'a drama' end where film_id = {0} % 1000",
    "update film set film_id = 2000 + {1} where film_id = {0} % 1000",
    "insert into film (title, description, language_id) values ('Title ' || {1} % 30, 'new', 1)",
    "update customer set email = nullif({1} % 20, 0) || '@example.com' where customer_id = {0} % 30",
    "update customer set active = {1} % 2 where customer_id = {0} % 600",
    "update actor set last_name = 'Name' || {1} where actor_id = {0} % 200",
    "update actor set actor_id = 1000 + {1} where actor_id = {0} % 200",
    "update category set name = 'Kind' || {1} where category_id = {0} % 16",
    ("insert into film_actor select actor_id, film_id from actor, film where actor_id = {0} % 200 and film_id = {1} % "
     "40 on conflict do nothing"),
    ("update actor set first_name = 'Gone' where actor_id = {0} % 200; delete from film_actor where actor_id = {0} % "
     "200 and film_id % 2 = 0"),
    ("update film_category set category_id = 1 + {1} % 16 where (film_id, category_id) ="
     " (select film_id, min(category_id) from film_category where film_id = {0} % 40"
     " group by 1 having every(category_id <> 1 + {1} % 16))"),
    "delete from film_category where film_id = {0} % 1000",
    "insert into inventory (film_id, store_id) select film_id, 1 + {1} % 2 from film where film_id = {0} % 40",
    "update inventory set store_id = 3 - store_id where inventory_id = {0} % 200",
    ("update inventory set film_id = (select min(film_id) from film where film_id > {1} % 900)"
     " where inventory_id = {0} % 200"),
    ("insert into rental (rental_date, inventory_id, customer_id, staff_id)"
     " values (clock_timestamp(), 1 + {0} % 200, 1 + {1} % 599, 1)"),
    "update rental set return_date = case when return_date is null then now() end where inventory_id = {0} % 200",
    "update rental set customer_id = 1 + {1} % 599, inventory_id = 1 + {1} % 200 where rental_id = {0} % 16000",
    "delete from payment where rental_id = {0} % 16000; delete from rental where rental_id = {0} % 16000",
    ("insert into payment (customer_id, staff_id, rental_id, amount, payment_date) select customer_id, 1, rental_id, "
     "1.5, '2022-03-03' from rental where rental_id = {0} % 16000"),
    "update payment set amount = {1} % 12 where rental_id = {0} % 16000",
    "update payment set customer_id = 1 + {1} % 599, payment_date = '2022-05-05' where rental_id = {0} % 16000",
};

struct Truth {
  std::string value;
  std::string rows;
};
using Truths = std::map<std::string, Truth>;

class Pagila : public testing::Test {
 protected:
  void SetUp() override {
    const std::filesystem::path samples = sample_folder();
    if (!exists(samples / "pagila-schema.sql")) {
      GTEST_SKIP() << "Set FRESHET_SAMPLES to a folder with pagila-schema.sql and pagila-data.sql.gz.";
    }
    os::write_file(shop.directory() / "data.sql", unzipped_sample("pagila-data.sql.gz"));
    const auto load =
        os::run_program({.arguments = {shop.postgres.program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", shop.source_url,
                                       "-f", samples / "pagila-schema.sql", "-f", shop.directory() / "data.sql"}},
                        kPatience);
    ASSERT_EQ(load.status, 0) << load.err;
    shop.sql("analyze");
  }

  Truths read_truths() {
    static const std::string query = os::read_file(FRESHET_SOURCE_DIR "/tests/cases/postgres/pagila-truth.sql");
    const postgres::Result rows = shop.sql(query);
    Truths truths;
    for (std::size_t row = 0; row < rows.rows(); ++row)
      truths[rows.text(row, 0)] = {rows.text(row, 1), rows.text(row, 2)};
    return truths;
  }

  std::string next_transaction() {
    std::string transaction = "begin;";
    for (auto left = 1 + random() % 4; left > 0; --left) {
      const std::string& statement = kPagilaStatements[random() % kPagilaStatements.size()];
      const auto first = random() % 1'000'000;
      transaction += fmt::format(fmt::runtime(statement + ";"), first, random() % 1'000'000);
    }
    return transaction;
  }

  std::minstd_rand random{2024};
  Deployment shop{{.postgres = {.settings = {"work_mem=32MB"}}}};
};

TEST_F(Pagila, RandomTransactionsDropEveryChangedKeyAndKeepThoseOfUntouchedRows) {
  shop.follow(sample_rules());
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("0 problems, 0 warnings."));
  Truths before = read_truths();
  Keys uncached;
  for (const auto& [key, truth] : before) uncached.push_back(key);
  std::map<std::string, int> changes_by_cache;

  for (int round = 0; round < (kSanitized ? 50 : 200) && !HasFailure(); ++round) {
    const std::string transaction = next_transaction();
    SCOPED_TRACE(transaction);
    shop.sql(transaction);
    // Keys that the transaction is about to bring into being are cached too, as "no such row".
    Truths after = read_truths();
    for (const auto& [key, truth] : after) {
      if (before.try_emplace(key).second) uncached.push_back(key);
    }
    shop.put(std::exchange(uncached, {}));
    shop.sql("commit");
    shop.sync_in_process();

    const Keys left = shop.keys();
    for (const auto& [key, was] : before) {
      const Truth& is = after[key];
      const bool kept = std::ranges::binary_search(left, key);
      if (!kept) uncached.push_back(key);
      if (is.value != was.value) ++changes_by_cache[key.substr(0, key.find(':'))];
      EXPECT_FALSE(kept && is.value != was.value) << key << " is stale";
      EXPECT_FALSE(!kept && !is.rows.empty() && is.rows == was.rows) << key << " was dropped for nothing";
    }
    before = std::move(after);
  }
  EXPECT_EQ(changes_by_cache.size(), 10) << "some cache was never put to the test";
  EXPECT_THAT(shop.follower().log(), Not(HasSubstr("sweeping")));
}

TEST_F(Pagila, ItsViewsCanBeCachedByTheirFirstColumn) {
  Keys queries;
  const std::string sql =
      "select format('select * from %s where %I = :k', oid::regclass, attname) from pg_class join pg_attribute"
      " on attrelid = oid and attnum = 1 where relkind in ('v', 'm') and relnamespace = 'public'::regnamespace order "
      "by relname";
  for (const db::Values& row : shop.sql(sql).all()) queries.push_back(row.front().value());
  EXPECT_EQ(verdicts_for(shop, queries), "eeeeuewe") << join(queries, "\n");
}

TEST_F(Pagila, RulesFromSqlAloneLeaveNoKeyStaleAndDropLittleMore) {
  compare_sample_rules({shop, [this](const std::string& sql) { return shop.sql(sql).all(); },
                        [this](std::size_t) { return next_transaction(); }},
                       kSanitized ? 30 : 200);
}

}  // namespace
}  // namespace freshet::support
