#include "postgres/source.h"

#include "base/text.h"
#include "postgres/database.h"
#include "postgres/query/row_security.h"
#include "postgres/schema/tables.h"
#include "postgres/setup/preflight.h"
#include "postgres/setup/rule_preflight.h"
#include "postgres/setup/setup.h"
#include "postgres/setup/undo_note.h"
#include "rules/mapping/binding.h"

namespace freshet::postgres {
namespace {

class Source final : public db::Source {
 public:
  Source(const ConnectOptions& connect, const std::string& name, const rules::Rules& rules, Retention retention,
         std::shared_ptr<const db::MemoSettings> memo)
      : connect_(connect),
        connection_(connect),
        inspector_(connection_, rules, name),
        retention_(retention),
        memo_(std::move(memo)) {}

  std::string address() const override { return connection_.address(); }
  model::Position barrier() override { return positions().barrier().position; }

  /// One byte past the barrier, and a commit to get there.
  std::optional<model::Position> mark_log() override {
    positions().ask_for_review();
    model::Position target = barrier();
    ++target.offset;
    positions().nudge();
    return target;
  }

  std::uint64_t log_between(model::Offset from, model::Offset to) override { return to - from; }

  std::optional<db::LogState> log_state(std::uint64_t alarm) override {
    const std::optional<Slot> slot = read_slot(connection_, inspector_.name());
    if (!slot) return std::nullopt;
    return db::LogState{.leader = slot->reader == 0 ? std::nullopt : std::optional(slot->reader_address),
                        .retained = slot->retained,
                        .retention_problem = retention_problem(*slot, inspector_.name(), alarm),
                        .unbounded = slot->bounded || retention_ == Retention::any ? "" : unbounded_slot_problem()};
  }

  std::shared_ptr<const db::Schema> schema() override {
    connection_.require_primary();
    inspector_.refresh();
    return inspector_.schema();
  }

  std::shared_ptr<const db::Schema> fitting_schema() override {
    require_fit(connection_, inspector_);
    require_unblocked(inspector_.rules(), *inspector_.schema());
    return inspector_.schema();
  }

  void require_ready(bool /*read_only*/) override {
    require_fit(connection_, inspector_);
    const bool has_slot = read_slot(connection_, inspector_.name()).has_value();
    const std::vector<std::string> obstacles = server_problems(read_server_facts(connection_), has_slot);
    if (!obstacles.empty()) throw Error(join(obstacles, "\n"));
    if (!has_slot && !inspector_.catalog().publication) throw_not_set_up(inspector_.name());
  }

  /// A follower makes a missing slot wherever there is a publication. Only Freshet's own shows that `setup` ran.
  std::string first_start_problem() override {
    inspector_.refresh();
    const std::optional<CatalogPublication>& publication = inspector_.catalog().publication;
    if (read_slot(connection_, inspector_.name()) || (publication && UndoNote::decode(publication->comment))) return {};
    return may_make_slot(read_server_facts(connection_), retention_) ? "" : unbounded_slot_problem();
  }

  db::Diagnosis diagnose() override {
    return postgres::diagnose(connect_, connection_, with_memo_tables(), retention_);
  }

  void set_up(const db::Report& report) override {
    postgres::set_up(connection_, with_memo_tables(), retention_, report);
  }

  std::string setup_script() override { return postgres::setup_script(connection_, with_memo_tables(), retention_); }
  void tear_down(const db::Report& report) override { postgres::tear_down(connection_, inspector_.name(), report); }

  void read_all(const std::string& query, const std::function<void(const db::Values&)>& each) override try {
    connection_.execute(
        "begin read only; set local statement_timeout = 0; set local lock_timeout = '5s';"
        "declare everything no scroll cursor for " +
        query);
    for (bool more = true; more;) {
      const std::vector<db::Values> rows =
          connection_.execute("fetch 10000 from everything", std::chrono::hours(1)).all();
      std::ranges::for_each(rows, each);
      more = !rows.empty();
    }
    connection_.execute("commit");
  } catch (const SqlError& error) {
    throw_if_row_security(error);
    throw;
  }

  std::vector<db::TableOutline> list_tables() override { return postgres::list_tables(connection_); }

 private:
  Inspector& with_memo_tables() {
    if (!memo_) return inspector_;
    std::set<std::string> tables;
    for (const db::TableOutline& table : list_tables()) {
      if (memo_->covers(table.schema, table.bare_name, table.in_default_schema)) tables.insert(table.reference);
    }
    inspector_.want_whole(std::move(tables));
    return inspector_;
  }

  Positions& positions() { return positions_ ? *positions_ : positions_.emplace(connection_); }

  ConnectOptions connect_;
  Connection connection_;
  Inspector inspector_;
  Retention retention_;
  std::shared_ptr<const db::MemoSettings> memo_;
  std::optional<Positions> positions_;
};

}  // namespace

std::unique_ptr<db::Source> open_source(const ConnectOptions& connect, const std::string& name,
                                        const rules::Rules& rules, Retention retention,
                                        std::shared_ptr<const db::MemoSettings> memo) {
  return std::make_unique<Source>(connect, name, rules, retention, std::move(memo));
}

}  // namespace freshet::postgres
