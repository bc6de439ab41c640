#include "mysql/client/prepared.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/replication/binlog/bytes.h"

namespace freshet::mysql {
namespace {

std::string assignments(std::span<const std::string> literals, std::size_t first_variable) {
  std::string sql;
  for (const std::string& literal : literals) sql += fmt::format(", @freshet_{} = {}", first_variable++, literal);
  return sql;
}

}  // namespace

Prepared::Prepared(const db::SqlTemplate& query, const std::string& name) : name_(name) {
  literal_ = text_literal(query.render([this](std::size_t index) {
    uses_.push_back(index);
    return "?";
  }));
}

std::string Prepared::prepare() const {
  return fmt::format("set @freshet = {}; prepare {} from @freshet", literal_, name_);
}

std::string Prepared::execute(std::span<const std::string> literals) const {
  return fmt::format("set @freshet = null{};{}", assignments(literals, 0), execution(0));
}

std::string Prepared::prepare_and_execute(std::span<const std::vector<std::string>> runs) const {
  std::string settings = "set @freshet = " + literal_;
  std::string executions;
  std::size_t variables = 0;
  for (const std::vector<std::string>& literals : runs) {
    settings += assignments(literals, variables);
    executions += fmt::format(";prepare {} from @freshet;{}", name_, execution(variables));
    variables += literals.size();
  }
  return settings + executions;
}

std::string Prepared::execution(std::size_t first_variable) const {
  std::string sql = "execute " + name_;
  for (std::size_t use = 0; use < uses_.size(); ++use)
    sql += fmt::format("{} @freshet_{}", use == 0 ? " using" : ",", first_variable + uses_[use]);
  return sql;
}

const Prepared& PreparedSet::get(const db::SqlTemplate& query) {
  constexpr std::size_t kMost = 16;
  if (const auto known = by_text_.find(query.text()); known != by_text_.end()) return known->second;
  // The names are then used again, which replaces their statements.
  if (by_text_.size() == kMost) by_text_.clear();
  Prepared statement(query, fmt::format("freshet_{}", by_text_.size()));
  connection_.query(statement.prepare());
  return by_text_.emplace(query.text(), std::move(statement)).first->second;
}

std::string untyped_literal(std::string_view value) {
  return is_utf8(value) ? text_literal(value) : bytes_literal(value);
}

std::string typed_literal(const ColumnType& type, std::string_view value) {
  using enum ColumnType::Family;
  if (type.family == bytes) return bytes_literal(value);
  if (type.family == bit) return std::to_string(binlog::big_endian(value));
  if (type.family == real) return untyped_literal(value) + " + 0e0";
  const bool numeric = type.family == integer || type.family == decimal || (type.family == year && value.size() == 4);
  // It need not be a number: the column may have had another type when the value was logged.
  const std::string_view digits = value.substr(value.starts_with('-') ? 1 : 0);
  const bool is_number = !digits.empty() && digits.find_first_not_of("0123456789.") == std::string_view::npos;
  return numeric && is_number ? std::string(value) : untyped_literal(value);
}

}  // namespace freshet::mysql
