#include <gmock/gmock.h>

#include "chaos/await.h"
#include "chaos/faults.h"

namespace freshet::chaos {
namespace {

/// Long enough for the watermark to grow too old for `within`.
constexpr int kCommitsInAnOutage = 40;

/// `end` ends the process of Rig::kMortal, while `leader` leads.
void replace_process(Round& round, std::size_t leader, const std::function<void(support::Background&)>& end) {
  Rig& rig = round.rig;
  rig.hand_lead_to(leader);
  round.traffic.await_commits(10);
  const int failures = round.traffic.failures();
  round.expecting_no_purge([&] {
    end(*rig.nodes[Rig::kMortal].process);
    round.await_recovery();
  });
  await("its clients to notice", [&] { return round.traffic.failures() > failures; });
  EXPECT_TRUE(rig.leads(Rig::kVeteran));
  rig.start(Rig::kMortal);
}

void kill_process(Round& round, std::size_t leader) {
  replace_process(round, leader, [&](support::Background& process) { round.with_a_backlog([&] { process.kill(); }); });
}

/// `isolate` keeps the leader from working until `release`. It then finds that the other node has taken over.
void depose_leader(Round& round, const std::function<void(Node&)>& isolate, const std::function<void(Node&)>& release) {
  Rig& rig = round.rig;
  const std::size_t leader = rig.leader();
  round.expecting_no_purge([&] {
    isolate(rig.nodes.at(leader));
    round.await_recovery();
    EXPECT_TRUE(rig.leads(1 - leader));
    round.traffic.await_commits(10);
    release(rig.nodes.at(leader));
    await("the old leader to give up", [&] { return rig.leader() != leader; });
  });
}

/// `harm` returns how many connections it has hit.
void break_links(Round& round, const std::function<std::size_t(Links&)>& harm) {
  round.expecting_no_purge([&] {
    const int failures = round.traffic.failures();
    for (Links* links : round.rig.all_links()) EXPECT_GT(harm(*links), 0);
    round.traffic.await_commits(kCommitsInAnOutage);
    await("clients to notice", [&] { return round.traffic.failures() > failures; });
    round.rig.open_links();
    round.await_recovery();
  });
}

}  // namespace

Fault kill_gateway() {
  return {"A standby's gateway is killed", [](Round& round) { kill_process(round, Rig::kVeteran); }};
}

Fault pause_gateway() {
  return {"A standby's gateway is paused", [](Round& round) {
            os::Process& process = round.rig.nodes.at(1 - round.rig.leader()).process->process();
            process.signal(SIGSTOP);
            round.await_recovery();
            round.traffic.await_commits(kCommitsInAnOutage);
            process.signal(SIGCONT);
          }};
}

Fault kill_leader() {
  return {"The leader is killed", [](Round& round) { kill_process(round, Rig::kMortal); }};
}

Fault stop_leader() {
  return {"The leader gets SIGTERM", [](Round& round) {
            replace_process(round, Rig::kMortal, [](support::Background& process) { EXPECT_EQ(process.stop(), 0); });
          }};
}

Fault pause_leader() {
  return {"The leader is paused", [](Round& round) {
            depose_leader(
                round, [](Node& node) { node.process->process().signal(SIGSTOP); },
                [](Node& node) { node.process->process().signal(SIGCONT); });
          }};
}

Fault cut_redis_links() {
  return {"Every link to Redis is cut, and mended",
          [](Round& round) { break_links(round, [](Links& links) { return links.redis.cut(); }); }};
}

Fault cut_database_links() {
  return {"Freshet's links to the database are cut, and mended", [](Round& round) {
            break_links(round, [&](Links& links) { return links.database.at(round.rig.primary_host).cut(); });
          }};
}

Fault black_hole_redis_links() {
  return {"Every link to Redis goes silent, and comes back",
          [](Round& round) { break_links(round, [](Links& links) { return links.redis.black_hole(); }); }};
}

Fault black_hole_database_links() {
  return {"Freshet's links to the database go silent, and come back", [](Round& round) {
            break_links(round, [&](Links& links) { return links.database.at(round.rig.primary_host).black_hole(); });
          }};
}

Fault black_hole_leader_to_redis() {
  return {"The leader's link to Redis goes silent", [](Round& round) {
            depose_leader(
                round, [](Node& node) { EXPECT_GT(node.links.redis.black_hole(), 0); },
                [&](Node&) { round.rig.open_links(); });
          }};
}

Fault black_hole_leader_to_database() {
  return {"The leader's link to the database goes silent", [](Round& round) {
            depose_leader(
                round, [&](Node& node) { EXPECT_GT(node.links.database.at(round.rig.primary_host).black_hole(), 0); },
                [&](Node&) { round.rig.open_links(); });
          }};
}

}  // namespace freshet::chaos
