#include "redis/store/look.h"

#include "model/fields.h"
#include "model/guard.h"
#include "redis/store/commands.h"

namespace freshet::redis {

model::Value take_value(Reply& reply) {
  if (reply.type == Reply::Type::bulk) return std::move(reply.text);
  if (reply.integer > 0) return std::string();
  if (reply.elements.empty()) return std::nullopt;
  std::string packed;
  for (std::size_t index = 0; index < reply.elements.size(); index += 2) {
    model::append_field(packed, reply.elements[index].text, element(reply, index + 1).text);
  }
  return packed;
}

void add_look(Pipeline& pipeline, model::FillStore::Keys keys, ValueType type, std::string_view also) {
  const bool strings = type == ValueType::string;
  pipeline.begin(1 + (strings ? 2 : 1) * keys.size() + (also.empty() ? 0 : 1));
  pipeline.argument("MGET");
  for (const std::string_view key : keys) {
    if (strings) pipeline.argument(key);
    pipeline.argument(model::guard_key(key));
  }
  if (!also.empty()) pipeline.argument(also);
  if (strings) return;
  for (const std::string_view key : keys) pipeline.add({type == ValueType::hash ? "HGETALL" : "EXISTS", key});
}

std::vector<model::Seen> read_look(std::span<Reply> replies, std::size_t count, ValueType type) {
  const bool strings = type == ValueType::string;
  element(replies.front(), (strings ? 2 : 1) * count - 1);
  std::vector<Reply>& found = replies.front().elements;
  std::vector<model::Seen> seen;
  seen.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    Reply& guard = found[strings ? 2 * index + 1 : index];
    seen.push_back(model::Seen::of(take_value(strings ? found[2 * index] : replies[1 + index]), std::move(guard.text)));
  }
  return seen;
}

}  // namespace freshet::redis
