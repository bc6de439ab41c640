#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/store/fill_store.h"
#include "redis/resp/resp.h"

namespace freshet::redis {

/// What a value key is in Redis. A hash's Value is packed: see model/fields.h. With `any`, a look gives an empty
/// Value for whatever is there, and nothing can be leased or filled.
enum class ValueType { string, hash, any };

/// Adds the commands that read `keys` and their guards. The first is an MGET, which ends with `also` if that is given.
void add_look(Pipeline& pipeline, model::FillStore::Keys keys, ValueType type, std::string_view also = {});

inline std::size_t commands_in_look(std::size_t keys, ValueType type) {
  return type == ValueType::string ? 1 : 1 + keys;
}

/// Takes the value out of a reply to GET, HGETALL or EXISTS.
model::Value take_value(Reply& reply);

/// Takes what `count` keys hold out of the replies, which begin with those to add_look(). Throws FormatError.
std::vector<model::Seen> read_look(std::span<Reply> replies, std::size_t count, ValueType type);

}  // namespace freshet::redis
