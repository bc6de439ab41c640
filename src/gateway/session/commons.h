#pragma once

#include "gateway/auth/remembered_rights.h"
#include "gateway/io/client_memory.h"
#include "gateway/io/worker_pool.h"
#include "gateway/reads/outage_loads.h"
#include "gateway/session/head_starts.h"
#include "gateway/writes/writes.h"
#include "redis/tracking/waker.h"

namespace freshet::gateway {

/// All that the loops share, beside the Services. A hit locks none of it. Thread-safe.
struct Commons {
  /// Some wait for another reader's fill, and have no connection.
  static constexpr std::size_t kLoadersForAConnection = 4;
  static constexpr std::size_t kLookers = 64;
  static constexpr std::size_t kAwaitedLeases =
      64;  ///< Each loop takes a thread for one, though they share a connection.

  Commons(const Services& services, std::size_t loops, bool must_have_password)
      : needs_password(must_have_password),
        rights(Login::of(services.redis), needs_password),
        write_tools(services),
        waker(services.redis, services.name, services.options.timeout),
        lookers({"reads", kLookers, kLookers / 4, services.options.timeout}),
        loaders({"loads", kLoadersForAConnection * services.options.sql_connections,
                 (services.options.sql_connections + 3) / 4, services.options.timeout}),
        outage_loaders(
            {"loads", services.options.sql_connections, services.options.sql_connections, services.options.timeout}),
        writers({"writes", services.options.sql_connections, 1, services.options.timeout}),
        memoizers({"calls of cached functions", kLookers, kLookers / 4, services.options.timeout}),
        waiters({"waits", loops * kAwaitedLeases, loops * kAwaitedLeases, services.options.timeout}) {}

  /// Drops the requests that it holds. Call it once all loops have stopped, and before any is destroyed.
  void stop() {
    for (WorkerPool* pool : {&lookers, &loaders, &outage_loaders, &writers, &memoizers, &waiters}) pool->stop();
    flights.clear();
  }

  const bool needs_password;  ///< See Authenticator.
  ClientMemory::Ledger clients;
  RememberedRights rights;
  HeadStarts head_starts;
  OutageLoads::Flights flights;
  Writes::Tools write_tools;
  redis::Waker waker;
  WorkerPool lookers;
  WorkerPool loaders;
  WorkerPool outage_loaders;
  WorkerPool writers;
  WorkerPool memoizers;
  WorkerPool waiters;
};

}  // namespace freshet::gateway
