#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/load_servers.h"
#include "model/store/backlog.h"

namespace freshet::db {

struct Argument {
  std::optional<std::string> text;  ///< Nothing is NULL.
  bool raw = false;                 ///< For a column of bytes it is the bytes, and not the way that SQL prints them.
  std::string json;                 ///< For a column of JSON, where that is not `text`.
};

struct Write {
  const SqlTemplate* sql = nullptr;
  std::vector<Argument> arguments;  ///< One for each of its parameters.
};

struct Written {
  bool matched = false;  ///< It found a row, or is of a kind that does not say.
  LoadedRows rows;
};

struct WriteSessionOptions {
  std::string url;
  Instant deadline;
  /// It writes many rows at a time, and so gives way to the application rather than wait long for a lock.
  bool yields = false;
};

/// A connection to the primary, whose commits are as durable as the application's. Calls throw Refused, or another
/// Error if the same call may work later. Either ends the transaction. After ConnectionError it must not be used, and
/// if commit() threw that, the outcome is unknown. Not thread-safe.
class WriteSession {
 public:
  virtual ~WriteSession() = default;

  /// Begins a transaction, and runs `writes` in it, in order. It must end by `deadline`.
  virtual std::vector<Written> begin(std::span<const Write> writes, Instant deadline) = 0;

  /// Runs further writes in it.
  virtual std::vector<Written> run(std::span<const Write> writes) = 0;

  virtual void commit() = 0;
  virtual void rollback() = 0;

  struct Failure {
    std::optional<std::size_t> place;  ///< Of the write among those of its call, if that is known.
    bool by_lock = false;
  };
  /// Of the last call that has thrown.
  virtual Failure failure() const = 0;
  /// For a session that yields, between transactions: whether the next wait for a lock as briefly as the server allows.
  virtual void hurry(bool hurried) = 0;

  /// Has the server read `sql`, and throws what it finds wrong. Runs nothing.
  virtual void check(const SqlTemplate& sql, Instant deadline) = 0;
};

}  // namespace freshet::db
