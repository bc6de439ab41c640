#pragma once

#include <memory>
#include <string>

namespace freshet::lab {

/// A throwaway replica. Calls throw Error.
class Replica {
 public:
  virtual ~Replica() = default;

  virtual std::string url() const = 0;

  /// Has it apply every commit so far, and then no more until resume().
  virtual void pause() = 0;
  virtual void resume() = 0;
};

/// Keeps commits logged but invisible. Calls throw Error.
class CommitHold {
 public:
  virtual ~CommitHold() = default;

  /// From now on a commit that changes the table waits.
  virtual void hold() = 0;
  virtual bool is_holding() = 0;
  virtual void release() = 0;
};

/// A database server of the lab's own, to which it may do what it would never do to a user's. It must outlive what it
/// makes. Calls throw Error.
class Throwaway {
 public:
  /// With `mysql`, it is a MariaDB, or a MySQL where only that is installed.
  static std::unique_ptr<Throwaway> start(bool mysql);

  virtual ~Throwaway() = default;

  virtual std::string url() const = 0;
  virtual std::unique_ptr<Replica> make_replica() = 0;

  /// It may change the table's definition, so make it before anything follows the log.
  virtual std::unique_ptr<CommitHold> make_commit_hold(const std::string& table) = 0;
};

}  // namespace freshet::lab
