#include "mysql/query/via_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace freshet::mysql {
namespace {

/// Some value that a query can be tried with.
std::string sample_of(const ColumnType& type) {
  using enum ColumnType::Family;
  if (type.family == date) return "2000-01-01";
  if (type.family == time) return "01:01:01";
  if (type.family == datetime) return "2000-01-01 01:01:01";
  return type.family == year ? "2000" : "1";
}

}  // namespace

std::vector<Result> LookupSession::run(const std::string& sql, std::size_t most_rows, Instant deadline,
                                       bool in_snapshot) {
  const std::string limited = fmt::format("set sql_select_limit = {};{}", most_rows, sql);
  // The server may have closed one that was idle.
  if (connection_ && connection_->has_answer()) connection_.reset();
  try {
    if (!connection_) {
      connection_.emplace(connect_);
      connection_->query("set session transaction read only; set lock_wait_timeout = 1;" +
                         connection_->limit_queries(longest_));
    }
    std::vector<Result> results = connection_->query_each(limited, deadline + Millis(500) - now());
    if (connection_->in_transaction() == in_snapshot) return results;
    throw ConnectionError(in_snapshot ? "a look-up has lost its snapshot" : "a `via` query has begun a transaction");
  } catch (const ConnectionError&) {
    const unsigned long id = connection_ ? connection_->id() : 0;
    connection_.reset();
    try {
      if (id != 0) control_.query(fmt::format("kill {}", id));
    } catch (const SqlError& error) {
      log::debug("the session of a look-up was not ended: {}", error.what());
    }
    throw;
  }
}

void ViaQuery::describe(LookupSession& session, const TableDefinition& table) {
  in_doubt_ = false;
  result_.blocked = false;
  result_.problem = "its table, or a column that it uses, does not exist";
  types_.clear();
  db::Values samples;
  for (const std::string& name : parameters_) {
    const ColumnDefinition* column = table.column(name);
    if (column == nullptr) return;
    if (column->type.name == "float") {
      result_.problem = fmt::format("{} is a FLOAT, which does not equal the digits that it prints as", quoted(name));
      return;
    }
    samples.emplace_back(sample_of(types_.emplace_back(column->type)));
  }
  if (table.state != TableDefinition::State::table) return;
  try {
    const std::string sql = (flat_ ? statement_.prepare() + ";" : "") + execute(samples);
    const Result shape = session.run(sql, 0, now() + LookupSession::kLongest).back();
    result_.problem = shape.columns.empty() ? "it is not a SELECT" : "";
    result_.columns.clear();
    for (const Result::Column& column : shape.columns)
      result_.columns.push_back({column.name, column.type.shape(), column.type.folds()});
  } catch (const SqlError& error) {
    result_.problem = error.what();
    result_.blocked = error.timed_out();
    in_doubt_ = true;
  }
}

std::string ViaQuery::execute(const db::Values& arguments) const {
  std::vector<std::string> literals;
  literals.reserve(types_.size());
  for (std::size_t index = 0; index < types_.size(); ++index) {
    literals.push_back(arguments[index] ? typed_literal(types_[index], *arguments[index]) : "null");
  }
  return flat_ ? statement_.execute(literals) : statement_.prepare_and_execute({&literals, 1});
}

std::vector<db::FoundRow> ViaQuery::run(LookupSession& session, std::span<const db::Values> arguments) {
  // The bytes are well inside any max_allowed_packet. Trips grow, so that a query that finds far too much for each row
  // is caught early.
  constexpr std::size_t kMostInOneTrip = 100;
  constexpr std::size_t kBytesInOneTrip = std::size_t{256} << 10;
  if (!result_.problem.empty()) throw db::LookupError(result_.problem);
  const Instant began = rest_.begin();
  const auto failure = [&](const Error& error, bool slow) {
    if (slow) rest_.timed_out(began, error);
    in_doubt_ = !slow;
    return db::LookupError::from(error);
  };

  std::vector<db::FoundRow> rows;
  try {
    for (std::size_t done = 0; done < arguments.size();) {
      std::string sql = flat_ && done == 0 ? statement_.prepare() : "do 0";
      const std::size_t most = std::min({arguments.size() - done, 3 * done + 4, kMostInOneTrip});
      std::size_t count = 0;
      for (; count < most && sql.size() < kBytesInOneTrip; ++count) sql += ";" + execute(arguments[done + count]);
      std::vector<Result> answers = session.run(sql, db::kMostFoundRows + 1, began + LookupSession::kLongest);
      const std::size_t for_each_row = flat_ ? 2 : 3;
      for (; count > 0; --count) gather(answers.at(answers.size() - 1 - for_each_row * (count - 1)), done++, rows);
    }
  } catch (const SqlError& error) {
    throw failure(error, error.timed_out());
  } catch (const ConnectionError& error) {
    throw failure(error, true);
  }
  return rows;
}

void ViaQuery::gather(Result& answer, std::size_t asked, std::vector<db::FoundRow>& rows) {
  if (!std::ranges::equal(answer.columns, result_.columns, {}, &Result::Column::name, &model::Column::name)) {
    in_doubt_ = true;
    throw db::LookupError("its columns have changed");
  }
  if (rows.size() + answer.rows.size() > db::kMostFoundRows) {
    throw db::LookupError(fmt::format("it found over {} rows", db::kMostFoundRows));
  }
  for (db::Values& values : answer.rows) rows.push_back({asked, std::move(values)});
}

}  // namespace freshet::mysql
