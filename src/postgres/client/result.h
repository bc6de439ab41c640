#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "db/database.h"

struct pg_result;

namespace freshet::postgres {

using Oid = std::uint32_t;

/// PostgreSQL refused a statement. The connection is still usable.
class SqlError : public db::StatementError {
 public:
  /// What the server was doing, where the state does not say enough.
  enum class During { other, reading_a_parameter, checking_a_row, raising };

  /// With `has_position`, the server has pointed at a place in the statement, so it had yet to read a row.
  SqlError(const std::string& message, std::string state, During during = During::other, bool has_position = false)
      : StatementError(message, has_position ? message : plain(message, state, during)),
        state_(std::move(state)),
        during_(during) {}

  During during() const { return during_; }

  /// The five-character SQLSTATE.
  const std::string& state() const { return state_; }

  bool denied() const { return is("42501"); }

  /// A lock or the statement took too long, or there was a deadlock: the same statement may work later.
  bool timed_out() const { return is("55P03") || is("57014") || is("40P01"); }

 private:
  static std::string plain(const std::string& message, std::string_view state, During during) {
    if (during == During::raising || state.starts_with("P0") || state.starts_with("38")) return kRaised;
    return before_values(message);
  }

  /// A RAISE can have any state, and says nothing of the server.
  bool is(std::string_view state) const { return state_ == state && during_ != During::raising; }

  std::string state_;
  During during_;
};

/// The rows of one statement, as text. Accessors throw FormatError for a place that does not exist.
class Result {
 public:
  explicit Result(pg_result* result = nullptr);

  std::size_t rows() const;
  std::size_t columns() const;
  std::string column_name(std::size_t column) const;
  Oid column_type(std::size_t column) const;

  std::optional<std::string_view> value(std::size_t row, std::size_t column) const;

  /// Empty for NULL.
  std::string text(std::size_t row, std::size_t column) const { return std::string(value(row, column).value_or("")); }
  bool flag(std::size_t row, std::size_t column) const { return value(row, column) == "t"; }

  /// Zero for NULL.
  std::int64_t number(std::size_t row, std::size_t column) const;

  /// How many rows the statement changed or returned; nothing if it is of a kind that does not say.
  std::optional<std::uint64_t> count() const;

  /// Every row.
  std::vector<db::Values> all() const;

  pg_result* get() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

}  // namespace freshet::postgres
