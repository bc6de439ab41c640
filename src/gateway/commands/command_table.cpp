#include "gateway/commands/command_table.h"

#include <utility>

#include "base/error.h"

namespace freshet::gateway {

void CommandTable::load(const redis::Host& host, Then then) {
  std::vector<Then>& waiting = waiting_[host];
  waiting.push_back(std::move(then));
  if (waiting.size() > 1) return;
  upstreams_.reading().to(host)->ask(redis::Pipeline().add({"COMMAND"}), [this, host](std::span<redis::Reply> replies) {
    const std::string error = take(replies.front());
    const auto answered = waiting_.extract(host);
    for (const Then& each : answered.mapped()) each(error);
  });
}

std::string CommandTable::take(const redis::Reply& described) try {
  if (is_loaded_) return {};
  if (described.type == redis::Reply::Type::error) {
    return error_reply(is_outage(described.text)
                           ? described.text
                           : "ERR Redis does not tell the gateway its commands: " + described.text);
  }
  commands_ = Commands(described);
  is_loaded_ = true;
  return {};
} catch (const Error& error) {
  return error_reply(error);
}

}  // namespace freshet::gateway
