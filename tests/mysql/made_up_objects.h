#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "derive/derive.h"
#include "mysql/analysis/reader.h"

namespace freshet::support {

/// The database "shop", with no server: the tables a, b and c, the views v and w, and the function f.
class MadeUpObjects final : public mysql::analysis::Objects {
 public:
  MadeUpObjects() {
    for (const std::string name : {"a", "b", "c"}) {
      mysql::analysis::Object& table = objects_[{.name = {"shop", name}}];
      table.definition = {.name = {"shop", name},
                          .state = mysql::TableDefinition::State::table,
                          .columns = {column("id", "int"), column(name + "x", "int"), column("d", "date"),
                                      column("t", "varchar(9)", "utf8mb4_general_ci")}};
      table.table = std::make_shared<const derive::Table>(mysql::analysis::table_of(table.definition, naming_, false));
    }
    add_view("v", "select `id` AS `id`,`bx` AS `bx` from `b`");
    add_view("w", "select * from `w`");
    objects_[{mysql::analysis::ObjectName::Kind::function, {"shop", "f"}}] = {
        .is_routine = true, .text = "CREATE FUNCTION `f`(n int) RETURNS int return (select max(id) from c) + f(n)"};
  }

  void add_view(const std::string& name, const std::string& query) {
    objects_[{.name = {"shop", name}}] = {
        .definition = {.name = {"shop", name}, .state = mysql::TableDefinition::State::view},
        .text = "CREATE VIEW `" + name + "` AS " + query};
  }

  const mysql::analysis::Object& find(const mysql::analysis::ObjectName& name) override {
    const auto found = objects_.find(name);
    return found == objects_.end() ? nothing_ : found->second;
  }

  /// For the key "key:{k}". Throws ConfigError for what no config can hold.
  db::Derivation derive(std::string_view sql, const mysql::analysis::Syntax& syntax) {
    const rules::Rule rule{.key = rules::KeyTemplate("key:{k}"), .load = db::SqlTemplate(sql, db::Dialect::mysql)};
    const auto analysis = std::make_shared<const derive::Analysis>(
        mysql::analysis::read_statement(*rule.load, {syntax, naming_, rule.functions, *this}));
    return derive::derive(rule, {&analysis, 1}, {.dialect = db::Dialect::mysql});
  }

 private:
  static mysql::ColumnDefinition column(std::string name, std::string_view type, std::string_view collation = {}) {
    return {.name = std::move(name), .type = mysql::ColumnType::parse(type, collation), .readable = true};
  }

  mysql::Naming naming_{"shop"};
  std::map<mysql::analysis::ObjectName, mysql::analysis::Object> objects_;
  mysql::analysis::Object nothing_;
};

/// For each table, the least that some change to it tells of the first placeholder: "a:row b:via c:wide". Or else the
/// problem.
inline std::string widths_of(const db::Derivation& derivation) {
  if (!derivation.problem.empty()) return derivation.problem;
  std::map<std::string, std::string> widths;
  for (const db::Dependency& entry : derivation.on) {
    const db::Binding::From from = entry.bindings.at(0).from;
    const std::string width = from == db::Binding::From::row ? "row" : from == db::Binding::From::via ? "via" : "wide";
    widths[entry.table] = std::max(widths[entry.table], width);
  }
  std::string text;
  for (const auto& [table, width] : widths)
    text.append(text.empty() ? "" : " ").append(table).append(":").append(width);
  return text;
}

}  // namespace freshet::support
