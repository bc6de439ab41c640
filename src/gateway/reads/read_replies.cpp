#include "gateway/reads/read_replies.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "gateway/commands/replies.h"
#include "model/fields.h"

namespace freshet::gateway {
namespace {

std::string hash_reply(CommandRole role, const redis::Request& request, const model::Fields& fields, bool resp3,
                       std::size_t max_output) {
  std::string reply;
  if (role == CommandRole::hgetall) {
    redis::append_header(reply, resp3 ? '%' : '*', (resp3 ? 1 : 2) * fields.size());
    for (const auto& [name, value] : fields) {
      redis::append_bulk(reply, name);
      redis::append_bulk(reply, value);
    }
    return reply;
  }
  if (role == CommandRole::hmget) redis::append_header(reply, '*', request.size() - 2);
  for (const std::string& name : std::span(request).subspan(2)) {
    const auto field = std::ranges::find(fields, name, &model::Fields::value_type::first);
    append_value(reply, field == fields.end() ? std::nullopt : model::Value(field->second), resp3);
    if (reply.size() > max_output) return redis::too_long_reply(max_output);
  }
  return reply;
}

}  // namespace

std::string single_key_reply(CommandRole role, const redis::Request& request, const model::Value& value, bool resp3,
                             std::size_t max_output) {
  if (value && value->size() > max_output) return redis::too_long_reply(max_output);
  if (role == CommandRole::get) return value_reply(value, resp3);
  if (role == CommandRole::lease) return "*2\r\n$3\r\nhit\r\n" + value_reply(value, resp3);
  try {
    return hash_reply(role, request, value ? model::unpack_fields(*value) : model::Fields(), resp3, max_output);
  } catch (const FormatError& error) {
    return error_reply(error);
  }
}

std::string lease_reply(std::string_view token) {
  std::string reply = "*2\r\n$5\r\nlease\r\n";
  redis::append_bulk(reply, token);
  return reply;
}

}  // namespace freshet::gateway
