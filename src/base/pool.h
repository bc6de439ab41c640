#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/semaphore.h"

namespace freshet {

/// Connections to one server, opened as they are needed, up to a bound. Thread-safe.
template <class Connection>
class Pool {
 public:
  using Open = std::function<std::unique_ptr<Connection>(Instant deadline)>;

  Pool(std::size_t size, Open open) : permits_(size), open_(std::move(open)) {}

  /// Returns `work(connection)`. The work must be safe to repeat: an idle connection may have died unnoticed, so if
  /// one throws ConnectionError, a new one gets a try. Throws Overloaded if none is free by `deadline`.
  template <class Work>
  auto use(Instant deadline, const Work& work) {
    const Semaphore::Permit permit = permits_.take(deadline);
    if (!permit) throw Overloaded("no connection came free in time");
    if (std::unique_ptr<Connection> idle = take_idle()) {
      try {
        return attempt(std::move(idle), work);
      } catch (const ConnectionError&) {
        if (now() >= deadline) throw;
      }
    }
    return attempt(open_(deadline), work);
  }

 private:
  std::unique_ptr<Connection> take_idle() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  /// The databases' client libraries never shrink a buffer that a large row has grown.
  static bool is_bloated(const Connection& connection) {
    if constexpr (requires { connection.is_bloated(); }) return connection.is_bloated();
    return false;
  }

  void put_back(std::unique_ptr<Connection> connection) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(connection));
  }

  template <class Work>
  auto attempt(std::unique_ptr<Connection> connection, const Work& work) {
    try {
      auto result = work(*connection);
      if (!is_bloated(*connection)) put_back(std::move(connection));
      return result;
    } catch (const ConnectionError&) {
      throw;
    } catch (const TooLarge&) {
      throw;
    } catch (const Error&) {
      put_back(std::move(connection));
      throw;
    }
  }

  Semaphore permits_;
  Open open_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace freshet
