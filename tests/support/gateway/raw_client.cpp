#include "support/gateway/raw_client.h"

#include "base/text.h"

namespace freshet::support {

std::string spell_reply(const redis::Reply& reply) {
  using enum redis::Reply::Type;
  Keys elements;
  for (const redis::Reply& element : reply.elements) elements.push_back(spell_reply(element));
  switch (reply.type) {
    case null:
      return "nil";
    case error:
      return "-" + reply.text;
    case integer:
    case boolean:
      return std::to_string(reply.integer);
    case bulk:
      return support::bulk(reply.text);
    case map:
      return "{" + join(elements, ", ") + "}";
    case array:
    case set:
    case push:
      return (reply.type == push ? ">[" : "[") + join(elements, ", ") + "]";
    default:
      return reply.text;
  }
}

void RawClient::send_all(const std::vector<Keys>& commands) {
  redis::Pipeline bytes;
  for (const Keys& command : commands) bytes.add_all(command);
  send_bytes(bytes.bytes());
}

redis::Reply RawClient::receive_reply() {
  for (;;) {
    if (std::optional<redis::Reply> reply = parser_.parse(unread_)) return std::move(*reply);
    unread_ = socket_.receive(buffer_, now() + kPatience);
  }
}

std::string RawClient::receive() {
  const Instant patience = now() + kPatience;
  try {
    return spell_reply(receive_reply());
  } catch (const ConnectionError&) {
    return now() < patience ? "closed" : "no reply";
  }
}

std::optional<std::string> RawClient::try_receive() {
  try {
    do {
      if (const std::optional<redis::Reply> reply = parser_.parse(unread_)) return spell_reply(*reply);
      unread_ = socket_.try_receive(buffer_);
    } while (!unread_.empty());
    return std::nullopt;
  } catch (const ConnectionError&) {
    return "closed";
  }
}

Keys RawClient::pipeline(const std::vector<Keys>& commands) {
  send_all(commands);
  Keys replies;
  while (replies.size() < commands.size()) replies.push_back(receive());
  return replies;
}

}  // namespace freshet::support
