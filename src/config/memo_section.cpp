#include "config/memo_section.h"

#include "config/rule_section.h"

namespace freshet::config {
namespace {

std::string read_table_pattern(const Setting& item) {
  const std::string_view name = item.word();
  const std::size_t star = name.find('*');
  if (star != std::string_view::npos && (star + 1 != name.size() || (name != "*" && !name.ends_with(".*")))) {
    item.fail(fmt::format(R"({} in `tables` has a * where none can be. Write a table's name, "*" or "schema.*".)",
                          quoted(name)));
  }
  return std::string(name);
}

}  // namespace

db::MemoSettings read_memo_section(const Setting& table, db::Dialect dialect) {
  const Section section(table, "[memo]", {"tables", "ttl", "ignore", "functions"});
  db::MemoSettings memo{
      .dialect = dialect, .ignore = read_ignore(section), .functions = read_functions(section), .where = table.where()};
  if (const auto tables = section.find("tables")) {
    memo.tables.clear();
    for (const Setting& item : tables->list()) memo.tables.push_back(read_table_pattern(item));
    if (memo.tables.empty()) tables->fail(R"(`tables` is empty. Name some, or write tables = ["*"].)");
  }
  if (const auto ttl = section.find("ttl")) {
    memo.ttl = ttl->duration();
    if (memo.ttl == Millis::zero()) ttl->fail("`ttl` is zero. Write a longer time, or remove it for the default.");
  }
  return memo;
}

}  // namespace freshet::config
