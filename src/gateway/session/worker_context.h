#pragma once

#include <algorithm>

#include "gateway/auth/authenticator.h"
#include "gateway/commands/own_commands.h"
#include "gateway/reads/reads.h"
#include "gateway/writes/writes.h"

namespace freshet::gateway {

/// All that one loop's clients share.
struct WorkerContext {
  /// Some wait for another reader's fill, and have no connection.
  static constexpr std::size_t kLoadersForAConnection = 4;
  static constexpr std::size_t kLookers = 64;

  WorkerContext(const Services& given, EventLoop& event_loop, Commands known, bool needs_password)
      : services(given),
        loop(event_loop),
        commands(std::move(known)),
        writes_behind(std::ranges::any_of(services.rules, &rules::Rule::writes_behind)),
        upstreams(event_loop, services.redis, services.options.max_output),
        authenticator(upstreams, needs_password),
        lookers(event_loop, "reads", kLookers, kLookers / 4, services.options.timeout),
        loaders(event_loop, "loads", kLoadersForAConnection * services.options.sql_connections,
                (services.options.sql_connections + 3) / 4, services.options.timeout),
        writers(event_loop, "writes", services.options.sql_connections, 1, services.options.timeout),
        reads(services, event_loop, upstreams, lookers, loaders),
        changes(event_loop, upstreams, services.name, rules::longest_fill_without_load(services.rules)),
        guarded({services, upstreams, lookers, reads, changes}),
        writes(services, event_loop, upstreams, writers, commands, guarded),
        own_commands(services, event_loop, upstreams, lookers) {}

  WorkerContext(const WorkerContext&) = delete;
  WorkerContext& operator=(const WorkerContext&) = delete;

  ~WorkerContext() {
    for (Workers* workers : {&lookers, &loaders, &writers}) workers->stop();
  }

  const Services& services;
  EventLoop& loop;
  Commands commands;
  bool writes_behind;
  Upstreams upstreams;
  Authenticator authenticator;
  Workers lookers;
  Workers loaders;
  Workers writers;
  Reads reads;
  ChangeLists changes;
  GuardedRequests guarded;
  Writes writes;
  OwnCommands own_commands;
};

}  // namespace freshet::gateway
