#include "mysql/replication/statement.h"

#include <utility>

#include "base/error.h"
#include "mysql/schema/sql_tokenizer.h"

namespace freshet::mysql {
namespace {

std::set<TableName> read_from_lists(SqlTokenizer words, std::string_view schema) {
  std::set<TableName> names;
  bool in_list = false;
  while (!words.done()) {
    if (words.at_any({"select", "where", "group", "order"})) in_list = false;
    if (!words.take_any({"from", "join", "straight_join"}) && !(in_list && words.take(","))) {
      words.next();
      continue;
    }
    in_list = true;
    while (words.take("(")) {
    }
    if (std::optional<TableName> name = words.at("select") ? std::nullopt : words.table(schema)) names.insert(*name);
  }
  return names;
}

/// Reads one statement into a Statement. Throws FormatError where it is not as expected.
class StatementParser {
 public:
  StatementParser(std::string_view sql, std::string_view schema, bool backslash_escapes)
      : words_(sql, backslash_escapes), schema_(schema) {}

  Statement parse() && {
    skip_prefix();
    if (words_.at_any({"create", "alter", "drop", "rename", "truncate", "repair"})) {
      read_definition();
    } else if (words_.at_any({"insert", "replace", "update", "delete", "load", "select", "do"})) {
      note_calls();
      read_write();
    } else {
      result_.understood = words_.done() || words_.at_any({"flush", "grant", "install", "optimize", "release", "revoke",
                                                           "rollback", "savepoint", "set", "uninstall"});
    }
    return std::move(result_);
  }

 private:
  void skip_prefix() {
    if (SqlTokenizer ahead = words_; ahead.take("set") && ahead.take("statement")) words_.skip_past("for");
    // MariaDB's ANALYZE runs the statement that follows it.
    if (words_.take("analyze")) {
      if (words_.at_any({"table", "tables", "local", "no_write_to_binlog"})) words_ = SqlTokenizer("");
      while (!words_.done() && !words_.at_any({"insert", "replace", "update", "delete"})) words_.next();
    }
    if (!words_.at("with")) return;
    note_calls();
    while (!words_.done() && !words_.at_any({"update", "delete", "select"})) words_.skip_term();
  }

  TableName table() {
    std::optional<TableName> name = words_.table(schema_);
    if (!name) throw FormatError("a table's name is missing");
    return std::move(*name);
  }

  /// Returns whether there was an IF [NOT] EXISTS.
  bool skip_condition() { return words_.take("if") && words_.skip_past("exists"); }

  void note_replaced(const TableName& name) {
    result_.replaced.insert(name);
    result_.redefined.insert(name);
  }

  bool has_ahead(std::initializer_list<std::string_view> keywords) const {
    SqlTokenizer ahead = words_;
    while (!ahead.done() && !ahead.at_any(keywords)) ahead.next();
    return !ahead.done();
  }

  void read_definition() {
    result_.defines = true;
    if (words_.take("truncate")) {
      words_.take("table");
      result_.truncates = true;
      note_replaced(table());
      return;
    }
    const bool alters = words_.at("alter");
    const bool renames = words_.at("rename");
    const bool creates = words_.at("create");
    words_.next();
    const bool is_new = creates && !(words_.take("or") && words_.take("replace"));
    const bool ignores = has_modifier("ignore");
    if (words_.take("temporary")) {
      if (has_ahead({"select"})) note_calls();
    } else if (words_.take_any({"database", "schema"})) {
      skip_condition();
      if (!is_new && !alters) result_.dropped_schemas.insert(table().table);
    } else if (words_.at_any({"unique", "index"})) {
      words_.skip_past("on");
      result_.redefined.insert(table());
    } else if (!words_.take_any({"table", "tables", "sequence"})) {
      result_.drops_program = !is_new && has_ahead({"trigger", "view", "function", "procedure", "package"});
      read_program(!creates && !alters);
    } else if (creates) {
      result_.removes_tables = !is_new;
      read_create();
    } else if (alters) {
      read_alter(ignores);
    } else {
      result_.relinks = renames;
      result_.removes_tables = true;
      read_table_list();
    }
  }

  /// Moves past the words that can stand before TABLE, and returns whether `wanted` is among them.
  bool has_modifier(std::string_view wanted) {
    bool found = false;
    for (; words_.at_any({"online", "ignore", "local", "no_write_to_binlog"}); words_.next())
      found |= words_.at(wanted);
    return found;
  }

  /// Notes the name of a view or a routine. With `lists`, more can follow.
  void read_program(bool lists) {
    while (!words_.done() && !words_.at_any({"view", "function", "procedure", "trigger", "event", "user", "role"})) {
      // The parts of a definer's name can be any words.
      words_.take_any({"=", "@"});
      words_.next();
    }
    std::set<TableName>& names = words_.at("view") ? result_.redefined : result_.routines;
    if (!words_.take_any({"view", "function", "procedure"})) return;
    skip_condition();
    do {
      if (std::optional<TableName> name = words_.table(schema_)) names.insert(std::move(*name));
    } while (lists && words_.take(","));
  }

  /// Of DROP, RENAME and REPAIR.
  void read_table_list() {
    skip_condition();
    note_replaced(table());
    while (!words_.done()) {
      if (words_.take_any({",", "to"})) {
        note_replaced(table());
      } else {
        words_.next();
      }
    }
  }

  void read_create() {
    // Applications run this at each start, and MySQL logs it although the table exists.
    const bool conditional = skip_condition();
    const TableName name = table();
    const bool fills = has_ahead({"select"});
    result_.redefined.insert(name);
    if (!conditional || fills) note_replaced(name);
    if (fills) note_calls();
    result_.relinks = !conditional && has_ahead({"references"});
  }

  /// `ignores`: ALTER IGNORE deletes the rows that a new unique index finds twice.
  void read_alter(bool ignores) {
    skip_condition();
    const TableName name = table();
    result_.redefined.insert(name);
    result_.relinks = has_ahead({"references"});
    if (words_.take("wait")) words_.next();
    words_.take("nowait");
    do {
      if (!ignores && at_harmless_clause()) continue;
      note_replaced(name);
      read_clause();
    } while (words_.skip_past(","));
  }

  bool at_harmless_clause() const {
    SqlTokenizer clause = words_;
    if (clause.take_any({"algorithm", "lock", "comment", "auto_increment"})) {
      // Table options need no comma between them.
      clause.take("=");
      clause.next();
      return clause.done() || clause.at(",");
    }
    if (clause.take("add")) {
      const bool constrains = clause.take("constraint");
      if (constrains && !clause.at_any({"unique", "check", "primary", "foreign"})) clause.next();
      return clause.at_any({"index", "key", "unique", "fulltext", "spatial", "partition", "check"}) ||
             (!constrains && adds_plain_columns(clause));
    }
    if (clause.take("alter")) {
      if (clause.at("index")) return true;
      clause.take("column");
      return clause.identifier() && clause.take_any({"set", "drop"}) && clause.at("default");
    }
    if (clause.take_any({"drop", "rename"})) return clause.at_any({"index", "key"});
    return clause.take_any({"enable", "disable"}) && clause.at("keys");
  }

  /// The rules that such columns bear on are found by comparing the schemas. Dropping them again is not harmless.
  static bool adds_plain_columns(SqlTokenizer clause) {
    for (std::size_t depth = 0; !clause.done() && (depth > 0 || !clause.at(",")); clause.next()) {
      if (clause.at_any({"key", "references", "period", "versioning", "row", "partition", "partitioning"}))
        return false;
      if (clause.at("(")) ++depth;
      if (clause.at(")") && depth > 0) --depth;
    }
    return true;
  }

  void read_clause() {
    result_.relinks |= words_.at("rename");
    if (words_.take("change")) {
      words_.take("column");
      const std::optional<std::string> old_name = words_.identifier();
      result_.relinks |= old_name != words_.identifier();
    }
    if (words_.take("rename") && !words_.at_any({"column", "index", "key"})) {
      result_.removes_tables = true;
      words_.take_any({"to", "as", "="});
      note_replaced(table());
    }
    // A partition is exchanged with a table, or converted to or from one.
    while (!words_.done() && !words_.at(",")) {
      if (words_.take("table")) {
        note_replaced(table());
      } else {
        words_.skip_term();
      }
    }
  }

  void read_write() {
    if (words_.take("update")) {
      result_.updates = true;
      note_written_until({"set"});
      read_assignments();
    } else if (words_.take("delete")) {
      result_.deletes = true;
      note_written_until({"where", "order", "limit", "returning"});
    } else if (words_.take("load")) {
      result_.updates = result_.deletes = has_ahead({"replace"});
      words_.skip_past("table");
      result_.written.insert(table());
    } else if (words_.at_any({"insert", "replace"})) {
      result_.deletes = words_.at("replace");
      result_.updates = result_.deletes || has_ahead({"duplicate"});
      words_.next();
      while (words_.take_any({"low_priority", "high_priority", "delayed", "ignore", "into"})) {
      }
      result_.written.insert(table());
    }
  }

  /// Of a join, it takes every table for written, and aliases and columns for tables.
  void note_written_until(std::initializer_list<std::string_view> ends) {
    std::size_t depth = 0;
    while (!words_.done() && (depth > 0 || !words_.at_any(ends))) {
      if (words_.at("(")) ++depth;
      if (words_.at(")") && depth > 0) --depth;
      if (std::optional<TableName> name = words_.table(schema_)) {
        result_.written.insert(std::move(*name));
      } else {
        words_.next();
      }
    }
  }

  void read_assignments() {
    words_.take("set");
    std::set<std::string>& assigned = result_.assigned.emplace();
    do {
      std::optional<std::string> column = words_.identifier();
      while (words_.take(".")) column = words_.identifier();
      if (column) assigned.insert(folded(*column));
    } while (words_.skip_past(","));
  }

  void note_calls() {
    result_.read.merge(read_from_lists(words_, schema_));
    for (SqlTokenizer ahead = words_; !ahead.done();) {
      // These are followed by a list, and name no function.
      if (ahead.take_any({"values", "in"})) continue;
      if (ahead.take("into") && ahead.table(schema_)) continue;
      std::optional<TableName> name = ahead.table(schema_);
      if (!name) ahead.next();
      if (name && ahead.at("(")) result_.called.insert(std::move(*name));
    }
  }

  SqlTokenizer words_;
  std::string_view schema_;
  Statement result_;
};

}  // namespace

Statement Statement::parse(std::string_view sql, std::string_view schema, bool backslash_escapes) {
  try {
    return StatementParser(sql, schema, backslash_escapes).parse();
  } catch (const FormatError&) {
    return {.understood = false};
  }
}

std::set<TableName> names_in(std::string_view sql, std::string_view schema) {
  std::set<TableName> names;
  for (SqlTokenizer words(sql); !words.done();) {
    if (std::optional<TableName> name = words.table(schema)) {
      names.insert(std::move(*name));
    } else {
      words.next();
    }
  }
  return names;
}

std::set<TableName> tables_read_by(std::string_view sql, std::string_view schema) {
  return read_from_lists(SqlTokenizer(sql), schema);
}

}  // namespace freshet::mysql
