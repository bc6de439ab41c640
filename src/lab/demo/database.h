#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace freshet::lab {

/// A throwaway server with an empty database, and a connection to it. Calls throw Error.
class DemoDatabase {
 public:
  /// With `mysql`, it is a MariaDB, or a MySQL where only that is installed.
  static std::unique_ptr<DemoDatabase> start(bool mysql, const std::stop_token& stop);

  virtual ~DemoDatabase() = default;

  virtual std::string url() const = 0;

  /// Returns the first two columns of the last statement's rows.
  virtual std::vector<std::pair<std::string, std::string>> run(const std::string& sql) = 0;

  /// A shell command that runs the statement which is put after it.
  virtual std::string client() const = 0;
};

}  // namespace freshet::lab
