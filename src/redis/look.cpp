#include "redis/look.h"

#include "protocol/fields.h"
#include "protocol/guard.h"
#include "redis/commands.h"

namespace freshet::redis {
namespace {

protocol::Value packed_hash(const Reply& reply) {
  if (reply.integer > 0) return std::string();  // To EXISTS.
  if (reply.elements.empty()) return std::nullopt;
  std::string packed;
  for (std::size_t index = 0; index < reply.elements.size(); index += 2) {
    protocol::append_field(packed, reply.elements[index].text, element(reply, index + 1).text);
  }
  return packed;
}

protocol::Value take_string(Reply& reply) {
  return reply.type == Reply::Type::null ? std::nullopt : protocol::Value(std::move(reply.text));
}

protocol::Seen seen_of(protocol::Value value, Reply& guard) {
  return protocol::Seen::of(std::move(value), std::move(guard.text));
}

}  // namespace

void add_look(Pipeline& pipeline, protocol::FillStore::Keys keys, ValueType type, std::string_view also) {
  const bool strings = type == ValueType::string;
  pipeline.begin(1 + (strings ? 2 : 1) * keys.size() + (also.empty() ? 0 : 1));
  pipeline.argument("MGET");
  for (const std::string_view key : keys) {
    if (strings) pipeline.argument(key);
    pipeline.argument(protocol::guard_key(key));
  }
  if (!also.empty()) pipeline.argument(also);
  if (strings) return;
  for (const std::string_view key : keys) pipeline.add({type == ValueType::hash ? "HGETALL" : "EXISTS", key});
}

std::vector<protocol::Seen> read_look(std::span<Reply> replies, std::size_t count, ValueType type) {
  const bool strings = type == ValueType::string;
  element(replies.front(), (strings ? 2 : 1) * count - 1);
  std::vector<Reply>& found = replies.front().elements;
  std::vector<protocol::Seen> seen;
  seen.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    seen.push_back(strings ? seen_of(take_string(found[2 * index]), found[2 * index + 1])
                           : seen_of(packed_hash(replies[1 + index]), found[index]));
  }
  return seen;
}

}  // namespace freshet::redis
