#include "write_behind/flush_table.h"

#include <fmt/core.h>

#include "base/text.h"
#include "write_behind/stored_mark.h"

namespace freshet::write_behind {
namespace {

constexpr std::string_view kFlushTableComment = "freshet format 1";

}  // namespace

// A follower's name needs no quotes.
FlushTable::FlushTable(const std::string& name, db::Dialect dialect)
    : name_(name == "freshet" ? "freshet_flushed" : "freshet_flushed_" + name),
      dialect_(dialect),
      select_(fmt::format("select last_id, refusal from {} where generation = :generation", name_), dialect),
      insert_(fmt::format("insert into {} values (:generation, '0-0', '') {}", name_,
                          dialect == db::Dialect::mysql ? "on duplicate key update last_id = last_id"
                                                        : "on conflict do nothing"),
              dialect),
      update_(
          fmt::format(
              "update {} set last_id = :next, refusal = :refusal where generation = :generation and last_id = :last",
              name_),
          dialect) {}

std::vector<std::string> FlushTable::definition() const {
  const std::string create = fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (generation varchar(64) PRIMARY KEY, last_id varchar(41) NOT NULL, refusal text "
      "NOT NULL)",
      name_);
  if (dialect_ == db::Dialect::mysql)
    return {fmt::format("{} ENGINE = InnoDB CHARSET = utf8mb4 COMMENT '{}'", create, kFlushTableComment)};
  return {create, fmt::format("COMMENT ON TABLE {} IS '{}'", name_, kFlushTableComment)};
}

db::LoadedRows FlushTable::run(db::WriteSession& session, const std::vector<std::string>& statements) const {
  std::vector<db::SqlTemplate> templates;
  templates.reserve(statements.size());
  std::vector<db::Write> writes;
  writes.reserve(statements.size());
  for (const std::string& sql : statements) writes.push_back({&templates.emplace_back(sql, dialect_)});
  std::vector<db::Written> written = session.begin(writes, now() + std::chrono::seconds(10));
  session.commit();
  return std::move(written.back().rows);
}

bool FlushTable::exists(db::WriteSession& session) const {
  const db::LoadedRows found = run(
      session, {dialect_ == db::Dialect::mysql
                    ? fmt::format("select table_comment from information_schema.tables where table_schema = database() "
                                  "and table_name = '{}'",
                                  name_)
                    : fmt::format("select obj_description(oid, 'pg_class') from pg_class where oid = to_regclass('{}')",
                                  name_)});
  if (found.empty()) return false;
  const std::string comment = found[0][0].value_or("");
  if (comment == kFlushTableComment) return true;
  throw Error(fmt::format("the table {} is {}", quoted(name_),
                          comment.starts_with("freshet format ")
                              ? "of a later release. Upgrade Freshet."
                              : "not Freshet's. Choose another `name` under [source]."));
}

void FlushTable::create(db::WriteSession& session) const {
  run(session, definition());
}

std::string FlushTable::script(db::WriteSession& session) const {
  const db::Values names = run(session, {dialect_ == db::Dialect::mysql ? "select current_user(), database()"
                                                                        : "select current_user, current_schema"})
                               .at(0);
  const std::string account = names[0].value();
  const std::string place = db::sql_identifier(names[1].value_or("public"), dialect_);
  const std::size_t at = account.rfind('@');
  const bool mysql = dialect_ == db::Dialect::mysql;
  return fmt::format("{} {};\n{};\nGRANT SELECT, INSERT, UPDATE ON {} TO {};\n",
                     mysql ? "USE" : "SET search_path =", place, join(definition(), ";\n"), name_,
                     mysql ? db::sql_identifier(account.substr(0, at), dialect_) + "@" +
                                 db::sql_identifier(account.substr(at + 1), dialect_)
                           : db::sql_identifier(account, dialect_));
}

void FlushTable::check_grants(db::WriteSession& session) const {
  const db::SqlTemplate no_row(fmt::format("insert into {0} select * from {0} where 1 = 0", name_), dialect_);
  session.begin({{{&no_row}, {&update_, {{""}, {""}, {""}, {""}}}}}, now() + std::chrono::seconds(10));
  session.rollback();
}

void FlushTable::drop(db::WriteSession& session) const {
  run(session, {"DROP TABLE " + name_});
}

model::FlushMark FlushTable::read(db::WriteSession& session, const std::string& generation, Instant deadline) const {
  const db::LoadedRows rows = session.begin({{{&select_, {{generation}}}}}, deadline).front().rows;
  if (rows.empty()) session.run({{{&insert_, {{generation}}}}});
  session.commit();
  if (rows.empty()) return {generation};
  return StoredMark{rows[0][0].value(), rows[0][1].value()}.decode(generation);
}

bool FlushTable::begin_move(db::WriteSession& session, const model::FlushMark& from, const model::FlushMark& to,
                            Instant deadline) const {
  const auto [last_id, refusal] = StoredMark::of(to);
  const db::Write move{&update_, {{last_id}, {refusal}, {from.generation}, {StoredMark::of(from).last_id}}};
  if (session.begin({&move, 1}, deadline).front().matched) return true;
  session.rollback();
  return false;
}

}  // namespace freshet::write_behind
