#include <fmt/core.h>

#include <map>
#include <random>
#include <set>

#include "support/environment.h"
#include "support/mysql/followed_shop.h"
#include "support/mysql/newer_mysql.h"

namespace freshet::support {
namespace {

// A leaf has three ways up: by a spelling that folds, by a parent that is not unique, and by other leaves. `zone` is
// above the others only because it can change a column of another foreign key.
const std::string kTangledTables =
    "create table zone (id int primary key);"
    "create table top (id int primary key, up int, foreign key (up) references top (id) on delete set null);"
    "create table named (id int primary key, name varchar(9) unique, top int,"
    " foreign key (top) references top (id) on delete cascade on update cascade);"
    "create table shared (id int primary key, name varchar(9), top int, index (name, top),"
    " foreign key (top) references top (id) on delete cascade on update set null,"
    " foreign key (top) references zone (id) on update cascade);"
    "create table leaf (id int primary key, named varchar(9), shared varchar(9), up int,"
    " foreign key (named) references named (name) on delete cascade on update cascade,"
    " foreign key (shared) references shared (name) on delete set null on update cascade,"
    " foreign key (up) references leaf (id) on delete cascade);"
    "create table purged (id int);"
    "create trigger purges after insert on purged for each row delete from named where id = new.id";

// {0} and {1} are small numbers, {2} is a leaf's, and {3} and {4} are names.
const Keys kTangledInserts{"insert into zone values ({0})",
                           "insert into top values ({0}, null)",
                           "insert into named values ({0}, {3}, {1})",
                           "insert into shared values ({0}, {3}, {1})",
                           "insert into leaf values ({2}, {3}, null, null)",
                           "insert into leaf values ({2}, null, {3}, null)",
                           "insert into leaf values ({2}, null, null, {0})",
                           "insert into leaf values ({2}, {3}, {4}, null)"};
const Keys kTangledChanges{"delete from top where id = {0}",
                           "delete from named where id = {0}",
                           "delete from shared where id = {0}",
                           "delete from leaf where id = {0}",
                           "update zone set id = {1} where id = {0}",
                           "update top set id = {1} where id = {0}",
                           "update top set up = {1} where id = {0}",
                           "update named set top = {1} where id = {0}",
                           "update named set name = {3} where id = {0}",
                           "update shared set top = {1} where id = {0}",
                           "update shared set name = {3} where id = {0}",
                           "update leaf set named = {3} where id = {0}",
                           "update leaf set id = {2} where id = {0}",
                           "replace into named values ({0}, {3}, {1})",
                           "insert into named values ({0}, {3}, {1}) on duplicate key update name = {4}",
                           "delete top from top join zone using (id) where id = {0}",
                           "update named, zone set name = {3} where named.id = {0} and zone.id = {1}",
                           "update ignore top set id = id + {1} - 2 where id between 2 and 3",
                           "insert into purged values ({0})"};

/// Keeps the keys `leaf:{id}` under their ancestors, and looks one up again only when the log has said to.
class FiledLeaves {
 public:
  static constexpr int kCount = 24;

  explicit FiledLeaves(FollowedShop& followed) : followed_(followed) {}

  /// Returns the keys that have gone.
  std::set<std::string> take(const std::vector<model::Change>& changes) {
    std::set<std::string> gone;
    for (const model::Change& change : changes) {
      const bool is_relink = change.kind == model::Change::Kind::relink;
      const bool is_logged = !is_relink && (change.before.empty() ? change.after : change.before).at(0).known();
      for (int number = 0; number < kCount; ++number) {
        const std::string key = std::to_string(number);
        if (!(is_logged ? names(change, key) : is_below(key, change.ancestor))) continue;
        filed_.erase(key);
        if (!is_relink) gone.insert(key);
      }
    }
    return gone;
  }

  /// Files the keys that are not filed, and expects the others to have no ancestor that they are not filed under.
  void look_up() {
    if (followed_.schema()->lineages.empty()) return;
    std::vector<db::Values> keys(kCount);
    for (std::size_t number = 0; number < keys.size(); ++number) keys[number] = {std::to_string(number)};
    const std::vector<db::Ancestors> found = followed_.ancestors_of_each(keys);
    for (std::size_t number = 0; number < keys.size(); ++number) {
      const db::Ancestors& filed = filed_.try_emplace(std::to_string(number), found[number]).first->second;
      if (filed && found[number]) {
        EXPECT_THAT(*found[number], testing::IsSubsetOf(*filed)) << "leaf " << number;
      }
    }
  }

 private:
  static bool names(const model::Change& change, const std::string& key) {
    return (!change.before.empty() && change.text(change.before[0]) == key) ||
           (!change.after.empty() && change.text(change.after[0]) == key);
  }

  bool is_below(const std::string& key, model::Ancestor ancestor) const {
    const auto known = filed_.find(key);
    return ancestor == 0 || known == filed_.end() || !known->second || std::ranges::count(*known->second, ancestor) > 0;
  }

  FollowedShop& followed_;
  std::map<std::string, db::Ancestors> filed_;
};

/// Plays random transactions, and expects each to drop the key of every leaf that it changes.
class TangledRounds {
 public:
  std::size_t cascades = 0;  ///< The transactions with a change that was made up.
  std::size_t spared = 0;    ///< The keys that those have left.

  explicit TangledRounds(MysqlDeployment& shop) {
    if (shop.server().flavour() == mysql::Flavour::mysql) shop.sql("set restrict_fk_on_non_standard_key = off");
    shop.sql(kTangledTables);
    FollowedShop followed(shop, rule("leaf:{id}", "'leaf'"));
    FiledLeaves filed(followed);
    std::map<std::string, db::Values> before;
    for (int round = 0; round < 300 && !testing::Test::HasFailure(); ++round) {
      SCOPED_TRACE(fmt::format("seed {}, round {}: {}", seed(), round, play(shop)));
      const std::vector<model::Change> changes = followed.changes_of("commit");
      const std::set<std::string> gone = filed.take(changes);
      std::map<std::string, db::Values> after = leaves(shop);
      for (int number = 0; number < FiledLeaves::kCount; ++number) {
        const std::string key = std::to_string(number);
        EXPECT_TRUE(before[key] == after[key] || gone.contains(key)) << "leaf " << key;
      }
      if (std::ranges::any_of(changes, is_made_up)) {
        ++cascades;
        spared += FiledLeaves::kCount - gone.size();
      }
      before = std::move(after);
      filed.look_up();
    }
  }

 private:
  static bool is_made_up(const model::Change& change) { return !change.before.empty() && !change.before[0].known(); }

  static unsigned seed() { return number_from_environment("FRESHET_SEED", 2024); }

  static std::map<std::string, db::Values> leaves(MysqlDeployment& shop) {
    std::map<std::string, db::Values> rows;
    for (const db::Values& row : shop.sql("select * from leaf").rows) rows[*row[0]] = row;
    return rows;
  }

  /// Runs some statements in a transaction that it leaves open, and returns those that the server took.
  std::string play(MysqlDeployment& shop) {
    const auto name = [&] { return Keys{"'a'", "'A'", "'b'", "'B'", "'c'", "'d'", "'e'"}[random_() % 7]; };
    std::string played;
    shop.sql("begin");
    for (auto left = 1 + random_() % 6; left > 0; --left) {
      const Keys& choices = random_() % 3 == 0 ? kTangledChanges : kTangledInserts;
      const std::array numbers{random_() % 6, random_() % 6, random_() % FiledLeaves::kCount, random_() % 25};
      const std::array names{name(), name()};
      const std::string statement = fmt::format("set foreign_key_checks = {:d};", numbers[3] != 0) +
                                    fmt::format(fmt::runtime(choices[random_() % choices.size()]), numbers[0],
                                                numbers[1], numbers[2], names[0], names[1]);
      try {
        shop.sql(statement);
        played += statement + "; ";
      } catch (const mysql::SqlError&) {
        played += "(one refused) ";
      }
    }
    return played;
  }

  std::mt19937 random_{seed()};
};

class RandomCascades : public EngineTest {};

TEST_P(RandomCascades, EveryRowThatOneChangesWasFiledUnderItsAncestorOrWasReset) {
  MysqlDeployment shop(GetParam());
  const TangledRounds rounds(shop);
  EXPECT_GT(rounds.cascades, 25);
  EXPECT_GT(rounds.spared, rounds.cascades * FiledLeaves::kCount / 3);
}

TEST_F(NewerMySql, EveryRowThatARandomCascadeChangesIsLogged) {
  const ScopedVariable newer = use_newer();
  MysqlDeployment shop(Engine::mysql, {.arguments = Keys()});
  EXPECT_EQ(TangledRounds(shop).cascades, 0);
}

INSTANTIATE_TEST_SUITE_P(On, RandomCascades, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
