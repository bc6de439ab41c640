#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "model/key_pattern.h"
#include "model/manifest.h"
#include "redis/store/store.h"
#include "support/environment.h"
#include "support/mysql/random_columns.h"
#include "support/mysql_deployment.h"

// Each column of some random tables has a rule. The keys are cached as the server's own SELECT spells them, and must
// then go by exact deletes. FRESHET_SEED chooses other tables.

namespace freshet::support {
namespace {

class RandomTable {
 public:
  static constexpr int kColumns = 24;
  static constexpr int kRows = 12;

  RandomTable(int number, RandomColumns& source) : name_(fmt::format("t{}", number)) {
    while (columns_.size() < kColumns) columns_.push_back(source.next());
  }

  std::string create() const {
    std::string sql = fmt::format("create table {} (", name_);
    for (std::size_t column = 0; column < columns_.size(); ++column)
      sql += fmt::format("c{} {}, ", column, columns_[column].type);
    return sql + "id int primary key) row_format = dynamic";
  }

  std::string rules() const {
    std::string text;
    for (int column = 0; column < kColumns; ++column)
      text += rule(fmt::format("{0}.{1}:{{id}}:{{c{1}}}", name_, column), "'" + name_ + "'");
    return text;
  }

  /// Of one row. Now and then a value is NULL.
  std::string assignments(int row) const {
    std::string sql = fmt::format("id = {}", row);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      sql += fmt::format(", c{} = {}", column,
                         (column + static_cast<std::size_t>(row)) % 11 == 0 ? "null" : columns_[column].value());
    }
    return sql;
  }

  /// Adds each key with its column's type.
  void read_keys(MysqlDeployment& shop, std::map<std::string, std::string>& keys) const {
    for (const db::Values& row : shop.sql("select * from " + name_).rows) {
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        if (row[column])
          keys[fmt::format("{}.{}:{}:{}", name_, column, *row.back(), *row[column])] = columns_[column].type;
      }
    }
  }

  const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::vector<RandomColumns::Column> columns_;
};

class Differential : public EngineTest {
 protected:
  std::vector<RandomTable> make_tables(MysqlDeployment& shop) {
    Keys charsets;
    for (const db::Values& row :
         shop.sql("select character_set_name from information_schema.character_sets order by 1").rows) {
      charsets.push_back(*row[0]);
    }
    source_.emplace(number_from_environment("FRESHET_SEED", 2024), is_mariadb(), charsets);
    std::vector<RandomTable> tables;
    for (int number = 0; tables.size() * RandomTable::kColumns < 3 * source_->round(); ++number) {
      if (is_mariadb()) shop.sql(fmt::format("set global mysql56_temporal_format = {:d}", number % 3 != 0));
      shop.sql(tables.emplace_back(number, *source_).create());
    }
    return tables;
  }

  /// Runs `statements` in one transaction. The keys of the rows from before and from after it must go.
  static void expect_all_keys_go(MysqlDeployment& shop, const std::vector<RandomTable>& tables,
                                 const Keys& statements) {
    std::map<std::string, std::string> types;
    shop.sql("begin");
    for (const RandomTable& table : tables) table.read_keys(shop, types);
    for (const std::string& statement : statements) shop.sql(statement);
    for (const RandomTable& table : tables) table.read_keys(shop, types);

    std::set<model::KeyPattern> patterns;
    const std::string manifest = shop.cache().call({"GET", redis::manifest_key("freshet")}).text;
    for (const auto& [digest, pattern] : model::Manifest::decode(manifest).rules) patterns.insert(pattern);
    const model::PatternSet swept(patterns);
    Keys keys;
    for (const auto& [key, type] : types) {
      keys.push_back(key);
      EXPECT_TRUE(swept.matches(key)) << "a sweep would miss " << quoted(key) << " of " << type.substr(0, 60);
    }
    EXPECT_GT(keys.size(), tables.size() * RandomTable::kColumns * RandomTable::kRows / 2);
    shop.put(keys);
    shop.sql("commit");
    shop.sync_in_process();
    for (const std::string& key : shop.keys())
      ADD_FAILURE() << quoted(key) << " of " << types[key].substr(0, 60) << " is stale";
  }

 private:
  std::optional<RandomColumns> source_;
};

TEST_P(Differential, KeysAreSpelledAsSelectPrintsThem) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys()});
  shop.sql("set sql_mode = '', innodb_strict_mode = 0");
  const std::vector<RandomTable> tables = make_tables(shop);
  std::string rules;
  Keys inserts;
  Keys updates;
  Keys deletes;
  for (const RandomTable& table : tables) {
    rules += table.rules();
    for (int row = 0; row < RandomTable::kRows; ++row) {
      inserts.push_back(fmt::format("insert ignore into {} set {}", table.name(), table.assignments(row)));
      updates.push_back(
          fmt::format("update ignore {} set {} where id = {}", table.name(), table.assignments(row + 100), row));
    }
    deletes.push_back("delete from " + table.name());
  }
  shop.follow(rules);
  const int scans = shop.scans();
  expect_all_keys_go(shop, tables, inserts);
  shop.sql(is_mariadb() ? "set global log_bin_compress = 1" : "set binlog_transaction_compression = 1");
  expect_all_keys_go(shop, tables, updates);
  shop.sql("set global binlog_checksum = none");
  expect_all_keys_go(shop, tables, deletes);
  EXPECT_EQ(shop.scans(), scans) << "some keys went by a sweep";
}

INSTANTIATE_TEST_SUITE_P(On, Differential, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
