#include "derive/random_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace freshet::support {
namespace {

constexpr std::size_t kRandomTables = 4;
constexpr std::size_t kRandomIds = 6;

}  // namespace

std::string RandomSql::value_for(char column) {
  if (percent(12)) return "null";
  if (column == 's' || column == 'u') return "'" + one_of(kTexts) + "'";
  return column == 'd' ? one_of({"1.0", "2.0", "2.5", "1"}) : std::to_string(1 + below(4));
}

std::string RandomSql::row(std::size_t id) {
  std::string values = std::to_string(id);
  for (const char column : std::string_view("abcdsu")) values += ", " + value_for(column);
  return "(" + values + ")";
}

Keys RandomSql::schema() {
  const bool postgres = brand_ == Brand::postgres;
  Keys statements{"drop view if exists v1, v0 cascade", "drop table if exists t0, t1, t2, t3 cascade"};
  if (postgres) {
    statements.emplace_back(
        "create collation if not exists folding (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
  }
  for (std::size_t table = 0; table < kRandomTables; ++table) {
    const bool partitioned = percent(25);
    const Keys columns{
        one_of({"int", "bigint", "smallint"}), postgres ? one_of({"numeric", "numeric(4, 1)"}) : "decimal(4, 1)",
        postgres ? one_of({"text", "varchar(9)", "text collate \"C\""}) : "varchar(9) collate utf8mb4_bin",
        postgres ? "text collate folding" : "varchar(9) collate utf8mb4_general_ci"};
    statements.push_back(fmt::format("create table t{} (id int primary key, a int, b {}, c int, d {}, s {}, u {}){}",
                                     table, columns[0], columns[1], columns[2], columns[3],
                                     !partitioned ? ""
                                     : postgres   ? " partition by range (id)"
                                                  : " partition by hash (id) partitions 2"));
    if (partitioned && postgres) {
      statements.push_back(fmt::format("create table t{0}_low partition of t{0} for values from (0) to (3)", table));
      statements.push_back(fmt::format("create table t{0}_high partition of t{0} default", table));
    }
    for (std::size_t id = 1; id < kRandomIds; ++id)
      statements.push_back(fmt::format("insert into t{} values {}", table, row(id)));
  }
  statements.emplace_back("drop function if exists total");
  statements.emplace_back(postgres ? "create function total(n bigint) returns bigint language sql stable"
                                     " as 'select sum(c) from t3 where a = n'"
                                   : "create function total(n bigint) returns bigint reads sql data"
                                     " return (select sum(c) from t3 where a = n)");
  named_.clear();
  has_parameters_ = false;
  for (const char* name : {"v0", "v1"}) {
    extras_ = 2;
    const Block view = block({}, 2);
    statements.push_back(fmt::format("create view {} as {}", name, view.sql));
    named_.emplace_back(name, view.text);
  }
  has_parameters_ = true;
  return statements;
}

std::string RandomSql::statement() {
  const std::size_t table = below(kRandomTables);
  const std::size_t id = 1 + below(kRandomIds);
  const std::size_t kind = below(20);
  if (kind < 2) return fmt::format("delete from t{} where id = {}", table, id);
  if (kind < 7) {
    return brand_ == Brand::postgres ? fmt::format("insert into t{} values {} on conflict do nothing", table, row(id))
                                     : fmt::format("insert ignore into t{} values {}", table, row(id));
  }
  if (kind == 7) {
    const std::size_t other = 1 + below(kRandomIds);
    return fmt::format("delete from t{0} where id = {1}; update t{0} set id = {1} where id = {2}", table, other, id);
  }
  const char column = std::string_view("aaabbcdsu")[below(9)];
  return fmt::format("update t{} set {} = {} where id = {}", table, column, value_for(column), id);
}

std::string RandomSql::transaction() {
  std::string sql = "begin;";
  for (std::size_t left = percent(60) ? 1 : 2 + below(4); left > 0; --left) sql += statement() + ";";
  return sql + "commit";
}

RandomSql::Query RandomSql::query() {
  aliases_ = 0;
  extras_ = percent(80) ? 2 + static_cast<int>(below(3)) : 20;
  std::string with;
  const bool has_cte = percent(20);
  if (has_cte && percent(20)) {
    const std::size_t table = below(kRandomTables);
    with = fmt::format(
        "with recursive w (x, y, z) as (select id, a, u from t{0} where {1} = :k"
        " union select r.id, r.a, r.u from w join t{0} r on r.id = w.y) ",
        table, one_of({"id", "b"}));
    named_.emplace_back("w", Column{.kind = Column::Kind::folding_text, .merged = true});
  } else if (has_cte) {
    const Block cte = block({}, 1);
    with = fmt::format("with w as ({}) ", cte.sql);
    named_.emplace_back("w", cte.text);
  }
  const Block top = block({}, 0);
  if (has_cte) named_.pop_back();
  return {with + top.sql, top.text.merged};
}

RandomSql::Block RandomSql::block(const Columns& outer, int depth) {
  Block first = select(outer, depth, std::nullopt);
  if (!extra(14)) return first;
  const std::string operation = one_of({"union", "union", "union all", "union all", "except", "intersect"});
  const Block second = select(outer, depth, first.text.kind);
  first.text.merged = first.text.merged || second.text.merged || operation != "union all";
  return {fmt::format("({}) {} ({})", first.sql, operation, second.sql), first.text};
}

RandomSql::Block RandomSql::select(const Columns& outer, int depth, std::optional<Column::Kind> text_kind) {
  Scope scope{.outer = outer, .depth = depth};
  const int anchors_before = anchors_;
  std::string sql = from(scope);
  Keys conditions;
  if (!outer.empty() && percent(85)) conditions.push_back(equality(scope.own, outer));
  // A condition further in is only put to the test while it is the one way to the key.
  if (has_parameters_ && percent(depth == 0 && anchors_ == anchors_before ? 85 : 25))
    conditions.push_back(anchor(scope.own));
  while (extra(depth < 2 ? 35 : 15)) conditions.push_back(condition(scope));
  if (!conditions.empty()) sql += " where " + join(conditions, " and ");
  Columns texts = scope.own;
  std::erase_if(texts,
                [&](const Column& column) { return !column.is_text() || (text_kind && column.kind != text_kind); });
  return shape(sql, scope, texts.empty() ? Column{"null", text_kind.value_or(Column::Kind::text)} : text(texts));
}

RandomSql::Block RandomSql::shape(const std::string& from, const Scope& scope, Column text) {
  const std::string x = number(scope.own);
  const std::string y = number(scope.own);
  const std::size_t kind = below(scope.depth == 0 ? 30 : 20);
  const auto merged = [&](const std::string& sql) {
    text.merged = true;
    return Block{sql, text};
  };
  const std::string plain = fmt::format("{} as x, {} as y, {} as z from {}", x, output(scope), text.sql, from);
  const std::string total = fmt::format(fmt::runtime(one_of({"count(*)", "count({})", "max({})", "min({})"})), y);
  if (kind < 2) return merged("select distinct " + plain);
  if (kind < 4) return merged(fmt::format("select {} order by 1, 2, 3 limit {}", plain, 1 + below(2)));
  if (kind == 4)
    return merged(fmt::format("select max({}) as x, {} as y, max({}) as z from {}", x, total, text.sql, from));
  if (kind < 8) {
    const bool rolls_up = percent(15);
    const std::string keys = !rolls_up ? x : brand_ == Brand::postgres ? "rollup (" + x + ")" : x + " with rollup";
    return merged(fmt::format("select {} as x, {} as y, max({}) as z from {} group by {}{}", x, total, text.sql, from,
                              keys, percent(20) ? " having count(*) > 1" : ""));
  }
  if (kind == 8 && text.sql != "null")
    return merged(
        fmt::format("select min({0}) as x, {1} as y, {2} as z from {3} group by {2}", x, total, text.sql, from));
  if (kind < 11) {
    const std::string partition = percent(80) ? "partition by " + (percent(70) ? x : number(scope.own)) : "";
    return {fmt::format("select {} as x, {} over ({} order by {}) as y, {} as z from {}", x,
                        one_of({"rank()", "count(*)"}), partition, y, text.sql, from),
            text};
  }
  return {"select " + plain, text};
}

std::string RandomSql::from_item(Scope& scope, bool may_be_lateral) {
  using enum Column::Kind;
  const std::string alias = fmt::format("r{}", ++aliases_);
  const auto of_block = [&](const std::string& sql, Column text) {
    text.sql = alias + ".z";
    scope.own.insert(scope.own.end(), {{alias + ".x"}, {alias + ".y"}, {alias + ".x"}, text});
    return sql + " " + alias;
  };
  if (!named_.empty() && percent(named_.back().first == "w" ? 50 : 10)) {
    const auto& [name, text] = named_.back().first == "w" ? named_.back() : named_[below(named_.size())];
    return of_block(name, text);
  }
  if (scope.depth < 2 && extra(22)) {
    const bool lateral = may_be_lateral && brand_ != Brand::mariadb && percent(50);
    const Block inner = block(lateral ? scope.own : Columns(), scope.depth + 1);
    return of_block(fmt::format("{}({})", lateral ? "lateral " : "", inner.sql), inner.text);
  }
  for (const char* name : {".id", ".id", ".a", ".a", ".b", ".c"}) scope.own.push_back({alias + name});
  scope.own.insert(scope.own.end(),
                   {{alias + ".d", decimal}, {alias + ".s", Column::Kind::text}, {alias + ".u", folding_text}});
  return fmt::format("t{} {}", below(kRandomTables), alias);
}

std::string RandomSql::from(Scope& scope) {
  std::string sql = from_item(scope, false);
  for (int items = 1; items < 4 - scope.depth && extra(scope.depth == 0 ? 60 : 35); ++items) {
    const Columns left = scope.own;
    const std::string kind = one_of({"", "", "left ", "left ", "right ", brand_ == Brand::postgres ? "full " : ""});
    const std::string item = from_item(scope, kind.empty() || kind == "left ");
    const Columns right(scope.own.begin() + std::ssize(left), scope.own.end());
    std::string on = percent(92) ? equality(left, right) : condition({scope.own, {}, 3});
    if (has_parameters_ && percent(25)) on += " and " + anchor(percent(50) ? right : scope.own);
    if (extra(12)) on += " and " + condition({scope.own, {}, scope.depth + 1});
    sql += fmt::format(" {}join {} on {}", kind, item, on);
  }
  return sql;
}

std::string RandomSql::number(const Columns& columns) {
  for (;;) {
    if (const Column& column = columns[below(columns.size())]; column.kind == Column::Kind::number) return column.sql;
  }
}

RandomSql::Column RandomSql::text(const Columns& columns) {
  for (;;) {
    if (const Column& column = columns[below(columns.size())]; column.is_text()) return column;
  }
}

std::string RandomSql::equality(const Columns& left, const Columns& right) {
  const Column& one = left[below(left.size())];
  const Column other = one.is_text() ? text(right) : right[below(right.size())];
  // MySQL also compares text with numbers. What is merged must be compared as it was merged.
  const bool mixes = one.kind != other.kind;
  const bool fits = one.is_text() == other.is_text() || brand_ != Brand::postgres;
  if (fits && percent(70) && !(mixes && (one.merged || other.merged))) {
    const bool wraps = one.is_text() && !one.merged && percent(20);
    const bool chooses = mixes && one.is_text() && brand_ == Brand::postgres;
    return fmt::format(fmt::runtime(wraps ? "lower({}) = {}{}" : "{} = {}{}"), one.sql, other.sql,
                       chooses ? one_of({" collate folding", " collate \"C\""}) : "");
  }
  const std::string first = number(left);
  return fmt::format("{} = {}", first, number(right));
}

std::string RandomSql::anchor(const Columns& columns) {
  ++anchors_;
  const Column word = text(columns);
  const Column& any = columns[below(columns.size())];
  const Keys numbers{number(columns), number(columns)};
  const Keys choices{"{0} = :k",
                     "{0} = :k",
                     "{0} = :k",
                     "{0} = :k",
                     "{0} = :k",
                     "{0} = :k",
                     ":k = {0} and {1} = :j",
                     "({0} = :k or {1} = :k)",
                     "({0} = :k or {1} > 2)",
                     "{0} in (:k, :j)",
                     ":k in ({0}, {1})",
                     "coalesce({0}, {1}) = :k",
                     "abs({0}) = :k",
                     "{0} + 1 = :k",
                     "{0} = :k + 1",
                     "{0} >= :k",
                     "not ({0} = :k)",
                     "({0} = :k) is not true",
                     "{2} = :t",
                     "{2} = :t",
                     "{2} = :t and {0} = :k",
                     word.merged ? "{2} = :t" : "lower({2}) = :t",
                     word.merged ? "{2} = :t" : "upper({2}) = upper(:t)",
                     any.merged || (any.is_text() && brand_ == Brand::postgres) ? "{0} = :k" : "{3} = :k"};
  return fmt::format(fmt::runtime(one_of(choices)), numbers[0], numbers[1], word.sql, any.sql);
}

std::string RandomSql::condition(const Scope& scope) {
  if (scope.depth < 2 && percent(55)) return subquery_condition(scope);
  const Keys numbers{number(scope.own), number(scope.own), std::to_string(1 + below(4))};
  const Keys choices{"{0} > 1",
                     "{0} <= {1}",
                     "{0} is null",
                     "{0} is not null",
                     "{0} <> {2}",
                     "{0} = {1}",
                     "({0} = {1} or {0} = {2})",
                     "coalesce({0}, 1) = {1}",
                     "case when {0} = {1} then 0 else 1 end = 1"};
  return fmt::format(fmt::runtime(one_of(choices)), numbers[0], numbers[1], numbers[2]);
}

std::string RandomSql::subquery_condition(const Scope& scope) {
  const std::string column = number(scope.own);
  const std::size_t kind = below(10);
  const std::string correlated = kind < 5 || percent(25) ? select(scope.own, scope.depth + 1, std::nullopt).sql : "";
  if (kind < 5) {
    const Keys choices{"exists ({0})", "exists ({0})", "not exists ({0})", "not exists ({0})",
                       "({1} = 1 or exists ({0}))"};
    return fmt::format(fmt::runtime(one_of(choices)), correlated, column);
  }
  const std::string inner = correlated.empty() ? block({}, scope.depth + 1).sql : correlated;
  const Keys choices{"{1} in (select x from ({0}) q{2})",     "{1} in (select x from ({0}) q{2})",
                     "{1} not in (select x from ({0}) q{2})", "{1} >= all (select y from ({0}) q{2})",
                     "{1} = (select max(x) from ({0}) q{2})", "({1} in (select y from ({0}) q{2})) is not false"};
  return fmt::format(fmt::runtime(one_of(choices)), inner, column, ++aliases_);
}

std::string RandomSql::output(const Scope& scope) {
  std::string column = number(scope.own);
  if (scope.depth > 1 || !extra(20)) return column;
  const std::size_t table = below(kRandomTables);
  const Keys choices{
      "(select count(*) from t{1} o where o.a = {0})", "(select o.c from t{1} o where o.id = {0})",
      "(select max(o.b) from t{1} o where o.a < {0})", "total({0})",
      "case when {0} in (select o.a from t{1} o) then 1 when {0} not in (select o.a from t{1} o) then 0 end"};
  return fmt::format(fmt::runtime(one_of(choices)), column, table);
}

}  // namespace freshet::support
