#include "redis/store/stamp_store.h"

#include "base/random.h"
#include "model/record.h"
#include "redis/scripts/take_stamps.lua.h"
#include "redis/store/commands.h"

namespace freshet::redis {

std::vector<std::string> StampStore::take(std::span<const std::string> stamps, Millis life) {
  const std::size_t in_one_script = client_.endpoint().is_cluster() ? 1 : 256;
  const std::string random = model::fixed_hex(random_number());
  Pipeline pipeline;
  for (std::size_t first = 0; first < stamps.size(); first += in_one_script) {
    const std::span<const std::string> some = stamps.subspan(first, std::min(in_one_script, stamps.size() - first));
    pipeline.begin_script(embedded::take_stamps_lua, some.size(), 2);
    for (const std::string& stamp : some) pipeline.argument(stamp);
    pipeline.argument(random);
    pipeline.argument(std::to_string(life.count()));
  }
  const std::vector<Reply> replies = stamps.empty() ? std::vector<Reply>() : client_.run_unless_down(pipeline);
  std::vector<std::string> values;
  values.reserve(stamps.size());
  for (std::size_t place = 0; place < stamps.size(); ++place)
    values.push_back(element(replies[place / in_one_script], place % in_one_script).text);
  return values;
}

}  // namespace freshet::redis
