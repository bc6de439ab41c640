#pragma once

#include "gateway/auth/authenticator.h"
#include "gateway/commands/own_commands.h"
#include "gateway/memo/memo_commands.h"
#include "gateway/reads/reads.h"
#include "gateway/session/head_starts.h"
#include "gateway/writes/writes.h"

namespace freshet::gateway {

/// All that one loop's clients share.
struct WorkerContext {
  /// Some wait for another reader's fill, and have no connection.
  static constexpr std::size_t kLoadersForAConnection = 4;
  static constexpr std::size_t kLookers = 64;

  WorkerContext(const Services& given, EventLoop& event_loop, bool needs_password)
      : services(given),
        loop(event_loop),
        memory(services.memory, services.options.max_connections),
        upstreams(event_loop, memory, services.redis, services.options.max_output),
        command_table(upstreams),
        rights(upstreams, needs_password),
        authenticator(event_loop, upstreams, command_table, rights, needs_password),
        head_starts(event_loop),
        lookers(event_loop, "reads", kLookers, kLookers / 4, services.options.timeout),
        loaders(event_loop, "loads", kLoadersForAConnection * services.options.sql_connections,
                (services.options.sql_connections + 3) / 4, services.options.timeout),
        outage_loaders(event_loop, "loads", services.options.sql_connections, services.options.sql_connections,
                       services.options.timeout),
        writers(event_loop, "writes", services.options.sql_connections, 1, services.options.timeout),
        memoizers(event_loop, "calls of cached functions", kLookers, kLookers / 4, services.options.timeout),
        reads(services, event_loop, upstreams, rights, {lookers, loaders, outage_loaders}),
        changes(event_loop, upstreams, services.name),
        guarded({services, upstreams, lookers, reads, changes}),
        writes(services, event_loop, upstreams, writers, commands, guarded),
        own_commands(services, event_loop, upstreams, lookers),
        memo_commands(services, upstreams, memoizers) {}

  WorkerContext(const WorkerContext&) = delete;
  WorkerContext& operator=(const WorkerContext&) = delete;

  ~WorkerContext() {
    for (Workers* workers : {&lookers, &loaders, &outage_loaders, &writers, &memoizers}) workers->stop();
  }

  const Services& services;
  EventLoop& loop;
  ClientMemory memory;
  Upstreams upstreams;
  CommandTable command_table;
  const Commands& commands = command_table.commands();
  RememberedRights rights;
  Authenticator authenticator;
  HeadStarts head_starts;
  Workers lookers;
  Workers loaders;
  Workers outage_loaders;
  Workers writers;
  Workers memoizers;
  Reads reads;
  ChangeLists changes;
  GuardedRequests guarded;
  Writes writes;
  OwnCommands own_commands;
  MemoCommands memo_commands;
};

}  // namespace freshet::gateway
