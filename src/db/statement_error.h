#pragma once

#include <string>

#include "base/error.h"

namespace freshet::db {

/// The database has refused a statement. Its message can quote a value from a row.
class StatementError : public Error {
 public:
  /// For a message that quotes none.
  explicit StatementError(const std::string& message) : StatementError(message, message) {}
  StatementError(const std::string& message, const std::string& without_rows) : Error(message), plain_(without_rows) {}

  /// What `error` says, as far as that may be shown to someone who may not read the tables.
  static std::string without_rows(const Error& error) {
    const auto* refusal = dynamic_cast<const StatementError*>(&error);
    return refusal == nullptr ? error.what() : refusal->plain_.what();
  }

 protected:
  /// `message` up to the first thing that may be or begin a value.
  static std::string before_values(const std::string& message) {
    const std::size_t first = message.find_first_of("\"'(:0123456789");
    return first == std::string::npos ? message : message.substr(0, first) + "...";
  }

  static constexpr const char* kRaised = "a function has raised an error";

 private:
  Error plain_;  ///< Unlike a string, it is copied without throwing.
};

}  // namespace freshet::db
