#include "redis/store/delete_queue.h"

#include <fmt/core.h>

#include <array>

#include "base/random.h"
#include "model/guard.h"
#include "model/record.h"
#include "redis/scripts/queue_delete.lua.h"
#include "redis/store/commands.h"

namespace freshet::redis {

DeleteQueue::DeleteQueue(Client& client, std::string_view name, std::size_t capacity)
    : client_(client), key_(fmt::format("{}{}:deletes:v1", model::kOwnPrefix, name)), capacity_(capacity) {}

bool DeleteQueue::add(std::string_view key, Millis delay) {
  const std::string entry = model::fixed_hex(random_number()).append(key);
  Pipeline pipeline;
  pipeline.add(
      {"EVAL", embedded::queue_delete_lua, "1", key_, entry, std::to_string(delay.count()), std::to_string(capacity_)});
  return client_.run(pipeline).front().integer == 1;
}

std::optional<Millis> DeleteQueue::work() {
  constexpr std::size_t kTagSize = 16;
  const std::vector<Reply> replies =
      client_.run(Pipeline().add({"TIME"}).add({"ZRANGE", key_, "0", "255", "WITHSCORES"}));
  const Millis time = std::chrono::floor<Millis>(time_in(replies.front()));
  const Reply& entries = replies.back();
  Pipeline deletes;
  Pipeline removals;
  std::optional<Millis> next;
  for (std::size_t index = 0; index < entries.elements.size(); index += 2) {
    next = std::max(Millis(0), Millis(number_in(element(entries, index + 1))) - time);
    if (next > Millis(0)) break;
    const std::string_view entry = entries.elements[index].text;
    add_unlink(deletes, std::array{std::string(entry.substr(std::min(kTagSize, entry.size())))});
    removals.add({"ZREM", key_, entry});
  }
  if (deletes.commands() > 0) client_.run(deletes);
  // Only then: in a cluster the keys are on other nodes than the queue.
  if (removals.commands() > 0) client_.run(removals);
  return next;
}

}  // namespace freshet::redis
