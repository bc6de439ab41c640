#include "support/workloads/sample_comparison.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

#include "support/samples.h"
#include "support/workloads/drop_feed.h"

namespace freshet::support {
namespace {

// For each cache of pagila-derived.toml, all its keys and the rows that they hold, in SQL that every server takes.
const Keys kEveryValue{
    "select concat('film:', film_id), film.* from film",
    "select concat('customer:email:', email), customer.* from customer where email is not null",
    ("select concat('filmpage:', film_id), title from film union all"
     " select concat('filmpage:', film_id), last_name from film_actor join actor using (actor_id) union all"
     " select concat('filmpage:', film_id), name from film_category join category using (category_id)"),
    ("select concat('rentals:', customer_id), rental_id, title, return_date"
     " from rental join inventory using (inventory_id) join film using (film_id)"),
    ("select concat('stock:', film_id, ':', store_id) from inventory where inventory_id not in"
     " (select inventory_id from rental where return_date is null)"),
    "select concat('paid:', customer_id), sum(amount) from payment group by customer_id",
    ("select 'top10:films', title, count(*) n from rental join inventory using (inventory_id) join film using (film_id)"
     " group by title order by n desc, title limit 10"),
    "select distinct concat('title-exists:', lower(title)) from film",
    ("select concat('category:', category_id, ':page:', floor((row_number() over"
     " (partition by category_id order by title) - 1) / 20) * 20), title from film_category join film using (film_id)"),
    ("select concat('search:', word), title from film, (select 'Drama' as word union all select 'seven') as words"
     " where position(word in description) > 0"),
};

/// A hash of each key's rows that does not depend on their order.
using SampleValues = std::map<std::string, std::size_t>;

SampleValues read_cache(const SampleDatabase& sample, std::size_t cache) {
  SampleValues values;
  for (const db::Values& row : sample.sql(kEveryValue[cache])) {
    std::string text;
    for (const std::optional<std::string>& value : row) text += value.value_or("NULL") + '|';
    values[row.front().value()] += std::hash<std::string>()(text);
  }
  return values;
}

std::string both_kinds_of_rules() {
  std::string rules = sample_rules();
  const std::string derived = os::read_file(FRESHET_SOURCE_DIR "/tests/cases/postgres/pagila-derived.toml");
  for (const std::string_view line : split(derived, '\n')) {
    rules += fmt::format("{}\n", line);
    if (line.starts_with("[[cache]]")) rules += fmt::format("name = 'derived_{}'\n", rules.size());
  }
  return rules;
}

}  // namespace

void compare_sample_rules(const SampleDatabase& sample, std::size_t rounds) {
  DropFeed feed(sample.servers, both_kinds_of_rules());
  const std::size_t caches = kEveryValue.size();
  std::vector<SampleValues> before;
  before.reserve(caches);
  for (std::size_t cache = 0; cache < caches; ++cache) before.push_back(read_cache(sample, cache));
  std::set<std::size_t> changed_caches;
  std::ptrdiff_t changed = 0;
  std::ptrdiff_t needless_by_hand = 0;
  std::ptrdiff_t needless_derived = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::string transaction = sample.next_transaction(round);
    sample.sql(transaction + "; commit");
    const std::vector<DroppedKeys> dropped = feed.take();
    for (std::size_t cache = 0; cache < caches; ++cache) {
      SampleValues after = read_cache(sample, cache);
      for (const auto& [key, value] : after) before[cache].try_emplace(key);
      Keys same;
      Keys stale;
      for (const auto& [key, was] : before[cache]) (after[key] == was ? same : stale).push_back(key);
      ASSERT_EQ(dropped[caches + cache].among(stale), stale) << transaction;
      if (!stale.empty()) changed_caches.insert(cache);
      changed += std::ssize(stale);
      needless_by_hand += std::ssize(dropped[cache].among(same));
      needless_derived += std::ssize(dropped[caches + cache].among(same));
      before[cache] = std::move(after);
    }
  }
  fmt::print("{} transactions changed {} keys. Needless drops: {} by hand, {} derived.\n", rounds, changed,
             needless_by_hand, needless_derived);
  EXPECT_EQ(changed_caches.size(), caches) << "some cache was never put to the test";
  EXPECT_LE(needless_derived, 2 * needless_by_hand);
}

}  // namespace freshet::support
