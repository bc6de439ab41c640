#include "mysql/source.h"

#include "base/text.h"
#include "mysql/replication/leader_lock.h"
#include "mysql/replication/positions.h"
#include "mysql/schema/tables.h"
#include "mysql/setup/rule_preflight.h"
#include "mysql/setup/setup.h"
#include "rules/mapping/binding.h"

namespace freshet::mysql {
namespace {

void append_messages(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
  std::erase(list, "");
}

void throw_if_any(const std::vector<std::string>& obstacles) {
  if (!obstacles.empty()) throw Error(join(obstacles, "\n"));
}

class Source final : public db::Source {
 public:
  Source(const ConnectOptions& connect, std::string name, const rules::Rules& rules)
      : connect_(connect), name_(std::move(name)), connection_(connect), inspector_(connection_, connect, rules) {}

  std::string address() const override { return connection_.address(); }
  model::Position barrier() override { return positions_.barrier(); }
  std::optional<model::Position> mark_log() override { return std::nullopt; }

  std::uint64_t log_between(model::Offset from, model::Offset to) override {
    return mysql::log_between(connection_, from, to);
  }

  std::optional<db::LogState> log_state(std::uint64_t /*alarm*/) override {
    return db::LogState{.leader = find_leader(connection_, name_)};
  }

  std::shared_ptr<const db::Schema> schema() override {
    connection_.require_primary();
    inspector_.refresh();
    return inspector_.schema();
  }

  std::shared_ptr<const db::Schema> fitting_schema() override {
    require_fit();
    require_unblocked(inspector_.rules(), *inspector_.schema());
    return inspector_.schema();
  }

  void require_ready(bool read_only) override {
    require_fit();
    std::vector<std::string> found = obstacles();
    if (!read_only) append_messages(found, {heartbeat_problem(connection_, name_, facts())});
    throw_if_any(found);
  }

  db::Diagnosis diagnose() override {
    inspector_.refresh();
    db::Diagnosis diagnosis{.problems = find_misfits(connection_, inspector_, facts())};
    if (diagnosis.problems.empty()) {
      require_unblocked(inspector_.rules(), *inspector_.schema());
      diagnosis.warnings = find_weak_rules(connection_, inspector_);
      const db::Diagnosis of_sql = derivation_diagnosis(inspector_.rules(), *inspector_.schema());
      append_messages(diagnosis.problems, of_sql.problems);
      append_messages(diagnosis.problems, find_blind_tables(inspector_, facts(), true));
      append_messages(diagnosis.warnings, of_sql.warnings);
    }
    append_messages(diagnosis.problems, obstacles());
    append_messages(diagnosis.problems, {heartbeat_problem(connection_, name_, facts())});
    append_messages(diagnosis.warnings, server_warnings(connection_, facts()));
    return diagnosis;
  }

  void set_up(const db::Report& report) override {
    fitting_schema();
    throw_if_any(obstacles());
    mysql::set_up(connection_, name_, facts(), report);
  }

  std::string setup_script() override {
    fitting_schema();
    std::string script;
    for (const std::string& obstacle : obstacles()) script += "-- First: " + one_line(obstacle) + "\n";
    return script + mysql::setup_script(connection_, name_, facts());
  }

  void tear_down(const db::Report& report) override { mysql::tear_down(connection_, name_, report); }

  void read_all(const std::string& query, const std::function<void(const db::Values&)>& each) override {
    connection_.stream(query, each, std::chrono::hours(1));
  }

  std::vector<db::TableOutline> list_tables() override { return mysql::list_tables(connection_); }

 private:
  const ServerFacts& facts() { return facts_ ? *facts_ : facts_.emplace(read_server_facts(connection_)); }

  void require_fit() {
    inspector_.refresh();
    const std::vector<std::string> misfits = find_misfits(connection_, inspector_, facts());
    if (!misfits.empty()) throw ConfigError(join(misfits, "\n"));
  }

  std::vector<std::string> obstacles() {
    find_leader(connection_, name_);
    std::vector<std::string> found = server_problems(connect_, connection_, facts());
    append_messages(found, find_blind_tables(inspector_, facts(), false));
    return found;
  }

  ConnectOptions connect_;
  std::string name_;
  Connection connection_;
  Positions positions_{connection_};
  Inspector inspector_;
  std::optional<ServerFacts> facts_;
};

}  // namespace

std::unique_ptr<db::Source> open_source(const ConnectOptions& connect, const std::string& name,
                                        const rules::Rules& rules) {
  return std::make_unique<Source>(connect, name, rules);
}

}  // namespace freshet::mysql
