#include "redis/store/look.h"

#include "model/fields.h"
#include "model/guard.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

model::Value packed_hash(const Reply& reply) {
  if (reply.integer > 0) return std::string();  // To EXISTS.
  if (reply.elements.empty()) return std::nullopt;
  std::string packed;
  for (std::size_t index = 0; index < reply.elements.size(); index += 2) {
    model::append_field(packed, reply.elements[index].text, element(reply, index + 1).text);
  }
  return packed;
}

model::Value take_string(Reply& reply) {
  return reply.type == Reply::Type::null ? std::nullopt : model::Value(std::move(reply.text));
}

model::Seen seen_of(model::Value value, Reply& guard) {
  return model::Seen::of(std::move(value), std::move(guard.text));
}

}  // namespace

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
    seen.push_back(strings ? seen_of(take_string(found[2 * index]), found[2 * index + 1])
                           : seen_of(packed_hash(replies[1 + index]), found[index]));
  }
  return seen;
}

}  // namespace freshet::redis
