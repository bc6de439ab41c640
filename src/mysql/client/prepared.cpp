#include "mysql/client/prepared.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/replication/binlog/bytes.h"

namespace freshet::mysql {

Prepared::Prepared(const db::SqlTemplate& query, const std::string& name) : name_(name) {
  const std::string text = query.render([this](std::size_t index) {
    uses_.push_back(index);
    return "?";
  });
  prepare_ = fmt::format("set @freshet = {}; prepare {} from @freshet", text_literal(text), name);
}

std::string Prepared::execute(std::span<const std::string> literals) const {
  const std::vector<std::string> run(literals.begin(), literals.end());
  return execute_each({&run, 1});
}

std::string Prepared::execute_each(std::span<const std::vector<std::string>> runs) const {
  std::string settings = "set @freshet = null";
  std::string executions;
  std::size_t variables = 0;
  for (const std::vector<std::string>& literals : runs) {
    executions += ";execute " + name_;
    for (std::size_t use = 0; use < uses_.size(); ++use) {
      executions += fmt::format("{} @freshet_{}", use == 0 ? " using" : ",", variables + uses_[use]);
    }
    for (const std::string& literal : literals) settings += fmt::format(", @freshet_{} = {}", variables++, literal);
  }
  return settings + executions;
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
