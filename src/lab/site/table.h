#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/pool.h"
#include "db/database.h"
#include "db/sql_template.h"

namespace freshet::lab {

/// Rows are numbered from 0.
using RowId = std::uint32_t;

/// A row's whole content. It starts at 0, and each write raises it, so a lower one is an older one.
using Version = std::int64_t;

/// Only a lab that is about to fail waits this long.
inline constexpr std::chrono::seconds kLabPatience{60};

/// A cached value is its version, with zeros in front to make it `width` bytes long.
std::string value_of(Version version, std::size_t width);

/// Throws FormatError.
Version version_in(std::string_view value);

/// The lab's table on one server, through sessions that are set up as an application's would be. No stop request ends
/// its calls, so that it can still clean up after one. They throw Error. Thread-safe.
class LabTable {
 public:
  /// `name` must need no quotes. It connects when it is first used.
  LabTable(const std::string& url, std::string name, std::size_t connections, bool replica = false);
  ~LabTable();

  db::Dialect dialect() const { return dialect_; }

  /// "PostgreSQL 15.4 at 127.0.0.1:5432/shop": safe to print.
  std::string describe_server();

  void create();
  void insert(RowId rows);

  /// Commits the row's next version, and returns it.
  Version raise(RowId row);

  Version version(RowId row);

  /// Of all rows, in order.
  std::vector<Version> versions();

  /// Selects the cached value of the row `:id`.
  std::string load_query(std::size_t width) const;

  /// Returns the last statement's rows.
  std::vector<db::Values> run(const std::string& sql);

 private:
  class Session;

  std::string name_;
  db::Dialect dialect_;
  std::unique_ptr<Pool<Session>> sessions_;
};

}  // namespace freshet::lab
