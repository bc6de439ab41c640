#pragma once

#include "gateway/auth/authenticator.h"
#include "gateway/commands/own_commands.h"
#include "gateway/memo/memo_commands.h"
#include "gateway/reads/reads.h"
#include "gateway/session/commons.h"
#include "gateway/session/loop_routes.h"
#include "gateway/waits/await_command.h"
#include "gateway/writes/writes.h"

namespace freshet::gateway {

/// All that one loop's clients share.
struct WorkerContext {
  WorkerContext(const Services& given, EventLoop& event_loop, Commons& commons)
      : services(given),
        loop(event_loop),
        routes(services.routes),
        memory(event_loop, commons.clients, services.memory, services.options.max_connections),
        upstreams(event_loop, memory, services.redis, services.options.max_output),
        command_table(upstreams),
        rights(commons.rights),
        authenticator(event_loop, upstreams, command_table, rights, commons.needs_password),
        head_starts(commons.head_starts),
        lookers(event_loop, commons.lookers),
        loaders(event_loop, commons.loaders),
        outage_loaders(event_loop, commons.outage_loaders),
        writers(event_loop, commons.writers),
        memoizers(event_loop, commons.memoizers),
        waiters(event_loop, commons.waiters),
        reads(services, event_loop, upstreams, rights, {lookers, loaders, outage_loaders, commons.flights}),
        changes(event_loop, upstreams, services.name),
        guarded({services, upstreams, lookers, reads, changes}),
        writes(services, event_loop, upstreams, writers, commands, guarded, commons.write_tools),
        own_commands(services, event_loop, upstreams, lookers),
        memo_commands(services, upstreams, memoizers),
        lease_waits(event_loop, waiters, commons.waker),
        await_command(services, upstreams, commands, lease_waits) {}

  WorkerContext(const WorkerContext&) = delete;
  WorkerContext& operator=(const WorkerContext&) = delete;

  const Services& services;
  EventLoop& loop;
  LoopRoutes routes;
  ClientMemory memory;
  Upstreams upstreams;
  CommandTable command_table;
  const Commands& commands = command_table.commands();
  RememberedRights& rights;
  Authenticator authenticator;
  HeadStarts& head_starts;
  Workers lookers;
  Workers loaders;
  Workers outage_loaders;
  Workers writers;
  Workers memoizers;
  Workers waiters;
  Reads reads;
  ChangeLists changes;
  GuardedRequests guarded;
  Writes writes;
  OwnCommands own_commands;
  MemoCommands memo_commands;
  LeaseWaits lease_waits;
  AwaitCommand await_command;
};

}  // namespace freshet::gateway
