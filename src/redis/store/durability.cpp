#include "redis/store/durability.h"

#include "base/text.h"
#include "redis/store/commands.h"

namespace freshet::redis {

void Durability::add_questions(Pipeline& pipeline) {
  pipeline.add({"INFO", "persistence"}).add({"INFO", "replication"});
}

Durability Durability::read(std::span<const Reply> replies) {
  const std::string& replication = replies[1].text;
  Durability durability{.has_aof = info_field(replies[0].text, "aof_enabled") == "1",
                        .had_replica = info_field(replication, "repl_backlog_active") == "1"};
  for (const std::string_view line : split(replication, '\n')) {
    if (line.starts_with("slave") && line.find("state=online") != std::string_view::npos) ++durability.replicas;
  }
  return durability;
}

}  // namespace freshet::redis
