#include "write_behind/flusher.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "base/log.h"
#include "base/scoped.h"
#include "base/text.h"
#include "fakes/manual_clock.h"
#include "fakes/memory_backlog.h"
#include "support/labels.h"
#include "write_behind/ledger.h"
#include "write_behind/statement_target.h"
#include "write_behind/stored_mark.h"

namespace freshet::write_behind {
namespace {

LABEL_FILE({quick});

/// The keys a:N and b:N write the row N of one table, and c:N another table. Each value is the number of its write.
Footprint toy_footprint(const model::KeyPattern& keys) {
  if (keys.prefix.empty()) return {};
  const std::string rule = keys.prefix.substr(0, 2);
  Footprint footprint{rule, {rule, "[0-9]+"}, {rule == "c:" ? "other" : "one"}};
  if (!keys.rest.empty()) return footprint;
  footprint.row = footprint.values = keys.prefix.substr(2);
  footprint.columns = "id";
  return footprint;
}

std::string toy_row(const std::string& key) {
  return (key.starts_with('c') ? "other" : "one") + key.substr(1);
}

/// A database whose rows get locked, a Redis that goes back in time, and flushers that die or get in each other's way.
class HostileWorld final : public model::Backlog, public model::FlushTarget {
 public:
  HostileWorld(unsigned seed, unsigned rows) : random_(seed), rows_(rows) {}

  void act() {
    clock_.sleep(Millis(random_() % 150));
    const unsigned choice = random_() % 100;
    if (choice < 25) return write_some();
    if (choice < 32) locked_.insert(toy_row(any_key()));
    if (choice == 32) is_table_locked_ = !is_table_locked_;
    if (choice > 32 && choice < 37 && !locked_.empty()) locked_.erase(locked_.begin());
    if (choice == 37) snapshot_ = backlog_.entries;
    if (choice == 38) roll_back();
    if (choice == 39) flushers_.at(0).reset();
    if (choice == 40) skip_oldest();
    step(random_() % 5 == 0 ? 1 : 0);
  }

  void come_to_rest() {
    locked_.clear();
    is_table_locked_ = is_hostile_ = false;
    for (int steps = 0; !backlog_.entries.empty(); ++steps) {
      ASSERT_LT(steps, 20'000);
      clock_.sleep(std::chrono::seconds(1));
      step(0);
    }
    for (const auto& [number, row] : written_) {
      const bool is_replaced = applied_.contains(row) && applied_.at(row) >= number;
      EXPECT_TRUE(is_replaced || skipped_.contains(number)) << "the write " << number << " is lost";
    }
  }

  std::size_t most_holds = 0;
  bool has_held_a_rule = false;

 private:
  std::string any_key() { return fmt::format("{}:{}", "aaabcc"[random_() % 6], random_() % rows_); }

  void write_some() {
    for (unsigned count = 1 + random_() % (rows_ / 4); count > 0; --count) {
      const std::string key = any_key();
      backlog_.defer({key, std::to_string(backlog_.appended + 1)});
      written_[backlog_.appended] = toy_row(key);
    }
  }

  /// Entries that had left come back. That none is lost is the replicas' business.
  void roll_back() {
    std::vector<model::BacklogEntry> merged;
    std::ranges::set_union(backlog_.entries, snapshot_, std::back_inserter(merged), {}, &model::BacklogEntry::id,
                           &model::BacklogEntry::id);
    backlog_.entries = std::move(merged);
  }

  void skip_oldest() {
    const model::FlushMark mark = stored_.decode(backlog_.generation);
    if (backlog_.entries.empty() || !Ledger(mark).owes(backlog_.entries.front())) return;
    skipped_.insert(backlog_.entries.front().id.millis);
    stored_ = StoredMark::of(refusing(mark, backlog_.entries.front(), "skipped"));
  }

  void step(std::size_t which) {
    std::optional<Flusher>& flusher = flushers_.at(which);
    if (!flusher) flusher.emplace(*this, *this, clock_, [](std::span<const std::string>) {}, toy_footprint);
    const Scoped<std::size_t> running(running_, which);
    try {
      flusher->step();
    } catch (const ConnectionError&) {
      EXPECT_TRUE(is_hostile_);
    }
  }

  /// Between any two calls of the first flusher's, it may lose its link, or its rival may work.
  void interfere() {
    if (!is_hostile_ || running_ != 0) return;
    if (random_() % 25 == 0) throw ConnectionError("lost");
    while (random_() % 12 == 0) {
      write_some();
      clock_.sleep(std::chrono::seconds(1));
      for (int steps = 0; steps < 3; ++steps) step(1);
    }
  }

  std::vector<model::BacklogEntry> after(model::EntryId id, std::size_t count) override {
    interfere();
    return backlog_.after(id, count);
  }

  void settle(const model::Settlement& settlement) override {
    interfere();
    backlog_.settle(settlement);
  }

  model::FlushMark read_mark(const std::string& generation) override {
    interfere();
    return stored_.decode(generation);
  }

  void commit(const model::FlushMark& from, const model::FlushMark& to,
              std::span<const model::BacklogEntry* const> writes, bool /*hurried*/) override {
    interfere();
    if (StoredMark::of(from).last_id != stored_.last_id) return;
    for (std::size_t place = 0; place < writes.size(); ++place) {
      const std::string row = toy_row(writes[place]->write.key);
      if (!locked_.contains(row) && !(is_table_locked_ && row.starts_with("other"))) continue;
      clock_.sleep(Millis(40));
      model::Blocked blocked("locked");
      blocked.by_lock = true;
      if (random_() % 8 != 0) blocked.place = place;
      throw model::Blocked(blocked);
    }
    for (const model::BacklogEntry* entry : writes) {
      const std::uint64_t before = std::exchange(applied_[toy_row(entry->write.key)], entry->id.millis);
      EXPECT_LT(before, entry->id.millis)
          << "a write to " << entry->write.key << " came twice, or out of its row's order";
    }
    stored_ = StoredMark::of(to);
    EXPECT_LT(stored_.refusal.size(), 65'535U);
    most_holds = std::max(most_holds, to.pass.holds.size());
    has_held_a_rule = has_held_a_rule || std::ranges::any_of(to.pass.holds, [](const model::Hold& hold) {
                        return !hold.keys.rest.empty();
                      });
  }

  std::mt19937 random_;
  unsigned rows_;
  fakes::ManualClock clock_;
  fakes::MemoryBacklog backlog_;
  std::vector<model::BacklogEntry> snapshot_;
  StoredMark stored_{"0-0", ""};
  std::array<std::optional<Flusher>, 2> flushers_;
  std::size_t running_ = 0;
  bool is_hostile_ = true;
  bool is_table_locked_ = false;
  std::set<std::string> locked_;
  std::map<std::uint64_t, std::string> written_;
  std::map<std::string, std::uint64_t> applied_;
  std::set<std::uint64_t> skipped_;
};

TEST(Flusher, WritesEachRowInOrderAndExactlyOnceWhateverIsLocked) {
  log::set_level(log::Severity::off);
  std::size_t most_holds = 0;
  bool has_held_a_rule = false;
  for (unsigned seed = 0; seed < 60 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const bool is_large = seed % 30 == 0;
    HostileWorld world(seed, is_large ? 500 : 12);
    for (int acts = 0; acts < (is_large ? 120 : 300) && !testing::Test::HasFailure(); ++acts) world.act();
    world.come_to_rest();
    most_holds = std::max(most_holds, world.most_holds);
    has_held_a_rule = has_held_a_rule || world.has_held_a_rule;
  }
  log::set_level(log::Severity::info);
  EXPECT_GT(most_holds, 100U);
  EXPECT_TRUE(has_held_a_rule);
}

// Every later release must read what this spells out. Add to it; never change it.
TEST(StoredMark, ReadsFormatsOneAndTwo) {
  EXPECT_EQ((StoredMark{"5-1", "no"}.decode("g")), (model::FlushMark{"g", {{5, 1}}, {}, "no", {5, 1}}));
  const std::string text =
      "v2\nrefused 3-0 no%20way\npass 5-0\nhold a:1  4-0 blocked del\nearlier 9-0\nhold b: [0-9]+ 6-0 waiting set\n";
  const model::FlushMark mark{"g",
                              {{5, 0}, {{{"a:1"}, {4, 0}, true, true}}},
                              model::Pass{{9, 0}, {{{"b:", "[0-9]+"}, {6, 0}}}},
                              "no way",
                              {3, 0}};
  EXPECT_EQ((StoredMark{"v2." + digest(text), text}.decode("g")), mark);
  // That is how a release of format 1 is kept from flushing.
  EXPECT_THROW(model::EntryId::parse(StoredMark::of(mark).last_id), FormatError);
}

TEST(StatementTarget, HasTheTablesAndTheColumnsThatPickTheRow) {
  const auto target = [](const std::string& sql, db::Dialect dialect = db::Dialect::postgres) {
    const auto [tables, columns, conflict_columns] = StatementTarget::of(db::SqlTemplate(sql, dialect), dialect);
    std::string text = join({tables.begin(), tables.end()}, ",");
    for (const auto& [column, parameter] : columns) text += fmt::format(" {}={}", column, parameter);
    return text;
  };
  EXPECT_EQ(target("UPDATE ONLY shop.\"Item\" i SET a = :value WHERE i.id = :id AND b > 0 returning id"), "item id=id");
  EXPECT_EQ(target("update item set a = (select 1 from b where id = :id) where x = :id or y = 1"), "item");
  EXPECT_EQ(target("update item set a = 1 from b where id = :id"), "item");
  EXPECT_EQ(target("update item set a = 1 where id = :id + 1"), "item");
  EXPECT_EQ(
      target(
          "insert into item (name, id) values (replace(:value, 'a', ','), :id) on conflict (id) do update set a = 1"),
      "item id=id");
  EXPECT_EQ(target("insert into item (id) values (:id), (2)"), "item");
  EXPECT_EQ(target("with a as (delete from old where id = :id returning *) insert into new select * from a"),
            "new,old");
  EXPECT_EQ(target("select save(:id, :value)"), "");
  EXPECT_EQ(target("insert `item` (id) value (:id) on duplicate key update a = 1", db::Dialect::mysql), "item id=id");
  EXPECT_EQ(target("update item join b using (id) set b.a = 1 where id = :id", db::Dialect::mysql), "");
  EXPECT_EQ(target("delete b from item, b where item.id = :id", db::Dialect::mysql), "");
}

TEST(Footprint, KeysThatACollationCouldTakeForOneRowKeepTheirOrder) {
  const rules::Rules rules{{.name = "tag",
                            .key = rules::KeyTemplate("tag:{name}"),
                            .on = {{.table = "tag"}},
                            .write = db::SqlTemplate("update tag set a = :value where name = :name")}};
  const db::Schema schema{.tables = {{"tag", {.columns = {{.name = "name", .shape = ".*", .folds = true}}}}}};
  const Footprints footprints(std::make_shared<rules::Router>(rules, schema, db::Dialect::postgres),
                              db::Dialect::postgres);
  const auto follows = [&](const std::string& key) {
    return footprints.of({key}).must_follow(footprints.of({"tag:Tea"}), true);
  };
  EXPECT_TRUE(follows("tag:TEA "));
  EXPECT_TRUE(
      follows("tag:t\xc3\xa9"
              "a"));
  EXPECT_FALSE(follows("tag:pot"));
  EXPECT_FALSE(follows("other:1"));
}

}  // namespace
}  // namespace freshet::write_behind
