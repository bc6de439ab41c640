#pragma once

#include <vector>

#include "chaos/round.h"

namespace freshet::chaos {

using Faults = std::vector<Fault>;

// Of the processes, on any rig.
Fault kill_gateway();
Fault pause_gateway();
Fault kill_leader();
Fault stop_leader();
Fault pause_leader();

// Of the links. Those to Redis take a single one.
Fault cut_redis_links();
Fault cut_database_links();
Fault black_hole_redis_links();
Fault black_hole_database_links();
Fault black_hole_leader_to_redis();
Fault black_hole_leader_to_database();

// Of the database. The last takes PostgreSQL.
Fault restart_database();
Fault crash_database();
Fault promote_lagging_standby();

// That a gateway must serve through. The last three take PostgreSQL, a single Redis and a cluster.
Fault restart_without_database();
Fault reload_rules();
Fault rename_column();
Fault lock_row();
Fault hog_memory();
Fault make_two_hosts_writable();
Fault freeze_redis();
Fault freeze_shard();

// Of any Redis.
Fault flush_all();
Fault flush_scripts();
Fault kill_tracking();

// Of a single Redis.
Fault roll_redis_back();
Fault roll_redis_far_back();
Fault fill_memory_sparing_keys_without_ttl();
Fault fill_memory_sparing_no_key();

// Of Sentinel or a cluster.
Fault kill_redis_primary();
Fault switch_redis_primary();

// Of a cluster.
Fault reshard();

}  // namespace freshet::chaos
