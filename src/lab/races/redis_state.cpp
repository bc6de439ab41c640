#include "lab/races/redis_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "lab/contenders/contender.h"
#include "model/guard.h"
#include "redis/store/backlog.h"
#include "redis/store/commands.h"

namespace freshet::lab {

RedisState::RedisState(Site& site, RowId row) : connection_(site.redis().endpoint(), kLabPatience) {
  const redis::BacklogKeys backlog(site.name());
  const std::vector<std::string> keys{site.key(row),
                                      model::guard_key(site.key(row)),
                                      redis::watermark_key(site.name()),
                                      redis::manifest_key(site.name()),
                                      site.queue_key(),
                                      backlog.state,
                                      backlog.stream,
                                      backlog.overlay};
  redis::Pipeline dumping;
  dumping.add({"MULTI"});
  for (const std::string& key : keys) dumping.add({"DUMP", key}).add({"PTTL", key});
  const redis::Reply dumps = transact(dumping.add({"EXEC"}));

  restoring_.add({"MULTI"});
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const redis::Reply& dump = redis::element(dumps, 2 * index);
    const std::int64_t ttl = std::max<std::int64_t>(0, redis::element(dumps, 2 * index + 1).integer);
    restoring_.add({"UNLINK", keys[index]});
    if (dump.type != redis::Reply::Type::null) restoring_.add({"RESTORE", keys[index], std::to_string(ttl), dump.text});
  }
  restoring_.add({"EXEC"});
}

void RedisState::restore() {
  for (const redis::Reply& reply : transact(restoring_).elements) {
    if (reply.type == redis::Reply::Type::error) throw Error("Redis did not restore the lab's keys: " + reply.text);
  }
}

redis::Reply RedisState::transact(const redis::Pipeline& pipeline) {
  try {
    return std::move(connection_.run(pipeline).back());
  } catch (const redis::CommandError& error) {
    throw Unfit(fmt::format("it needs MULTI, DUMP and RESTORE on the lab's own keys: {}", error.what()));
  }
}

}  // namespace freshet::lab
