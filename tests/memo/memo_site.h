#pragma once

#include "base/text.h"
#include "support/gateway/memo_client.h"
#include "support/site.h"

namespace freshet::support {

/// A Site with [memo], and with brand (id, name) and product (id, brand_id, sku, price, stock) beside its items.
class MemoSite : public Site {
 public:
  explicit MemoSite(Brand brand = Brand::postgres, const std::string& config = kMemo, const SiteOptions& options = {})
      : Site(brand, options) {
    sql("create table brand (id int primary key, name varchar(20));"
        "create table product (id int primary key, brand_id int, sku varchar(20), price int, stock int);"
        "insert into brand values (1, 'acme'), (2, 'bolt');"
        "insert into product values (1, 1, 'Tea', 5, 0), (2, 1, 'pot', 6, 0), (3, 2, 'cup', 7, 0)");
    serve(config);
    memo.emplace(port());
  }

  std::optional<MemoClient> memo;

  /// Calls a function that runs `query`, and is named after it.
  MemoClient::Result call(const std::string& query, Keys options = {}) {
    options.insert(options.begin(), query.size() > 1000 ? digest(query) : query);
    return memo->call(options, {{query}}, [&](std::size_t) { return sql(query); });
  }

  /// What READS says of `query` once the leader has looked at it.
  std::string verdict(const Keys& query, Keys options = {}) {
    options.insert(options.begin(), "probe");
    for (;; servers().sync()) {
      const std::string token = memo->lease(options);
      const std::string answer = memo->reads(token, query);
      (*memo)({"FRESHET.ABANDON", token});
      if (!answer.starts_with("new:")) return answer;
    }
  }

  /// Throws Error if it cannot be cached.
  void cache(const std::string& query) {
    if (const std::string answer = verdict({query}); answer != "tracked") throw Error(query + ": " + answer);
    call(query);
    if (!call(query).is_hit) throw Error(query + " was not stored");
  }

  /// Caches `queries`, runs `statements`, and returns the places of those that miss then.
  std::vector<int> missing_after(const std::string& statements, const Keys& queries) {
    for (const std::string& query : queries) cache(query);
    change(statements);
    std::vector<int> missing;
    for (const std::string& query : queries) {
      const MemoClient::Result result = call(query);
      EXPECT_EQ(result.value, sql(query)) << query;
      if (!result.is_hit) missing.push_back(static_cast<int>(&query - queries.data()));
    }
    return missing;
  }
};

}  // namespace freshet::support
